"""The JSON API. The page holds the game, and sends it with each request."""

from collections.abc import Callable
from functools import partial
from typing import Any

from othello_agents.measuring.moves import ReviewedMove, number_of
from othello_agents.search.solver.solver import empties
from othello_agents.web import tasks
from othello_agents.web.agent_entry import PERFECT, SIZES
from othello_agents.web.analysis import Analyzer
from othello_agents.web.catalog import Catalog
from othello_agents.web.tasks import Task, Tasks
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
        self.tasks, self._catalog, self._analyzer = Tasks(), catalog, Analyzer()
        self.routes: dict[str, Callable[[Json], Json]] = {
            "ping": lambda request: {},
            "setup": lambda request: catalog.describe(),
            "positions": _positions,
            "read": lambda request: _read(request, catalog.size or 8),
            "games": self._games,
            "stop": self._stop,
            "move": partial(self._poll, "move", self._move, tasks.LONG_TIMEOUT),
            "worst": partial(self._poll, "worst", self._worst, tasks.LONG_TIMEOUT),
            "opinion": partial(self._poll, "opinion", self._opinion, tasks.SHORT_TIMEOUT),
            "analysis": partial(self._poll, "analysis", self._analysis, tasks.SHORT_TIMEOUT),
        }

    def close(self) -> None:
        """Cancel all tasks and close the agents."""
        self.tasks.close()
        self._catalog.close()

    def _poll(
        self, kind: str, work: Callable[[Json, Task], None], timeout: float, request: Json
    ) -> Json:
        """An endpoint that runs its work as a task, which the page polls until it is done."""
        tab, ticket = _text(request, "tab"), _number(request, "ticket")
        return self.tasks.poll(tab, kind, ticket, partial(work, request), timeout)

    def _stop(self, request: Json) -> Json:
        tab, kind = _text(request, "tab"), _text(request, "kind")
        self.tasks.stop(tab, kind, _number(request, "ticket"))
        return {}

    def _games(self, request: Json) -> Json:
        return self._catalog.data(request.get("data")).page(
            _text(request, "player"), _text(request, "result"), _number(request, "first")
        )

    def _move(self, request: Json, task: Task) -> None:
        game = _game(request)
        agent, action = self._catalog.agent(request.get("agent"), game.board.size), None
        if agent.label == PERFECT:  # unlike that agent, the analyzer can be cancelled, and caches
            action = self._analyzer.prove(game.board, task).action
        if action is None:
            with agent.borrow(task) as player:
                action = game.ask(player)
        move, position = game.board.square(action), game.board.play(action)
        task.result = {"move": move, "position": _position(position, game.board)}

    def _opinion(self, request: Json, task: Task) -> None:
        game = _game(request)
        with self._catalog.agent(request.get("agent"), game.board.size).borrow(task) as player:
            action, values, unit = game.hint(player)
        by_square = {game.board.square(move): value for move, value in values.items()}
        task.result = {"choice": game.board.square(action), "values": by_square, "unit": unit}

    def _analysis(self, request: Json, task: Task) -> None:
        game = _game(request)
        self._analyzer.analyse(game, check_int("at", request.get("at"), 0, len(game.moves)), task)

    def _worst(self, request: Json, task: Task) -> None:
        size = check_choice("board size", request.get("size"), SIZES)
        grade = self._catalog.agent(request.get("agent"), size).grade(size, task)
        worst = grade.worst(WORST_SHOWN)
        for move in worst:
            self._analyzer.store_graded(move)
        task.result = {"marks": grade.overall._asdict(), "positions": [*map(_mistake, worst)]}


def _positions(request: Json) -> Json:
    boards = _game(request).boards
    return {"positions": list(map(_position, boards, [None, *boards]))}


def _read(request: Json, size: int) -> Json:
    """Pasted text as a game. `size` is that of moves that fit both board sizes."""
    first, *others = parse_records(_text(request, "text", MAX_PASTED), size=size)
    if others:
        raise OthelloError(
            f"the text holds {1 + len(others):,} games; paste one, or run `othello board FILE`"
        )
    check_choice("board size", first.start.size, SIZES)
    return {
        "start": first.start.to_obf(),
        "moves": list(map(first.start.square, first.moves)),
        "names": [name * (name != UNKNOWN) for name in (first.black, first.white)],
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
