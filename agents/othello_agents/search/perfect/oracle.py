"""Exact answers from the opening book, from earlier results, or else from the solver."""

from collections.abc import Callable
from typing import Any

from othello_agents.search.perfect import book
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import Solution, Solver, check_reach, empties
from othello_gym.board import Board

_TABLE_FOR_EMPTIES = {4: 12, 6: 25, 8: 25}
_REMEMBER_FROM = 20  # empty squares; later positions are many, and quick to solve again


class Oracle:
    """Solves positions of any size. Its best move does not depend on what it was asked before."""

    def __init__(self, *, force: bool = False, workers: int | None = None) -> None:
        self.report: Callable[[int], None] = _ignore
        """As `Solver.report`. If it raises, the search ends."""
        self._force, self._workers = force, workers
        self._solvers: dict[int, Solver] = {}
        self._known: dict[str, Any] = dict(book.shipped_book())

    def solve(self, board: Board) -> Solution:
        """The exact value and a best move."""
        if empties(board) < _REMEMBER_FROM or board.outcome:
            return self._solver(board).solve(board)
        image, _ = solved_cache.canonical(board)
        if image.to_text() not in self._known:
            self._known[image.to_text()] = self._solver(board).solve(image)
        return book.recall(self._known, board)

    def value_of(self, board: Board, action: int) -> int:
        """An action's exact value for its mover."""
        after = board.play(action)
        return self.solve(after).value * (1 if after.to_play == board.to_play else -1)

    def _solver(self, board: Board) -> Solver:
        check_reach(board, self._force)
        size = board.size
        if size not in self._solvers:
            self._solvers[size] = Solver(size, _TABLE_FOR_EMPTIES[size], workers=self._workers)
        self._solvers[size].report = self.report
        return self._solvers[size]

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without the solvers, which hold addresses and a large table."""
        return vars(self) | {"_solvers": {}, "report": _ignore}


def _ignore(nodes: int) -> None:
    pass
