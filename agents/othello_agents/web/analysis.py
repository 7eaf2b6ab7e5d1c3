"""The values of a game's positions and moves: quick estimates first, then exact values."""

from collections.abc import Iterable
from typing import Any, TypeVar

from othello_agents.measuring.moves import ReviewedMove, mark_of, number_of
from othello_agents.measuring.review import is_solvable
from othello_agents.search.perfect import book
from othello_agents.search.perfect.oracle import Oracle
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import Solution, empties
from othello_agents.web.agent_entry import SIZES, AgentEntry
from othello_agents.web.tasks import Pool, Task
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.board import Board
from othello_gym.system import machine

DEPTHS = (4, 8)
"""The search depths of the first estimate and of the final one."""
MIN_ESTIMATED_LOSS = 4
"""The estimated loss, in discs, from which a move is marked as a mistake."""

_QUICK_PROOFS = {6: 20, 8: 18}  # by board size, the empty squares that are solved at once
_MAX_SOLVERS = 4
_MAX_CACHED = 50_000

T = TypeVar("T")


class Analyzer:
    """Estimates and solves positions, with a cache that all tabs share."""

    def __init__(self) -> None:
        threads = max(1, machine.cores() - 1)  # one core is left for clicks and agents
        self._oracles = Pool(lambda: Oracle(workers=threads), _MAX_SOLVERS)
        self._searchers = {depth: AgentEntry(f"alphabeta:{depth}", SIZES) for depth in DEPTHS}
        self._proofs: dict[Board, Solution] = {}
        self._values: dict[Board, int] = {}  # exact too, but without a best move
        self._estimates: dict[Board, tuple[int, dict[int, float]]] = {}

    def analyse(self, game: LiveGame, at: int, task: Task) -> None:
        """Evaluate the game and the legal moves after `at` moves, updating `task.result`."""
        boards, here = game.boards, game.boards[at]
        children = {action: here.play(action) for action in here.legal_moves}

        def publish(label: str) -> None:
            turns = zip(boards, game.moves, boards[1:], strict=False)
            task.result = {
                "doing": label,
                "ratings": self._ratings(here, children),
                "worths": [self._value_for_black(board) for board in boards],
                "verdicts": [self._verdict(*turn) for turn in turns],
            }

        def solve(label: str, some: Iterable[Board]) -> None:
            for board in some:
                if board not in self._proofs:
                    publish(label)
                    self.prove(board, task)

        def estimate(depth: int, some: Iterable[Board]) -> None:
            for board in some:
                if not _is_endgame(board) and self._estimates.get(board, (0,))[0] < depth:
                    publish(f"Estimating, depth {depth}…")
                    self._estimate(board, depth, task)

        # The quickest work comes first, and the current position before the graph. A game is
        # solved backwards, because later positions speed up the earlier ones.
        line, (shallow, deep) = boards[::-1], DEPTHS
        estimate(shallow, [here])
        if is_solvable(here):
            solve("Solving…", filter(_is_quick, children.values()))
        solve("Solving…", filter(_is_quick, line))
        estimate(shallow, line)
        estimate(deep, [here, *line])
        if is_solvable(here):
            likeliest = (children[action] for action in self._estimates.get(here, (0, children))[1])
            solve("Solving this position…", [*likeliest, here])
        for board in filter(is_solvable, line):
            solve(f"Solving move {number_of(board)}…", [board])
        publish("")

    def prove(self, board: Board, task: Task) -> Solution:
        """Solve a position, or return its cached solution."""
        if (solution := self._proofs.get(board)) is None:
            with self._oracles.borrow(task) as oracle:
                oracle.report = task.check
                solution = oracle.solve(board)
            _store(self._proofs, board, solution)
        return solution

    def store_graded(self, move: ReviewedMove) -> None:
        """Cache the exact values of a graded move, so that they need no solving."""
        board = move.board
        _store(self._proofs, board, Solution(move.best_value, move.best_action))
        for action, value in ((move.action, move.value), (move.best_action, move.best_value)):
            after = board.play(action)
            _store(self._values, after, int(_value_for(board.to_play, after, value)))

    def _value(self, board: Board) -> int | None:
        proof = self._proofs.get(board)
        return proof.value if proof else self._values.get(board)

    def _estimate(self, board: Board, depth: int, task: Task) -> None:
        with self._searchers[depth].borrow(task) as player:
            values = LiveGame(board).hint(player).values
        if depth > self._estimates.get(board, (0,))[0]:
            _store(self._estimates, board, (depth, values))

    def _ratings(self, board: Board, children: dict[int, Board]) -> dict[str, Any]:
        """The value of each legal move for the player to move, by square name."""
        estimates = self._estimates.get(board, (0, {}))[1]
        ratings = {action: _rated(value, proven=False) for action, value in estimates.items()}
        for action, after in children.items():
            if (value := self._value(after)) is not None:
                ratings[action] = _rated(_value_for(board.to_play, after, value), proven=True)
        return {board.square(action): rating for action, rating in ratings.items()}

    def _value_for_black(self, board: Board) -> dict[str, Any] | None:
        """Black's final lead in discs, if it has been solved or estimated."""
        if (value := self._value(board)) is not None:
            return _rated(_value_for(0, board, value), proven=True)
        if estimate := self._estimates.get(board):
            return _rated(_value_for(0, board, max(estimate[1].values())), proven=False)
        return None

    def _verdict(self, board: Board, action: int, after: Board) -> dict[str, Any] | None:
        """How many discs a move lost, and which move was best."""
        proof, reply = self._proofs.get(board), self._value(after)
        if proof and proof.action is not None and reply is not None:
            value = int(_value_for(board.to_play, after, reply))
            move = ReviewedMove(number_of(board), board, action, value, proof.action, proof.value)
            best, lost, mark, proven = proof.action, move.discs_lost, mark_of(move), True
        elif estimate := self._estimates.get(board):
            best, *_ = values = estimate[1]
            lost, proven = round(values[best]) - round(values[action]), False
            mark = "?" * (lost >= MIN_ESTIMATED_LOSS)
        else:
            return None
        return {"lost": lost, "mark": mark, "best": board.square(best), "proven": proven}


def _rated(value: float, *, proven: bool) -> dict[str, Any]:
    return {"value": round(value, 1), "proven": proven}


def _value_for(color: int, board: Board, value: float) -> float:
    """Convert a value for the player to move into the value for `color`."""
    return value if board.to_play == color else -value


def _is_endgame(board: Board) -> bool:
    return empties(board) <= _QUICK_PROOFS[board.size] or not board.legal_moves


def _is_quick(board: Board) -> bool:
    if _is_endgame(board):
        return True
    return board.size == 6 and solved_cache.canonical(board)[0].to_text() in book.shipped_book()


def _store(cache: dict[Board, T], board: Board, entry: T) -> None:
    if len(cache) >= _MAX_CACHED:
        cache.clear()
    cache[board] = entry
