"""The openings of the standard match."""

import functools

import numpy as np

from othello_gym.board import Board
from othello_gym.engine import symmetry

PLIES = 4


@functools.cache
def standard_openings(size: int) -> list[list[tuple[int, ...]]]:
    """The positions after four plies that differ by more than a symmetry: 60 on 6x6 and 8x8.

    Each is a list of the moves that lead to its reachable orientations, one line for each.
    """
    lines: dict[Board, tuple[int, ...]] = {Board(size=size): ()}
    for _ in range(PLIES):
        lines = {
            board.play(action): (*line, action)
            for board, line in lines.items()
            for action in board.legal_moves
        }
    families: dict[frozenset[Board], list[tuple[int, ...]]] = {}
    for board, line in lines.items():
        families.setdefault(frozenset(board.symmetries()), []).append(line)
    return list(families.values())


def draw_openings(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`(count, PLIES)` actions: the whole set in random order, again and again."""
    families = standard_openings(size)
    rounds = [rng.permutation(len(families)) for _ in range(0, count, len(families))]
    chosen = (families[index] for index in np.concatenate(rounds)[:count])
    return np.array([lines[rng.integers(len(lines))] for lines in chosen], np.int8)


def up_to_symmetry(moves: np.ndarray, size: int) -> np.ndarray:
    """Games `(n, plies)` turned to begin on the same square, which makes mirror images equal."""
    images = symmetry.destinations(size)[list(symmetry.KEEPING_START)]
    turned = images[images[:, moves[:, 0]].argmin(axis=0)[:, None], moves]
    return np.where(moves < 0, moves, turned).astype(np.int8)
