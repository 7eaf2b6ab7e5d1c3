"""Alpha-beta over the pattern evaluation. Values are in `UNIT`s of a disc."""

from typing import Any

import numpy as np

from othello_agents.ntuple.patterns import SIZE, UNIT, WEIGHTS, value_after
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.policy import REQUEST, array_at

INFINITY = 1000 * UNIT

# So few moves are left near the end that a deep search can afford to go on to it.
_MOST_EXTENSION = 6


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


@kernel
def alpha_beta(address: int, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    """The value for `own`, to act or to pass, `depth` moves ahead by the weights at `address`."""
    moves = rules.legal_moves(own, other, SIZE)
    if not moves:
        if not rules.legal_moves(other, own, SIZE):
            return rules.final_margin(own, other, SIZE) * UNIT
        return -alpha_beta(address, other, own, depth, -beta, -alpha)
    move, best = best_at_a_glance(array_at(address, WEIGHTS, np.int16), own, other, moves)
    if depth == 1:
        return best
    best = -INFINITY
    while moves and best < beta:
        moves ^= move
        moved, waiting = rules.place(own, other, move, SIZE)
        best = max(best, -alpha_beta(address, waiting, moved, depth - 1, -beta, -max(alpha, best)))
        move = moves & -moves
    return best


@kernel
def move_value(address: int, own: int, other: int, action: int, depth: int, floor: int) -> int:
    """An action's value, itself being the first of `depth` moves; exact if above `floor`."""
    empties = count(rules.empty_squares(own, other, SIZE))
    if empties <= depth + min(2 * (depth - 2), _MOST_EXTENSION):
        depth = empties
    if depth == 1:
        return value_after(array_at(address, WEIGHTS, np.int16), own, other, 1 << action)
    moved, waiting = rules.place(own, other, 1 << action, SIZE)
    return -alpha_beta(address, waiting, moved, depth - 1, -INFINITY, -floor)


def choose(address: int, length: int, size: int, arguments: Any) -> None:
    """The policy. Its arguments are the weights and the depth."""
    for request in array_at(address, length, REQUEST):
        moves, best = rules.legal_moves(request.own, request.other, SIZE), -INFINITY
        depth = arguments[1] if count(moves) > 1 else 1
        while moves:
            action = lowest(moves)
            moves ^= 1 << action
            value = move_value(arguments[0], request.own, request.other, action, depth, best)
            if value > best:
                request.action, best = action, value
