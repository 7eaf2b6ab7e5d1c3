"""Selection rules: plain functions of one edge, which the compiled tree calls by address."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numba
from numba import types

from othello_gym.engine.compiler import callback
from othello_gym.errors import OthelloError, describe


class Edge(NamedTuple):
    """What a selection rule knows of one action. The search takes the highest score."""

    prior: float
    """The action's prior probability."""
    visits: float
    """How often the action has been visited."""
    parent_visits: float
    """How often the node that chooses has been visited."""
    reward: float
    """The action's reward, for the player who chooses it; 0 while unvisited."""
    discount: float
    """What the child's value counts for the chooser: negative if the turn changes sides."""
    mean: float
    """The child's mean value, for the player to act there; 0 while unvisited."""
    first_value: float
    """What the options say an unvisited action is worth."""
    c_puct: float
    """The weight of the prior, from the options."""


Rule = Callable[[Edge], float]

_SIGNATURE = types.float64(types.NamedUniTuple(types.float64, len(Edge._fields), Edge))


def puct(edge: Edge) -> float:
    """The rule of AlphaZero and MuZero (Silver et al., 2018; Schrittwieser et al., 2020)."""
    q = edge.reward + edge.discount * edge.mean if edge.visits else edge.first_value
    return q + edge.c_puct * edge.prior * math.sqrt(edge.parent_visits) / (1 + edge.visits)


@functools.cache
def compiled(rule: Rule) -> Any:
    """The rule as machine code, with an `address`."""
    if rule is puct:
        return callback(rule, _SIGNATURE)
    try:  # without the disk cache, for which a function must lie in a file
        return numba.cfunc(_SIGNATURE, error_model="numpy")(rule)
    except Exception as error:
        raise OthelloError(
            "a selection rule is a function of one Edge that numba can compile, such as"
            f" arithmetic and math.sqrt ({describe(error)[:200]})"
        ) from error
