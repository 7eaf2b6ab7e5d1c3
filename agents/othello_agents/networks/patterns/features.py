"""What the pattern network sees of a position: one table row for each of its patterns.

A pattern's images under the board's 8 symmetries share their rows. Every move therefore teaches all
of them, and a position has the same value in each orientation.
"""

import functools
from typing import NamedTuple

import numpy as np

from othello_gym.engine import symmetry
from othello_gym.engine.pointers import aligned_zeros
from othello_gym.engine.simd import CODES

PATTERN_VERSION = 2
"""The version of the list of patterns. Stored weights name theirs, so an old list never changes."""
BITBOARDS = 4
"""Own discs, the other side's discs, own legal moves, the other side's legal moves."""
MAX_PATTERNS = 3 * CODES

# What each of those bitboards adds to a square's digit.
_DISCS = (1, 2, 0, 0)
_DISCS_AND_MOVES = (4, 5, 1, 2)


class Features(NamedTuple):
    """A pattern's code is the sum of what each rank of each bitboard adds to it."""

    codes: np.ndarray
    """uint16 `[bitboard, rank, its bits, pattern]`"""
    first_rows: np.ndarray
    """Each pattern's first table row. Its code, or its entry in `folds`, is added to that."""
    first_folds: np.ndarray
    """Where in `folds` each mirrored pattern begins. Those patterns come first."""
    folds: np.ndarray
    """uint16: the row offset for each code, which is the same for a code and its mirror image."""
    patterns: int
    rows: int


class _Pattern(NamedTuple):
    """A pattern in all its orientations."""

    powers: list[np.ndarray]
    """For each orientation, what a set bit adds to the code, `[bitboard, square]`."""
    fold: np.ndarray
    """The row of each code."""

    @property
    def mirrored(self) -> bool:
        return bool(self.fold.max() + 1 < len(self.fold))


@functools.cache
def features(size: int, pattern_version: int) -> Features:
    """The tables with which the kernels find a position's rows."""
    kinds = _patterns(size, pattern_version)
    starts = np.cumsum([0, *(kind.fold.max() + 1 for kind in kinds)])
    powers, first_rows, first_folds, folds = [], [], [], list[np.ndarray]()
    for kind, start in sorted(zip(kinds, starts, strict=False), key=lambda x: not x[0].mirrored):
        powers += kind.powers
        first_rows += [start] * len(kind.powers)
        if kind.mirrored:
            first_folds += [sum(map(len, folds))] * len(kind.powers)
            folds.append(kind.fold)
    bits = np.arange(2**size)[:, None] >> np.arange(size) & 1
    codes = aligned_zeros((BITBOARDS, size, 2**size, MAX_PATTERNS), np.uint16)
    codes[..., : len(powers)] = bits @ np.stack(powers, -1).reshape(BITBOARDS, size, size, -1)
    return Features(
        codes,
        np.resize(np.array(first_rows, np.uint32), MAX_PATTERNS),
        np.array(first_folds, np.uint32),
        np.concatenate(folds).astype(np.uint16),
        len(powers),
        int(starts[-1]),
    )


def _patterns(size: int, pattern_version: int) -> list[_Pattern]:
    """Lines, the edge, corner blocks, a few shapes with legal moves, disc count and mobility."""
    grid, half = np.arange(size * size).reshape(size, size), size // 2
    lines = [*grid[:half], *(grid.diagonal(k) for k in range(size - 2))]
    edge = np.append(grid[0], grid[1, [1, -2]])
    blocks = [grid[:2, : min(4, half + 1)], grid[: min(3, half), : min(3, half)]]
    if pattern_version == 1:
        with_moves = [grid[:2, :2]]
    else:  # six squares are the most whose code fits 16 bits
        ranks = grid[: 2 if size == 8 else half, :6]
        with_moves = [*ranks, grid.diagonal()[:6], grid[:2, :3], grid[2:4, :3]]
        lines = lines[1:]  # the edge holds the first
    return [
        *(_shape(squares, _DISCS, size) for squares in (*lines, edge, *blocks)),
        *(_shape(squares, _DISCS_AND_MOVES, size) for squares in with_moves),
        _count((1, 1, 0, 0), size),
        _count((0, 0, 1, size * size), size),
    ]


def _shape(squares: np.ndarray, digits: tuple[int, ...], size: int) -> _Pattern:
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
    return _Pattern(powers, np.unique(least, return_inverse=True)[1])


def _count(weights: tuple[int, ...], size: int) -> _Pattern:
    squares = size * size
    return _Pattern(
        [np.outer(weights, np.ones(squares, int))], np.arange(max(weights) * squares + 1)
    )
