"""The `perfect` agent."""

import threading
from typing import Any

import numpy as np

from othello_agents.base import RatingAgent, digest
from othello_agents.search.perfect.oracle import Oracle
from othello_gym.board import Board

_ONE_SOLVE_AT_A_TIME = threading.Lock()


class PerfectAgent(RatingAgent):
    """Always plays a move with the best exact value. On 8x8 it only plays endgames.

    Args:
        force: Solve 8x8 positions with more than 24 empty squares too, however long it takes.
        seed: Accepted like that of any agent; this one uses no randomness.
    """

    name = "perfect"
    value_unit = "discs"
    fork: Any = None  # one solve already uses every core

    def __init__(self, *, force: bool = False, seed: int | None = None) -> None:
        super().__init__(seed)
        self._oracle = Oracle(force=force)

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions = masks.argmax(axis=1)
        for index in np.flatnonzero(masks.sum(axis=1) > 1):
            with _ONE_SOLVE_AT_A_TIME:
                actions[index] = self._oracle.solve(Board.from_array(boards[index])).action
        return actions

    def fingerprint(self) -> str:
        return digest("perfect")

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The final lead after each move, with perfect play."""
        values = np.zeros(masks.shape)
        for row, legal, board in zip(values, masks, map(Board.from_array, boards), strict=True):
            with _ONE_SOLVE_AT_A_TIME:
                row[legal] = [self._oracle.value_of(board, action) for action in board.legal_moves]
        return values
