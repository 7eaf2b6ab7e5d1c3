"""What a position's moves and a game's positions are worth: estimates first, then proofs."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from othello_agents.measuring.moves import ReviewedMove, number_of
from othello_agents.search.perfect import book
from othello_agents.search.perfect.oracle import Oracle
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import MAX_EMPTIES_ON_8X8, Solution, empties
from othello_agents.web.contestants import SIZES, Contestant
from othello_agents.web.errands import Errand, Pool
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.board import Board
from othello_gym.system import machine

DEPTHS = (4, 8)
"""Of the first estimates, and of those that stay."""
MIN_ESTIMATED_LOSS = 4
"""In discs. An estimate that differs by less is no sign of a mistake."""

_QUICK_PROOFS = {6: 20, 8: 18}  # empty squares; from here on the deep search would solve them too
_MAX_SOLVERS = 4
_MAX_REMEMBERED = 50_000

T = TypeVar("T")
_Step = tuple[str, Callable[[Errand], object]]  # what the page says meanwhile, and the work


class Analyst:
    """Finds values, and remembers them for all tabs."""

    def __init__(self) -> None:
        threads = max(1, machine.cores() - 1)  # one core is left for clicks and agents
        self._oracles = Pool(lambda: Oracle(workers=threads), _MAX_SOLVERS)
        self._searchers = {depth: Contestant(f"alphabeta:{depth}", SIZES) for depth in DEPTHS}
        self._proofs: dict[Board, Solution] = {}
        self._values: dict[Board, int] = {}  # exact too, but without a best move
        self._estimates: dict[Board, tuple[int, dict[int, float]]] = {}

    def analyse(self, game: LiveGame, at: int, errand: Errand) -> None:
        """Rate the moves after `at` moves of a game, and the whole game. Each finding is news."""
        boards, here = game.boards, game.boards[at]
        afters = {action: here.play(action) for action in here.legal_moves}

        def tell(doing: str) -> None:
            turns = zip(boards, game.moves, boards[1:], strict=False)
            errand.news = {
                "doing": doing,
                "ratings": self._ratings(here, afters),
                "worths": [self._worth(board) for board in boards],
                "verdicts": [self._verdict(*turn) for turn in turns],
            }

        for doing, step in self._steps(boards, here, afters):
            tell(doing)
            step(errand)
        tell("")

    def prove(self, board: Board, errand: Errand) -> Solution:
        if (solution := self._proofs.get(board)) is None:
            with self._oracles.lend(errand) as oracle:
                oracle.report = errand.check
                solution = oracle.solve(board)
            _remember(self._proofs, board, solution)
        return solution

    def take_as_proven(self, move: ReviewedMove) -> None:
        """Keep what a grade knows, so that the board agrees with it at once."""
        board = move.board
        _remember(self._proofs, board, Solution(move.best_value, move.best_action))
        for action, value in ((move.action, move.value), (move.best_action, move.best_value)):
            after = board.play(action)
            _remember(self._values, after, int(_for(board.to_play, after, value)))

    def _value(self, board: Board) -> int | None:
        proof = self._proofs.get(board)
        return proof.value if proof else self._values.get(board)

    def _estimate(self, board: Board, depth: int, errand: Errand) -> None:
        with self._searchers[depth].lend(errand) as player:
            values = LiveGame(board).hint(player).values
        if depth > self._estimates.get(board, (0,))[0]:
            _remember(self._estimates, board, (depth, values))

    def _steps(
        self, boards: tuple[Board, ...], here: Board, afters: dict[int, Board]
    ) -> Iterator[_Step]:
        """The work still to do: the quickest first, and the board before the graph.

        A game is proven from its end, since later proofs shorten the earlier ones.
        """
        line, (shallow, deep) = boards[::-1], DEPTHS
        yield from self._estimating([here], shallow)
        if _in_reach(here):
            yield from self._proving("Proving…", filter(_is_quick, afters.values()))
        yield from self._proving("Proving…", filter(_is_quick, line))
        yield from self._estimating(line, shallow)
        yield from self._estimating([here, *line], deep)
        if _in_reach(here):
            likeliest = (afters[action] for action in self._estimates.get(here, (0, afters))[1])
            yield from self._proving("Proving these moves…", [*likeliest, here])
        for board in filter(_in_reach, line):
            yield from self._proving(f"Proving move {number_of(board)}…", [board])

    def _proving(self, doing: str, boards: Iterable[Board]) -> Iterator[_Step]:
        for board in boards:
            if board not in self._proofs:
                yield doing, functools.partial(self.prove, board)

    def _estimating(self, boards: Iterable[Board], depth: int) -> Iterator[_Step]:
        for board in boards:
            if not _is_late(board) and self._estimates.get(board, (0,))[0] < depth:
                yield f"Estimating, depth {depth}…", functools.partial(self._estimate, board, depth)

    def _ratings(self, board: Board, afters: dict[int, Board]) -> dict[str, Any]:
        """By square, for the mover."""
        estimates = self._estimates.get(board, (0, {}))[1]
        ratings = {action: _rated(value, proven=False) for action, value in estimates.items()}
        for action, after in afters.items():
            if (value := self._value(after)) is not None:
                ratings[action] = _rated(_for(board.to_play, after, value), proven=True)
        return {board.square(action): rating for action, rating in ratings.items()}

    def _worth(self, board: Board) -> dict[str, Any] | None:
        """For Black."""
        if (value := self._value(board)) is not None:
            return _rated(_for(0, board, value), proven=True)
        if estimate := self._estimates.get(board):
            return _rated(_for(0, board, max(estimate[1].values())), proven=False)
        return None

    def _verdict(self, board: Board, action: int, after: Board) -> dict[str, Any] | None:
        proof, reply = self._proofs.get(board), self._value(after)
        if proof and proof.action is not None and reply is not None:
            value = int(_for(board.to_play, after, reply))
            move = ReviewedMove(number_of(board), board, action, value, proof.action, proof.value)
            mark = "??" if move.blunder else "?" * (move.discs_lost > 0)
            best, lost, proven = proof.action, move.discs_lost, True
        elif estimate := self._estimates.get(board):
            best, *_ = values = estimate[1]
            lost, proven = round(values[best]) - round(values[action]), False
            mark = "?" * (lost >= MIN_ESTIMATED_LOSS)
        else:
            return None
        return {"lost": lost, "mark": mark, "best": board.square(best), "proven": proven}


def _rated(value: float, *, proven: bool) -> dict[str, Any]:
    return {"value": round(value, 1), "proven": proven}


def _for(color: int, board: Board, value: float) -> float:
    """The value that a board has for its mover, as `color` sees it."""
    return value if board.to_play == color else -value


def _in_reach(board: Board) -> bool:
    return board.size < 8 or empties(board) <= MAX_EMPTIES_ON_8X8 or not board.legal_moves


def _is_late(board: Board) -> bool:
    return empties(board) <= _QUICK_PROOFS[board.size] or not board.legal_moves


def _is_quick(board: Board) -> bool:
    if _is_late(board):
        return True
    return board.size == 6 and solved_cache.canonical(board)[0].to_text() in book.shipped_book()


def _remember(memory: dict[Board, T], board: Board, finding: T) -> None:
    if len(memory) >= _MAX_REMEMBERED:
        memory.clear()
    memory[board] = finding
