"""The lines, blocks and rays of a board, along which our networks are wired."""

import itertools

import numpy as np

OFF_BOARD = -1

_LONGEST_PATTERN = 6


def lines(size: int) -> list[list[int]]:
    """The rows, the columns, and the diagonals of three squares or more."""
    grid = np.arange(size * size).reshape(size, size)
    diagonals = [g.diagonal(k) for g in (grid, grid[:, ::-1]) for k in range(3 - size, size - 2)]
    return [line.tolist() for line in (*grid, *grid.T, *diagonals)]


def patterns(size: int) -> list[list[int]]:
    """The lines (long ones as two pieces), and blocks of 2x3 and 3x2."""
    grid = np.arange(size * size).reshape(size, size)
    pieces = [
        line[start : start + _LONGEST_PATTERN]
        for line in lines(size)
        for start in sorted({0, max(0, len(line) - _LONGEST_PATTERN)})
    ]
    blocks = [
        g[row : row + 2, column : column + 3].ravel().tolist()
        for g in (grid, grid.T)
        for row in range(0, size, 2)
        for column in (0, size - 3)
    ]
    return pieces + blocks


def rays(size: int) -> np.ndarray:
    """`[square, direction, distance]`: the squares that lie that way, then `OFF_BOARD`."""
    found = np.full((size * size, 8, size - 1), OFF_BOARD)
    directions = [step for step in itertools.product((-1, 0, 1), repeat=2) if any(step)]
    for square, direction, distance in np.ndindex(found.shape):
        down, right = directions[direction]
        row, column = square // size + down * (distance + 1), square % size + right * (distance + 1)
        if 0 <= row < size and 0 <= column < size:
            found[square, direction, distance] = row * size + column
    return found
