"""The 8 symmetries of a square board.

Symmetry `k` is `k % 4` quarter turns counter-clockwise, after a transposition if `k >= 4`.
"""

import functools
import math

import numpy as np

ALL = tuple(range(8))
ROTATIONS = (0, 1, 2, 3)
KEEPING_START = (0, 2, 4, 6)
"""The symmetries that map the start position to itself. The others swap its colours."""


def transform_boards(boards: np.ndarray, symmetry: int) -> np.ndarray:
    """A view of boards `(..., size, size)` under a symmetry."""
    flipped = boards.swapaxes(-1, -2) if symmetry >= 4 else boards
    return np.rot90(flipped, symmetry % 4, axes=(-2, -1))


def transform_each(cells: np.ndarray, symmetries: np.ndarray) -> np.ndarray:
    """Boards `(n, size, size)` or masks `(n, size * size)`, each under a symmetry of its own."""
    flat = cells.reshape(len(cells), -1)
    places = sources(math.isqrt(flat.shape[1]))[symmetries]
    return np.take_along_axis(flat, places, axis=1).reshape(cells.shape)


@functools.cache
def sources(size: int) -> np.ndarray:
    """`[symmetry, square]`: where the content of a square comes from."""
    squares = np.arange(size * size).reshape(size, size)
    return np.stack([transform_boards(squares, symmetry).ravel() for symmetry in ALL])


@functools.cache
def destinations(size: int) -> np.ndarray:
    """`[symmetry, action]`: where an action goes."""
    return np.argsort(sources(size), axis=1)
