"""What the afterstate network sees of a position: one table row for each of its patterns.

A pattern's images under the board's 8 symmetries share their rows. Every move therefore teaches all
of them, and a position has the same value in each orientation.
"""

import functools
from typing import NamedTuple

import numpy as np

from othello_gym.engine import arrays, bits, symmetry
from othello_gym.engine.compiler import kernel

# What each of four bitboards adds to a square's digit: own discs, the other side's discs, own legal
# moves, the other side's legal moves.
_DISCS = (1, 2, 0, 0)
_DISCS_AND_MOVES = (4, 5, 1, 2)


class Features(NamedTuple):
    """A pattern's code is its start, plus its power for each set bit of the four bitboards."""

    size: int
    powers: np.ndarray
    """`[bitboard, square, pattern]`"""
    starts: np.ndarray
    rows: np.ndarray
    """The table row of each code."""

    def of(self, own: np.ndarray, other: np.ndarray, moves: np.ndarray) -> np.ndarray:
        """The table rows `(n, patterns)` of positions, whose own legal moves are `moves`."""
        boards = np.stack([own, other, moves, arrays.legal_moves(other, own, self.size)], axis=1)
        found = np.empty((len(own), len(self.starts)), np.int32)
        _look_up(arrays.words(boards), self.powers, self.starts, self.rows, found)
        return found


@functools.cache
def features(size: int) -> Features:
    """Every line, four shapes at each corner, the number of discs, and both sides' mobility."""
    grid, half = np.arange(size * size).reshape(size, size), size // 2
    lines = [*grid[:half], *(grid.diagonal(k) for k in range(size - 2))]
    edge = np.append(grid[0], grid[1, [1, -2]])
    blocks = [grid[:2, : min(4, half + 1)], grid[: min(3, half), : min(3, half)]]
    kinds = [_shape(squares, _DISCS, size) for squares in (*lines, edge, *blocks)]
    kinds += [_shape(grid[:2, :2], _DISCS_AND_MOVES, size)]
    kinds += [_count((1, 1, 0, 0), size), _count((0, 0, 1, size * size), size)]
    powers, starts, rows, codes, used = [], [], [], 0, 0
    for images, shared in kinds:
        powers += images
        starts += [codes] * len(images)
        rows.append(used + shared)
        codes, used = codes + len(shared), used + shared.max() + 1
    tables = np.stack(powers, axis=-1), np.array(starts), np.concatenate(rows)
    return Features(size, *(table.astype(np.int32) for table in tables))


_Kind = tuple[list[np.ndarray], np.ndarray]
"""The powers `[bitboard, square]` of each image of a pattern, and the row of each of its codes."""


def _shape(squares: np.ndarray, digits: tuple[int, ...], size: int) -> _Kind:
    order, base = squares.ravel().tolist(), max(digits) + 1
    images, places = symmetry.destinations(size)[:, order].tolist(), base ** np.arange(len(order))
    powers = []
    for image in {frozenset(image): image for image in images}.values():
        powers.append(np.zeros((len(digits), size * size), int))
        powers[-1][:, image] = np.outer(digits, places)
    # A shape that is its own mirror image reads the same either way round.
    contents = np.arange(base ** len(order))[:, None] // places % base
    mirrors = [[order.index(s) for s in image] for image in images if set(image) == set(order)]
    least = np.min([contents[:, mirror] @ places for mirror in mirrors], axis=0)
    return powers, np.unique(least, return_inverse=True)[1]


def _count(weights: tuple[int, ...], size: int) -> _Kind:
    squares = size * size
    return [np.outer(weights, np.ones(squares, int))], np.arange(max(weights) * squares + 1)


@kernel
def _look_up(
    boards: np.ndarray, powers: np.ndarray, starts: np.ndarray, rows: np.ndarray, found: np.ndarray
) -> None:
    for i in range(len(boards)):
        for pattern in range(len(starts)):
            found[i, pattern] = starts[pattern]
        for board in range(boards.shape[1]):
            left = boards[i, board]
            while left:
                square = np.uint64(bits.lowest(left))
                left ^= left & -left
                for pattern in range(len(starts)):
                    found[i, pattern] += powers[board, square, pattern]
        for pattern in range(len(starts)):
            found[i, pattern] = rows[np.uint32(found[i, pattern])]
