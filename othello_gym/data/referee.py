"""Checks many transcripts against the rules at once: a compiled `notation.parse_moves`."""

from collections.abc import Sequence

import numpy as np

from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import rules
from othello_gym.engine.compiler import inline, kernel
from othello_gym.game import notation

FINISHED, UNFINISHED, ILLEGAL = range(3)  # from the best fit to the worst

_FIRST_COLUMN, _FIRST_ROW = b"a1"
_PASS_IN_PLACE_OF_ROW = ord(notation.PASS[1])


def referee(games: Sequence[str], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Replay games from the usual start.

    Args:
        games: each game's moves, in the form that `notation.scan` returns.
        size: the board size.

    Returns:
        The actions before any illegal one, padded as in `Games`, and for each game `FINISHED`,
        `UNFINISHED` or `ILLEGAL`.
    """
    letters = np.frombuffer("".join(games).encode(), np.uint8).reshape(-1, 2)
    bounds = np.cumsum([0, *map(len, games)], dtype=np.int64) // 2
    shifts = np.array([notation.is_shifted(game[:2], size) for game in games], np.int64)
    moves = np.full((len(games), rules.longest_game(size)), NO_MOVE, np.int8)
    verdicts = np.empty(len(games), np.int8)
    _replay_all(letters, bounds, shifts, size, moves, verdicts)
    return moves, verdicts


@kernel
def _replay_all(
    letters: np.ndarray,
    bounds: np.ndarray,
    shifts: np.ndarray,
    size: int,
    moves: np.ndarray,
    verdicts: np.ndarray,
) -> None:
    for game in range(len(verdicts)):
        written = letters[bounds[game] : bounds[game + 1]]
        verdicts[game] = _replay(written, shifts[game], size, moves[game])


@inline
def _replay(written: np.ndarray, shift: int, size: int, actions: np.ndarray) -> int:
    own, other = rules.BLACK_START[size], rules.WHITE_START[size]
    legal, ply, may_pass = rules.legal_moves(own, other, size), 0, False
    for index in range(len(written)):
        if written[index, 1] == _PASS_IN_PLACE_OF_ROW:
            if not may_pass:
                return ILLEGAL
            may_pass = not legal
            continue
        column = written[index, 0] - _FIRST_COLUMN - shift
        row = written[index, 1] - _FIRST_ROW - shift
        action = row * size + column
        if not (0 <= column < size and 0 <= row < size and legal & (1 << action)):
            return ILLEGAL
        actions[ply] = action
        ply += 1
        own, other = rules.place(own, other, 1 << action, size)
        own, other, legal, changed = rules.next_turn(own, other, size)
        may_pass = not changed
    return UNFINISHED if legal else FINISHED
