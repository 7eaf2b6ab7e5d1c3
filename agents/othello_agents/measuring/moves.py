"""Moves beside the best ones, as grades and reviews give them."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from othello_gym.board import Board
from othello_gym.errors import whole


class ReviewedMove(NamedTuple):
    """A move beside the best one. Values are final leads in discs, for the mover."""

    number: int
    board: Board
    """The position before the move."""
    action: int
    value: int
    best_action: int
    best_value: int

    @classmethod
    def among(cls, values: Sequence[float], board: Board, action: int) -> Self:
        """A move, given the value of each action on its board; NaN for the illegal ones."""
        best = int(np.nanargmax(values))
        value, best_value = round(values[action]), round(values[best])
        best = action if value == best_value else best
        return cls(sum(board.discs) - 3, board, action, value, best, best_value)

    @property
    def exact(self) -> bool:
        """Whether the values are proven. If not, they are a search's estimates."""
        return True

    @property
    def discs_lost(self) -> int:
        return self.best_value - self.value

    @property
    def blunder(self) -> bool:
        """Whether it provably throws away a win or a draw."""
        return self.exact and bool(np.sign(self.best_value) > np.sign(self.value))

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON."""
        known = {"board": self.board.to_text(), "to_play": self.board.to_play, "exact": self.exact}
        return self._asdict() | known


class EstimatedMove(ReviewedMove):
    """A move beyond the solver's reach."""

    @property
    def exact(self) -> bool:
        return False


class Moves(list[ReviewedMove]):
    """A list of reviewed moves, which prints as a table."""

    def worst(self, count: int = 10) -> "Moves":
        """The mistakes that lost the most discs, worst first."""
        mistakes = [move for move in self if move.discs_lost]
        mistakes.sort(key=lambda move: (-move.discs_lost, -move.blunder))
        return Moves(mistakes[: whole("count", count, 0)])
