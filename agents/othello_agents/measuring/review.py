"""The mistakes in one game."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from othello_agents.search.perfect.oracle import Oracle
from othello_agents.search.solver.solver import MOST_EMPTIES_ON_8X8, empties
from othello_gym import notation, storage
from othello_gym.board import COLOR_NAMES, Board
from othello_gym.errors import OthelloError
from othello_gym.markdown import table
from othello_gym.progress import track

FORMAT = storage.Format("review", 1)


class ReviewedMove(NamedTuple):
    """A move beside the best one. Values are final leads in discs, for the mover."""

    number: int
    board: Board
    """The position before the move."""
    action: int
    value: int
    best_action: int
    best_value: int

    @property
    def discs_lost(self) -> int:
        return self.best_value - self.value

    @property
    def blunder(self) -> bool:
        """Whether it throws away a win or a draw."""
        return bool(np.sign(self.best_value) > np.sign(self.value))


def review(
    moves: str | Iterable[int | str], *, size: int = 6, progress: bool = True
) -> list[ReviewedMove]:
    """The exact value of each move of a game; on 8x8, of those in the solver's reach."""
    actions = notation.parse_moves(moves, size)
    turns = list(enumerate(zip(notation.replay(actions, size), actions, strict=False), 1))
    turns = [turn for turn in turns if size < 8 or empties(turn[1][0]) <= MOST_EMPTIES_ON_8X8]
    if not turns:
        reach = f" with at most {MOST_EMPTIES_ON_8X8} empty squares" if size == 8 else ""
        raise OthelloError(f"there is no move{reach} to review")
    oracle, reviewed = Oracle(), []
    with track("Solving", len(turns), show=progress) as advance:
        for number, (board, action) in reversed(turns):  # later proofs shorten earlier ones
            value, (best_value, best) = oracle.value_of(board, action), oracle.solve(board)
            best = action if best is None or value == best_value else best
            reviewed.append(ReviewedMove(number, board, action, value, best, best_value))
            advance(1)
    return reviewed[::-1]


def review_table(reviewed: Iterable[ReviewedMove]) -> str:
    """A table in which ? marks a lost disc, and ?? a win or a draw thrown away."""
    rows, lost = [], [0, 0]
    for move in reviewed:
        board, mark = move.board, "??" if move.blunder else "?" if move.discs_lost else ""
        better = f"{board.square(move.best_action)} {move.best_value:+d}" if mark else ""
        played = [COLOR_NAMES[board.to_play], board.square(move.action) + mark, f"{move.value:+d}"]
        rows.append([move.number, *played, better, move.discs_lost or ""])
        lost[board.to_play] += move.discs_lost
    header = ["#", "Player", "Move", "Value", "Better", "Discs lost"]
    return f"{table(header, rows, left=3)}\n\nDiscs lost: Black {lost[0]}, White {lost[1]}"
