"""The positions from which an environment's games start."""

import functools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from othello_gym.board import Board
from othello_gym.display import diagrams
from othello_gym.envs.stepping import HISTORY, MAX_PLIES
from othello_gym.errors import OthelloError, check_choice
from othello_gym.game import notation

StartLike = Board | str | Sequence[int | str] | np.ndarray
"""A board, its text, an observation with Black to act, or the moves that lead to a position."""

RESET_OPTIONS = ("board", "moves")


def from_list(starts: Iterable[StartLike] | None, size: int) -> np.ndarray:
    """The `HISTORY` records of an environment's `starts`; by default only the usual start."""
    if starts is None:
        starts = [Board(size=size)]
    if isinstance(starts, str | Board):
        starts = [starts]
    if not isinstance(starts, Iterable):
        raise OthelloError(f"starts is a list of boards or transcripts, not {starts!r}")
    records = []
    for index, start in enumerate(starts):
        try:
            records.append(_record(start, size))
        except OthelloError as error:
            raise type(error)(f"starts[{index}]: {error}") from None
    if not records:
        raise OthelloError("starts is empty; give at least one position, or leave it out")
    return np.array(records, HISTORY)


def from_options(options: Mapping[str, Any] | None, size: int) -> np.ndarray | None:
    """The one `HISTORY` record that a reset's options ask for, if they do."""
    options = options or {}
    for name in options:
        check_choice("reset option", name, RESET_OPTIONS)
    given = [start for start in options.values() if start is not None]
    if len(given) > 1:
        raise OthelloError(
            "give a board or moves, not both; to make moves from a board, use `board.play`"
        )
    return np.array([_record(given[0], size)], HISTORY) if given else None


def _record(start: Any, size: int) -> tuple[Any, ...]:
    moves: list[int] = []
    if isinstance(start, Board):
        first = start
    elif isinstance(start, str) and diagrams.is_diagram(start):
        first = Board(start)
    elif getattr(start, "ndim", None) == 2:
        first = Board.from_array(start)
    else:
        first, moves = Board(size=size), notation.parse_moves(start, size)
    if first.size != size:
        raise OthelloError(f"this board is {first.size}x{first.size}; the game is {size}x{size}")
    if functools.reduce(Board.play, moves, first).outcome:
        raise OthelloError("the game is over in this position; give an unfinished one")
    return (*first.bitboards, first.to_play, len(moves), moves + [0] * (MAX_PLIES - len(moves)))
