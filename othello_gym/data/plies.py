"""Replays stored moves to get their positions, and checks them against the rules."""

from typing import NamedTuple

import numpy as np

from othello_gym.engine import arrays, rules
from othello_gym.engine.bits import count
from othello_gym.engine.compiler import kernel

NO_MOVE = -1


class Plies(NamedTuple):
    """One row per move of many games, with the bitboards before it from the mover's view."""

    own: np.ndarray
    other: np.ndarray
    actions: np.ndarray
    colors: np.ndarray
    games: np.ndarray


def final_discs(moves: np.ndarray, size: int) -> tuple[np.ndarray, int, int]:
    """Black's and White's final discs `(n, 2)`, and the first illegal game and ply (or -1, -1)."""
    discs = np.empty((len(moves), 2), np.int8)
    game, ply = _replay(moves, size, discs, np.empty((len(Plies._fields), 0), np.int64))
    return discs, game, ply


def plies_of(moves: np.ndarray, size: int) -> Plies:
    """Replay games that are known to be legal."""
    columns = np.empty((len(Plies._fields), np.count_nonzero(moves != NO_MOVE)), np.int64)
    _replay(moves, size, np.empty((len(moves), 2), np.int8), columns)
    return Plies(*columns)


def after_plies(moves: Plies, size: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions right after the moves, in the movers' view."""
    return arrays.play(moves.own, moves.other, moves.actions, size)


@kernel
def _replay(
    moves: np.ndarray, size: int, discs: np.ndarray, columns: np.ndarray
) -> tuple[int, int]:
    row = 0
    for game in range(len(moves)):
        own, other, color = rules.BLACK_START[size], rules.WHITE_START[size], rules.BLACK
        legal = rules.legal_moves(own, other, size)
        for ply in range(moves.shape[1]):
            action = moves[game, ply] + 0  # widens it to 64 bits
            if action == NO_MOVE and not legal:
                continue
            if not 0 <= action < size * size or not legal & (1 << action):
                return game, ply
            if columns.shape[1]:
                for column, value in enumerate((own, other, action, np.int64(color), game)):
                    columns[column, row] = value
                row += 1
            own, other = rules.place(own, other, 1 << action, size)
            own, other, legal, changed = rules.next_turn(own, other, size)
            color ^= changed
        discs[game, color], discs[game, 1 - color] = count(own), count(other)
    return -1, -1
