"""From proofs of single bounds to exact values, best moves and best lines."""

import functools
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search.midgame import SQUARES
from othello_agents.search.solver import exact, search
from othello_agents.search.solver.workspace import Workspace
from othello_agents.search.waiting import run_until_stopped
from othello_gym.board import Board
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError
from othello_gym.play.scheduling import count_workers

MAX_EMPTIES_ON_8X8 = 24

_THREADS_FROM = 15  # empty squares; smaller searches end before a thread has started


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
    if board.size == 8 and empties(board) > MAX_EMPTIES_ON_8X8 and not force and board.legal_moves:
        raise OthelloError(
            f"this 8x8 position has {empties(board)} empty squares, and past"
            f" {MAX_EMPTIES_ON_8X8} each one about triples the time; use force to go on"
        )


class Solver:
    """Solves positions of one size, and remembers what it proved. One thread calls it at a time.

    Args:
        max_empties: of the positions to come; it only sizes the table.
    """

    def __init__(self, size: int, max_empties: int, *, workers: int | None = None) -> None:
        self.report: Callable[[int], None] = lambda nodes: None
        """Called now and then in a long proof, with the positions searched since the last call."""
        self._reported = 0
        self._space = Workspace(size, max_empties, count_workers(workers))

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
        return self._space.nodes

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
        values = np.zeros(SQUARES, np.int32)
        exact.guess_values(self._space.addresses[0], *board.bitboards, values)
        ranked = sorted(set(_first_twins(board).values()), key=lambda a: (-values[a], a))
        return {action: 2 * round(values[action] / (2 * UNIT)) for action in ranked}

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
        addresses, stop = self._space.addresses, self._space.stop
        if empties(board) < _THREADS_FROM:
            return -search.prove(addresses[0], waiting, moved, 1 - target)
        results, finishing = list[int](), threading.Lock()

        def work(address: int) -> None:
            bound = search.prove(address, waiting, moved, 1 - target)
            with finishing:
                if not stop[0]:
                    results.append(-bound)
                stop[0] = 1

        jobs = [functools.partial(work, address) for address in addresses]
        run_until_stopped(jobs, [stop], waking=self._report)
        return results[0]

    def _report(self) -> None:
        earlier, self._reported = self._reported, self.nodes
        self.report(self._reported - earlier)


def _first_twins(board: Board) -> dict[int, int]:
    """For each legal action, the lowest one that a symmetry of the position makes its equal."""
    cells, size = board.to_array(), board.size
    same = [k for k in symmetry.ALL if np.array_equal(symmetry.transform_boards(cells, k), cells)]
    return {a: int(symmetry.destinations(size)[same, a].min()) for a in board.legal_moves}
