"""The greedy choice of self-play."""

from typing import Any

import numpy as np

from othello_agents.ntuple.patterns import value_after
from othello_gym.engine.compiler import inline


@inline
def best_at_a_glance(weights: np.ndarray, own: int, other: int, moves: int) -> tuple[int, Any]:
    """The one-bit move with the highest `value_after`, and that value."""
    best_move = moves & -moves
    best = value_after(weights, own, other, best_move)
    moves ^= best_move
    while moves:
        move = moves & -moves
        moves ^= move
        value = value_after(weights, own, other, move)
        if value > best:
            best_move, best = move, value
    return best_move, best
