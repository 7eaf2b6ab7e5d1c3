"""Exact values, best moves and best lines of single positions, on all cores."""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from othello_agents.search.solver import exact
from othello_agents.search.solver.workspace import Workspace
from othello_agents.search.threads import run_interruptibly
from othello_gym.board import Board
from othello_gym.engine import symmetry
from othello_gym.errors import OthelloError
from othello_gym.play.scheduling import count_workers

MAX_EMPTIES_ON_8X8 = 24

_THREADS_FROM = 15  # empty squares; smaller searches end before a thread has started


class Solution(NamedTuple):
    """The result of perfect play by both sides."""

    value: int
    """The final lead in discs of the player to act, with empty squares to the winner."""
    action: int | None
    """A best move, the same on every run; None once the game is over."""


def solve(observation: Any, *, force: bool = False, workers: int | None = None) -> Solution:
    """Find the exact value and a best move of a position.

    Args:
        observation: A `Board`, or an array `(size, size)` with +1 for the player to act.
        force: Solve an 8x8 position with more than 24 empty squares, however long it takes.
        workers: The number of threads; by default one for each core.

    Returns:
        The solution. If the player to act has to pass, the value is still theirs, and the action
        is None.
    """
    board = observation if isinstance(observation, Board) else Board.from_array(observation, 0)
    solution = Solver.for_board(board, force=force, workers=workers).solve(board)
    passed = not isinstance(observation, Board) and board.to_play != 0
    return Solution(-solution.value, None) if passed else solution


def empties(board: Board) -> int:
    """The number of empty squares."""
    return board.size**2 - sum(board.discs)


def check_reach(board: Board, force: bool) -> None:
    """Raise an `OthelloError` for a position that would take minutes or longer to solve."""
    if board.size == 8 and empties(board) > MAX_EMPTIES_ON_8X8 and not force and board.legal_moves:
        raise OthelloError(
            f"this 8x8 position has {empties(board)} empty squares, and past"
            f" {MAX_EMPTIES_ON_8X8} each one about triples the time; use force to solve it anyway"
        )


class Solver:
    """Solves positions of one size, and keeps its table between calls. It is not thread-safe.

    Args:
        size: The board size.
        max_empties: The most empty squares of the positions to solve. It only sizes the table.
        workers: The number of threads; by default one for each core.
    """

    def __init__(self, size: int, max_empties: int, *, workers: int | None = None) -> None:
        self.report: Callable[[int], None] = lambda nodes: None
        """Called regularly in a long search, with the positions searched since the last call."""
        self._reported = 0
        self._workspace = Workspace(size, max_empties, count_workers(workers))

    @classmethod
    def for_board(
        cls, board: Board, *, force: bool = False, workers: int | None = None
    ) -> "Solver":
        """A solver for this position and those that follow it."""
        check_reach(board, force)
        return cls(board.size, empties(board), workers=workers)

    @property
    def nodes(self) -> int:
        """The positions searched so far, not counting those of the last five moves."""
        return self._workspace.nodes

    def solve(self, board: Board, value: int | None = None) -> Solution:
        """The value and a best move. Knowing the `value` already halves the work."""
        if board.outcome:
            return Solution(board.outcome.margin * (1 - 2 * board.to_play), None)
        known, position = exact.UNKNOWN if value is None else value, _position(board)
        action, value = self._race(board, lambda worker: exact.best_move(worker, *position, known))
        return Solution(value, action)

    def move_values(self, board: Board) -> dict[int, int]:
        """The exact value of each legal action for its mover."""

        def search(worker: int) -> np.ndarray:
            exact.move_values(worker, *_position(board), values := np.zeros(board.size**2))
            return values

        values = self._race(board, search)
        return {a: int(values[same]) for a, same in _symmetric_representatives(board).items()}

    def best_line(self, board: Board, solution: Solution) -> list[int]:
        """The actions of a perfect game from a solved position to the end."""
        line = []
        while solution.action is not None:
            line.append(solution.action)
            mover, board = board.to_play, board.play(solution.action)
            solution = self.solve(board, solution.value * (1 if board.to_play == mover else -1))
        return line

    def _race(self, board: Board, search: Callable[[int], Any]) -> Any:
        """Search with every thread's worker. The first to finish stops the others."""
        addresses, stop = self._workspace.addresses, self._workspace.stop
        if empties(board) < _THREADS_FROM:
            return search(addresses[0])
        results, finishing = list[Any](), threading.Lock()

        def work(address: int) -> None:
            result = search(address)
            with finishing:
                if not stop[0]:
                    results.append(result)
                stop[0] = 1

        jobs = [functools.partial(work, address) for address in addresses]
        run_interruptibly(jobs, [stop], poll=self._report)
        return results[0]

    def _report(self) -> None:
        earlier, self._reported = self._reported, self.nodes
        self.report(self._reported - earlier)


def _position(board: Board) -> tuple[int, int, int]:
    """The bitboards of both players' discs, and of the moves that are distinct up to symmetry."""
    distinct = np.unique(np.fromiter(_symmetric_representatives(board).values(), np.int64))
    return *board.bitboards, int((1 << distinct).sum())


def _symmetric_representatives(board: Board) -> dict[int, int]:
    """For each legal action, the lowest action that is equivalent by a symmetry of the position."""
    cells, size = board.to_array(), board.size
    kept = [k for k in symmetry.ALL if np.array_equal(symmetry.transform_boards(cells, k), cells)]
    return {a: int(symmetry.destinations(size)[kept, a].min()) for a in board.legal_moves}
