"""The last five empty squares, where a table and move sorting cost more than they save."""

import numpy as np

from othello_gym.engine import rules
from othello_gym.engine.bits import count
from othello_gym.engine.compiler import inline, kernel

WORST = -100
"""Below every value."""

_QUADRANTS = np.stack(
    [
        rules.squares(lambda row, column, n, k=k: 2 * (2 * row // n) + 2 * column // n == k)  # type: ignore[misc]
        for k in range(4)
    ],
    axis=1,
)


@inline
def odd_quadrants(empty: int, size: int) -> int:
    """The quadrants with an odd number of empty squares: who moves there tends to move last."""
    odd = 0
    for index in range(4):
        quadrant = _QUADRANTS[size, index]
        odd |= quadrant & -(count(empty & quadrant) & 1)
    return odd


@inline
def _last_square(own: int, other: int, square: int, size: int) -> int:
    lead = count(own) - count(other)
    mine = count(rules.flips(own, other, square, size))
    theirs = count(rules.flips(other, own, square, size))
    passed = lead - 2 * theirs - 1 if theirs else lead + rules.sign(lead)
    return lead + 2 * mine + 1 if mine else passed


@inline
def _last_two(own: int, other: int, empty: int, size: int) -> int:
    """The value if `own` has a move, else `WORST`. Trying both beats a mispredicted branch."""
    best, first = WORST, empty & -empty
    for move in (first, empty ^ first):
        moved, waiting = rules.place(own, other, move, size)
        value = -_last_square(waiting, moved, empty ^ move, size)
        best = max(best, value if waiting != other else WORST)
    return best


@inline
def _two_squares(own: int, other: int, empty: int, size: int) -> int:
    value = _last_two(own, other, empty, size)
    if value != WORST:
        return value
    value = _last_two(other, own, empty, size)
    return -value if value != WORST else rules.final_margin(own, other, size)


@kernel
def finish(own: int, other: int, target: int, size: int) -> int:
    """A bound on the value: a lower one if it is at least `target`, else an upper one."""
    moves = rules.legal_moves(own, other, size)
    if not moves:
        if not rules.legal_moves(other, own, size):
            return rules.final_margin(own, other, size)
        return -finish(other, own, 1 - target, size)
    empty = rules.empty_squares(own, other, size)
    odd, best = odd_quadrants(empty, size), WORST
    while moves and best < target:
        choice = moves & odd if moves & odd else moves
        corners = choice & rules.CORNERS[size]
        choice = corners if corners else choice
        move = choice & -choice
        moves ^= move
        moved, waiting = rules.place(own, other, move, size)
        if count(empty) == 3:
            best = max(best, -_two_squares(waiting, moved, empty ^ move, size))
        else:
            best = max(best, -finish(waiting, moved, 1 - target, size))
    return best
