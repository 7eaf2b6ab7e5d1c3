"""The rules of Othello, for every board size.

They are written once, along one axis, on vectors. For one board the lanes hold its four axes; for
many boards each lane holds a board, and the axes take turns.
"""

from collections.abc import Callable

import numpy as np

from othello_gym.engine.bits import count
from othello_gym.engine.compiler import inline
from othello_gym.engine.simd import Vector, keep_where, union, vector

SIZES = (4, 6, 8)
BLACK, WHITE = 0, 1
NOBODY = -1
AXES = 4


def longest_game(size: int) -> int:
    """The most moves that a game can have: one for each square that starts empty."""
    return size * size - 4


def squares(chosen: Callable[[int, int, int], bool]) -> np.ndarray:
    """For each size, as the index, the bitboard of the squares `chosen(row, column, size)`."""
    boards = [
        sum(1 << square for square in range(n * n) if chosen(square // n, square % n, n))
        for n in range(max(SIZES) + 1)
    ]
    return np.array(boards, np.uint64).view(np.int64)


FULL = squares(lambda row, column, n: True)
BORDER = squares(lambda row, column, n: row in (0, n - 1) or column in (0, n - 1))
CORNERS = squares(lambda row, column, n: row in (0, n - 1) and column in (0, n - 1))
BLACK_START = squares(lambda row, column, n: {row, column} == {n // 2 - 1, n // 2})
WHITE_START = squares(lambda row, column, n: row == column and row in (n // 2 - 1, n // 2))
_INNER_COLUMNS = squares(lambda row, column, n: 0 < column < n - 1)
_FLIPPABLE = np.stack([_INNER_COLUMNS, FULL, _INNER_COLUMNS, _INNER_COLUMNS], axis=1)
_STEPS = np.array([(1, n, n - 1, n + 1) for n in range(len(FULL))], np.int64)


@inline
def axes(size: int) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Each axis's step in bits, and the squares on which it can flip a disc.

    Leaving out the outer columns keeps a run from wrapping into the next row.
    """
    step, flippable = _STEPS[size], _FLIPPABLE[size]
    return (
        (step[0], step[1], step[2], step[3]),
        (flippable[0], flippable[1], flippable[2], flippable[3]),
    )


@inline
def _runs(start: Vector, discs: Vector, step: Vector, size: int) -> tuple[Vector, Vector]:
    """The unbroken runs of `discs` that begin next to `start`, up the axis and down it."""
    up = discs & (start << step)
    down = discs & (start >> step)
    up |= discs & (up << step)
    down |= discs & (down >> step)
    # From here on a run grows by two discs at a time, to at most size - 2.
    pairs_up = discs & (discs << step)
    pairs_down = pairs_up >> step
    leap = step + step
    up |= pairs_up & (up << leap)
    down |= pairs_down & (down >> leap)
    if size > 6:
        up |= pairs_up & (up << leap)
        down |= pairs_down & (down >> leap)
    return up, down


@inline
def _reach_along(own: Vector, discs: Vector, step: Vector, size: int) -> Vector:
    """The squares just behind a run of `discs` that begins at one of `own`."""
    up, down = _runs(own, discs, step, size)
    return (up << step) | (down >> step)


@inline
def _flips_along(move: Vector, own: Vector, discs: Vector, step: Vector, size: int) -> Vector:
    """The runs of `discs` that begin at `move` and are closed by one of `own`."""
    up, down = _runs(move, discs, step, size)
    return keep_where((up << step) & own, up) | keep_where((down >> step) & own, down)


@inline
def empty_squares(own: Vector, other: Vector, size: int) -> Vector:
    """The squares without a disc, of one board or of a board in each lane."""
    return (own | other) ^ FULL[size]


@inline
def legal_moves(own: int, other: int, size: int) -> int:
    """The squares on which `own` may play."""
    steps, flippable = axes(size)
    reach = _reach_along(own, other & vector(flippable), vector(steps), size)
    return union(reach) & empty_squares(own, other, size)


@inline
def flips(own: int, other: int, move: int, size: int) -> int:
    """The discs that the one-bit board `move` turns over."""
    steps, flippable = axes(size)
    return union(_flips_along(move, own, other & vector(flippable), vector(steps), size))


@inline
def place(own: int, other: int, move: int, size: int) -> tuple[int, int]:
    """The position after the one-bit board `move`, still in the mover's view."""
    turned = flips(own, other, move, size)
    return own | turned | move, other ^ turned


@inline
def neighbours(discs: int, size: int) -> int:
    """The squares beside those of `discs` that can be flipped along the axis between them."""
    steps, flippable = axes(size)
    exposed, step = discs & vector(flippable), vector(steps)
    return union(exposed << step | exposed >> step) & FULL[size]


@inline
def legal_moves_in_lanes(own: Vector, other: Vector, size: int) -> Vector:
    """`legal_moves` of a board in each lane."""
    steps, flippable = axes(size)
    reach = own & 0
    for axis in range(AXES):
        reach |= _reach_along(own, other & flippable[axis], steps[axis], size)
    return reach & empty_squares(own, other, size)


@inline
def place_in_lanes(own: Vector, other: Vector, move: Vector, size: int) -> tuple[Vector, Vector]:
    """`place` on a board in each lane. A lane without a move stays as it is."""
    steps, flippable = axes(size)
    turned = own & 0
    for axis in range(AXES):
        turned |= _flips_along(move, own, other & flippable[axis], steps[axis], size)
    return own | turned | move, other ^ turned


@inline
def next_turn(own: int, other: int, size: int) -> tuple[int, int, int, bool]:
    """Who goes on after `own` has moved, with a forced pass played.

    Returns the position in that player's view, their legal moves, and whether the turn changed
    sides. At the end of the game there are no moves, and the view stays the last mover's.
    """
    replies = legal_moves(other, own, size)
    if replies:
        return other, own, replies, True
    return own, other, legal_moves(own, other, size), False


@inline
def final_margin(own: int, other: int, size: int) -> int:
    """The disc difference of a finished game for `own`, with empty squares to the winner."""
    lead = count(own) - count(other)
    return lead + sign(lead) * count(empty_squares(own, other, size))


@inline
def sign(number: int) -> int:
    """1, 0 or -1."""
    return (number > 0) - (number < 0)
