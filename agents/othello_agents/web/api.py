"""The JSON API. The page holds the game, and sends it with each request."""

from collections.abc import Callable
from typing import Any

from othello_agents.measuring.moves import ReviewedMove, number_of
from othello_agents.search.solver.solver import empties
from othello_agents.web import jobs
from othello_agents.web.agent_entry import PERFECT, SIZES
from othello_agents.web.analysis import Analyzer
from othello_agents.web.catalog import Catalog
from othello_agents.web.jobs import Job, Jobs, Work
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.board import Board
from othello_gym.data.games import UNKNOWN
from othello_gym.data.loading import parse_records
from othello_gym.errors import OthelloError, check_choice, check_int

WORST_SHOWN = 50
MAX_PASTED = 20_000  # characters

_MAX_NAME = 200

Json = dict[str, Any]


class Api:
    """The server's endpoints.

    Attributes:
        routes: For each endpoint, a function from the request to the response. Bad input raises
            `OthelloError`.
    """

    def __init__(self, catalog: Catalog) -> None:
        self.jobs, self._catalog, self._analyzer = Jobs(), catalog, Analyzer()
        self.routes: dict[str, Callable[[Json], Json]] = {
            "ping": lambda request: {},
            "setup": lambda request: catalog.describe(),
            "positions": _positions,
            "read": self._read,
            "games": self._games,
            "stop": self._stop,
            "move": self._polled("move", self._move, jobs.LONG_TIMEOUT),
            "worst": self._polled("worst", self._worst, jobs.LONG_TIMEOUT),
            "opinion": self._polled("opinion", self._opinion, jobs.SHORT_TIMEOUT),
            "analysis": self._polled("analysis", self._analysis, jobs.SHORT_TIMEOUT),
        }

    def close(self) -> None:
        """Cancel all jobs and close the agents."""
        self.jobs.close()
        self._catalog.close()

    def _polled(
        self, kind: str, prepare: Callable[[Json], Work], timeout: float
    ) -> Callable[[Json], Json]:
        """An endpoint that runs its work as a job, which the page polls until it is done."""
        return lambda request: self.jobs.poll(
            _text(request, "tab"), kind, _number(request, "ticket"), prepare(request), timeout
        )

    def _read(self, request: Json) -> Json:
        # Without --size, "f5 d6" is 8x8, although it could be 6x6 written on squares b2 to g7.
        return _parse(_text(request, "text", MAX_PASTED), self._catalog.size or 8)

    def _stop(self, request: Json) -> Json:
        tab, kind = _text(request, "tab"), _text(request, "kind")
        self.jobs.stop(tab, kind, _number(request, "ticket"))
        return {}

    def _games(self, request: Json) -> Json:
        return self._catalog.data(request.get("data")).page(
            _text(request, "player"), _text(request, "result"), _number(request, "first")
        )

    def _move(self, request: Json) -> Work:
        game = _game(request)
        agent = self._catalog.agent(request.get("agent"), game.board.size)

        def work(job: Job) -> None:
            # Unlike the perfect agent, the analyzer can be cancelled, and it caches its proofs.
            action = None
            if agent.label == PERFECT:
                action = self._analyzer.prove(game.board, job).action
            if action is None:
                with agent.borrow(job) as player:
                    action = game.ask(player)
            move, position = game.board.square(action), game.board.play(action)
            job.result = {"move": move, "position": _position(position, game.board)}

        return work

    def _opinion(self, request: Json) -> Work:
        game = _game(request)
        agent, square = (
            self._catalog.agent(request.get("agent"), game.board.size),
            game.board.square,
        )

        def work(job: Job) -> None:
            with agent.borrow(job) as player:
                action, values, unit = game.hint(player)
            values_by_square = {square(move): value for move, value in values.items()}
            job.result = {"choice": square(action), "values": values_by_square, "unit": unit}

        return work

    def _analysis(self, request: Json) -> Work:
        game = _game(request)
        at = check_int("at", request.get("at"), 0, len(game.moves))
        return lambda job: self._analyzer.analyse(game, at, job)

    def _worst(self, request: Json) -> Work:
        size = check_choice("board size", request.get("size"), SIZES)
        agent = self._catalog.agent(request.get("agent"), size)

        def work(job: Job) -> None:
            grade = agent.grade(size, job)
            worst = grade.worst(WORST_SHOWN)
            for move in worst:
                self._analyzer.store_graded(move)
            job.result = {"marks": grade.overall._asdict(), "positions": [*map(_mistake, worst)]}

        return work


def _positions(request: Json) -> Json:
    boards = _game(request).boards
    return {"positions": list(map(_position, boards, [None, *boards]))}


def _parse(text: str, size: int) -> Json:
    if not text.strip():
        raise OthelloError("there is nothing to load; paste moves, a position or a game record")
    first, *others = parse_records(text, size=size)
    if others:
        raise OthelloError(
            f"the text holds {1 + len(others):,} games; paste one, or run `othello board FILE`"
        )
    check_choice("board size", first.start.size, SIZES)
    return {
        "start": first.start.to_obf(),
        "moves": list(map(first.start.square, first.moves)),
        "names": [name[:_MAX_NAME] * (name != UNKNOWN) for name in (first.black, first.white)],
    }


def _position(board: Board, before: Board | None) -> Json:
    outcome = board.outcome
    return {
        "text": board.to_obf(),
        "size": board.size,
        "number": number_of(board) - 1,
        "is_start": board == Board(size=board.size),
        "to_play": board.to_play,
        "legal": list(map(board.square, board.legal_moves)),
        "discs": board.discs,
        "passed": not outcome and before is not None and before.to_play == board.to_play,
        "outcome": str(outcome) if outcome else None,
        "margin": outcome.margin if outcome else None,
    }


def _mistake(move: ReviewedMove) -> Json:
    return {
        "start": move.board.to_obf(),
        "empties": empties(move.board),
        "played": move.board.square(move.action),
        "value": move.value,
        "best": move.board.square(move.best_action),
        "best_value": move.best_value,
    }


def _game(request: Json) -> LiveGame:
    """A request's game: `start` is a position or a board size, and `moves` are square names."""
    start, moves = request.get("start"), request.get("moves")
    if isinstance(start, str):
        board = Board(_text(request, "start"))
    else:
        board = Board(size=check_choice("board size", start, SIZES))
    check_choice("board size", board.size, SIZES)
    if not isinstance(moves, list):
        raise OthelloError("moves must be a list of squares")
    return LiveGame(board, moves)


def _text(request: Json, name: str, limit: int = _MAX_NAME) -> str:
    text = request.get(name)
    if not isinstance(text, str):
        raise OthelloError(f"{name} must be text")
    if len(text) > limit:
        raise OthelloError(f"the {name} is longer than the limit of {limit:,} characters")
    return text


def _number(request: Json, name: str) -> int:
    return check_int(name, request.get(name), 0, 2**53)
