"""Evaluation functions: the expected final lead in the positions at a search's leaves."""

import weakref
from typing import Any, NamedTuple

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.ntuple import UNIT, WEIGHTS
from othello_agents.networks.patterns import forward, quantized
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import address_of, array_at

_QUANTIZED = weakref.WeakKeyDictionary[PatternNetwork, quantized.QuantizedNetwork]()


class Evaluation(NamedTuple):
    """The addresses of a compiled `function(weights, own, other, moves)` and of its weights.

    It returns the lead of `own`, who is to act and has these legal moves, at `UNIT` to a disc.
    """

    function: int
    weights: int
    owner: Any
    """Keeps the weights alive."""

    @classmethod
    def of(cls, model: PatternNetwork | np.ndarray) -> "Evaluation":
        """The evaluation by a pattern network, or by the n-tuple weights."""
        if isinstance(model, PatternNetwork):
            return cls(address_of(_by_network), model.address, model)
        return cls(address_of(_by_ntuple), model.ctypes.data, model)

    @classmethod
    def quantized(cls, network: PatternNetwork) -> "Evaluation":
        """The faster evaluation by an int16 copy of a network, which all callers share."""
        copy = _QUANTIZED.get(network) or _QUANTIZED.setdefault(
            network, quantized.QuantizedNetwork(network)
        )
        return cls(address_of(_by_quantized), copy.address, (network, copy))


def _by_ntuple(weights: int, own: int, other: int, moves: int) -> int:
    return ntuple.evaluate(array_at(weights, WEIGHTS, np.int16), own, other, moves)


def _by_network(address: int, own: int, other: int, moves: int) -> int:
    return _in_units(address, forward.value(address, own, other, moves))


def _by_quantized(address: int, own: int, other: int, moves: int) -> int:
    network = array_at(address, 1, quantized.QUANTIZED)[0].network
    return _in_units(network, quantized.value(address, own, other, moves))


@inline
def _in_units(address: int, value: float) -> int:
    """Convert the network's return to discs. A sure win counts as a third of the board."""
    net = forward.network_at(address)
    squares, whole_board = net.size * net.size, net.margin + 3 * net.win
    share = value * net.scale / (whole_board or net.scale)
    return int(max(-1.0, min(1.0, share)) * squares * UNIT)
