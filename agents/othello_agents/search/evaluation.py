"""What a search asks about the positions at its horizon: the final lead that it may expect."""

from typing import Any, NamedTuple

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.ntuple import UNIT, WEIGHTS
from othello_agents.networks.patterns import forward
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.engine.pointers import address_of, array_at


class Evaluation(NamedTuple):
    """A compiled `function(weights, own, other, moves)`, by their addresses.

    It gives the lead of `own`, who is to act and has those legal moves, in `UNIT`s of a disc.
    """

    function: int
    weights: int
    owner: Any
    """Keeps the weights alive."""

    @classmethod
    def of(cls, model: PatternNetwork | np.ndarray) -> "Evaluation":
        """Of a pattern network, or of the n-tuple's weights."""
        if isinstance(model, PatternNetwork):
            return cls(address_of(_by_network), model.address, model)
        return cls(address_of(_by_ntuple), model.ctypes.data, model)


def _by_ntuple(weights: int, own: int, other: int, moves: int) -> int:
    return ntuple.evaluate(array_at(weights, WEIGHTS, np.int16), own, other, moves)


def _by_network(address: int, own: int, other: int, moves: int) -> int:
    """A return as discs: the margin's share as it is, and a sure win as a third of the board."""
    net = forward.network_at(address)
    squares, for_the_board = net.size * net.size, net.margin + 3 * net.win
    share = forward.value(address, own, other, moves) * net.scale / (for_the_board or net.scale)
    return int(max(-1.0, min(1.0, share)) * squares * UNIT)
