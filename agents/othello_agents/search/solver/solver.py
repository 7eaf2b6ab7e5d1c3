"""From proofs of single bounds to exact values, best moves and best lines."""

import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from othello_agents.ntuple import files, patterns
from othello_agents.ntuple.search import INFINITY, move_value
from othello_agents.search.solver import bounds, search
from othello_gym.board import Board
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError
from othello_gym.play.scheduling import count_workers

MOST_EMPTIES_ON_8X8 = 24

_MOST_TABLE_BITS = 24  # 512 MB
_THREADS_FROM = 15  # empty squares; smaller searches end before a thread has started
_SECONDS_BETWEEN_REPORTS = 0.1


class Solution(NamedTuple):
    """What perfect play by both sides brings."""

    value: int
    """The final lead in discs of the player to act, with empty squares to the winner."""
    action: int | None
    """A best move, the same on every run; None once the game is over."""


def solve(observation: Any, *, force: bool = False, workers: int | None = None) -> Solution:
    """The exact value and a best move of an observation or a `Board`.

    If the player to act has to pass, the value is still theirs, and the action is None.

    Args:
        force: go on with an 8x8 position of more than 24 empty squares, however long it takes.
        workers: threads; by default one for each core.
    """
    board = observation if isinstance(observation, Board) else Board.from_array(observation, 0)
    solution = Solver.for_board(board, force=force, workers=workers).solve(board)
    passed = not isinstance(observation, Board) and board.to_play != 0
    return Solution(-solution.value, None) if passed else solution


def empties(board: Board) -> int:
    return board.size**2 - sum(board.discs)


def check_reach(board: Board, force: bool) -> None:
    """Refuse a position that would take from minutes to for ever."""
    if board.size == 8 and empties(board) > MOST_EMPTIES_ON_8X8 and not force and board.legal_moves:
        raise OthelloError(
            f"this 8x8 position has {empties(board)} empty squares, and past"
            f" {MOST_EMPTIES_ON_8X8} each one about triples the time; use force to go on"
        )


class Solver:
    """Solves positions of one size, and remembers what it proved. One thread calls it at a time.

    Args:
        most_empties: of the positions to come; it only sizes the table.
    """

    def __init__(self, size: int, most_empties: int, *, workers: int | None = None) -> None:
        self.report: Callable[[int], None] = lambda nodes: None
        """Called now and then in a long proof, with the positions searched since the last call."""
        self._reported = 0
        threads = count_workers(workers)
        bits = int(np.clip(most_empties - (3 if size == 6 else 0), 8, _MOST_TABLE_BITS))
        self._table = bounds.allocate(2**bits)
        self._busy = np.zeros(search.BUSY_SLOTS, np.int64)
        self._stop = np.zeros(1, np.int64)
        self._weights = files.shipped_weights() if size == patterns.SIZE else None
        self._children = np.zeros((threads, size * size + 1, search.MOST_MOVES), search.CHILD)
        # Every fourth record, so that no two threads count nodes in one cache line.
        self._workers = np.zeros(4 * threads, search.WORKER)[::4]
        self._workers["size"], self._workers["entries"] = size, len(self._table)
        self._workers["table"] = self._table.ctypes.data
        self._workers["busy"] = self._busy.ctypes.data
        self._workers["stop"] = self._stop.ctypes.data
        self._workers["weights"] = 0 if self._weights is None else self._weights.ctypes.data
        self._workers["children"] = [lists.ctypes.data for lists in self._children]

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
        return int(self._workers["nodes"].sum())

    def solve(self, board: Board, value: int | None = None) -> Solution:
        """The value and a best move. Knowing the `value` already halves the work."""
        if board.outcome:
            return Solution(board.outcome.margin * (1 - 2 * board.to_play), None)
        (first, guess), *others = self._guesses(board).items()
        if value is not None:
            *tested, last = first, *(action for action, _ in others)
            best = (action for action in tested if self._bound(board, action, value) >= value)
            return Solution(value, next(best, last))
        solution = Solution(self._exact(board, first, guess), first)
        for action, _ in others:
            bound = self._bound(board, action, solution.value + 2)
            if bound > solution.value:
                solution = Solution(self._exact(board, action, bound, lower=bound), action)
        return solution

    def move_values(self, board: Board) -> dict[int, int]:
        """The exact value of each legal action for its mover."""
        guesses = self._guesses(board)
        values = {action: self._exact(board, action, guess) for action, guess in guesses.items()}
        return {action: values[twin] for action, twin in _first_twins(board).items()}

    def best_line(self, board: Board, solution: Solution) -> list[int]:
        """The actions of a perfect game from a solved position to the end."""
        line = []
        while solution.action is not None:
            line.append(solution.action)
            mover, board = board.to_play, board.play(solution.action)
            solution = self.solve(board, solution.value * (1 if board.to_play == mover else -1))
        return line

    def _guesses(self, board: Board) -> dict[int, int]:
        """Estimated values, best first, of the actions that differ by more than a symmetry."""
        actions = sorted(set(_first_twins(board).values()))
        if self._weights is None:
            return dict.fromkeys(sorted(actions, key=lambda a: len(board.play(a).legal_moves)), 0)
        (own,), (other,) = arrays.to_bitboards(board.to_array()[None])
        depth, address = int(np.clip(empties(board) // 2 - 4, 1, 10)), self._weights.ctypes.data
        values = {a: move_value(address, own, other, a, depth, -INFINITY) for a in actions}
        ranked = sorted(actions, key=lambda action: -values[action])
        return {action: 2 * round(values[action] / (2 * patterns.UNIT)) for action in ranked}

    def _exact(self, board: Board, action: int, guess: int, lower: int | None = None) -> int:
        """Close in on an action's value from a guess (Plaat's MTD(f)). All values are even."""
        upper = board.size**2
        lower = -upper if lower is None else lower
        while lower < upper:
            target = min(max(guess, lower + 2), upper)
            guess = self._bound(board, action, target)
            lower, upper = (guess, upper) if guess >= target else (lower, guess)
        return lower

    def _bound(self, board: Board, action: int, target: int) -> int:
        """`search.prove` of an action's value for its mover."""
        before = arrays.to_bitboards(board.to_array()[None])
        (moved,), (waiting,) = arrays.play(*before, [action], board.size)
        addresses = [self._workers[i:].ctypes.data for i in range(len(self._workers))]
        self._stop[0] = 0
        if empties(board) < _THREADS_FROM:
            return -search.prove(addresses[0], waiting, moved, 1 - target)
        results, finishing = list[int](), threading.Lock()

        def work(address: int) -> None:
            bound = search.prove(address, waiting, moved, 1 - target)
            with finishing:
                if not self._stop[0]:
                    results.append(-bound)
                self._stop[0] = 1

        # This thread only waits, so that it can report and hear Ctrl-C.
        with ThreadPoolExecutor(len(addresses)) as pool:
            try:
                jobs = [pool.submit(work, address) for address in addresses]
                while not wait(jobs, _SECONDS_BETWEEN_REPORTS, FIRST_COMPLETED).done:
                    earlier, self._reported = self._reported, self.nodes
                    self.report(self._reported - earlier)
            finally:
                self._stop[0] = 1
        for job in jobs:
            job.result()
        return results[0]


def _first_twins(board: Board) -> dict[int, int]:
    """For each legal action, the lowest one that a symmetry of the position makes its equal."""
    cells, size = board.to_array(), board.size
    same = [k for k in symmetry.ALL if np.array_equal(symmetry.transform_boards(cells, k), cells)]
    return {a: int(symmetry.destinations(size)[same, a].min()) for a in board.legal_moves}
