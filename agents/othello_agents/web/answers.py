"""The page's questions, and their answers. The page holds the game, and sends it each time."""

from collections.abc import Callable
from typing import Any

from othello_agents.measuring.moves import ReviewedMove, number_of
from othello_agents.search.solver.solver import empties
from othello_agents.web.analysis import Analyst
from othello_agents.web.contestants import PERFECT, SIZES
from othello_agents.web.errands import Errand, Errands, Work
from othello_agents.web.shelf import Shelf
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.board import Board
from othello_gym.data.games import UNKNOWN
from othello_gym.data.loading import parse_records
from othello_gym.errors import OthelloError, check_choice, check_int

WORST_SHOWN = 50
MAX_PASTED = 20_000  # characters

_MAX_NAME = 200

Json = dict[str, Any]


class Answers:
    """`routes` has a function from JSON to JSON for each question. Bad input raises."""

    def __init__(self, shelf: Shelf) -> None:
        self.errands, self._shelf, self._analyst = Errands(), shelf, Analyst()
        slow = {
            "move": self._move,
            "opinion": self._opinion,
            "analysis": self._analysis,
            "worst": self._worst,
        }
        self.routes: dict[str, Callable[[Json], Json]] = {
            "ping": lambda question: {},
            "setup": lambda question: shelf.describe(),
            "positions": _positions,
            "read": _read,
            "games": self._games,
            "stop": self._stop,
            **{kind: self._as_errand(kind, plan) for kind, plan in slow.items()},
        }

    def close(self) -> None:
        self.errands.close()
        self._shelf.close()

    def _as_errand(self, kind: str, plan: Callable[[Json], Work]) -> Callable[[Json], Json]:
        return lambda q: self.errands.follow(_text(q, "tab"), kind, _number(q, "ticket"), plan(q))

    def _stop(self, question: Json) -> Json:
        tab, kind = _text(question, "tab"), _text(question, "kind")
        self.errands.stop(tab, kind, _number(question, "ticket"))
        return {}

    def _games(self, question: Json) -> Json:
        return self._shelf.data(question.get("data")).page(
            _text(question, "player"), _text(question, "result"), _number(question, "first")
        )

    def _move(self, question: Json) -> Work:
        game = _game(question)
        agent = self._shelf.agent(question.get("agent"), game.board.size)

        def work(errand: Errand) -> None:
            # The analyst's proofs are the perfect player's moves, and can be stopped.
            action = None
            if agent.label == PERFECT:
                action = self._analyst.prove(game.board, errand).action
            if action is None:
                with agent.lend(errand) as player:
                    action = game.ask(player)
            move, position = game.board.square(action), game.board.play(action)
            errand.news = {"move": move, "position": _position(position, game.board)}

        return work

    def _opinion(self, question: Json) -> Work:
        game = _game(question)
        agent, square = self._shelf.agent(question.get("agent"), game.board.size), game.board.square

        def work(errand: Errand) -> None:
            with agent.lend(errand) as player:
                action, values, unit = game.hint(player)
            values_by_square = {square(each): value for each, value in values.items()}
            errand.news = {"choice": square(action), "values": values_by_square, "unit": unit}

        return work

    def _analysis(self, question: Json) -> Work:
        game = _game(question)
        at = check_int("at", question.get("at"), 0, len(game.moves))
        return lambda errand: self._analyst.analyse(game, at, errand)

    def _worst(self, question: Json) -> Work:
        size = check_choice("board size", question.get("size"), SIZES)
        agent = self._shelf.agent(question.get("agent"), size)

        def work(errand: Errand) -> None:
            grade = agent.grade(size, errand)
            worst = grade.worst(WORST_SHOWN)
            for move in worst:
                self._analyst.take_as_proven(move)
            errand.news = {"marks": grade.overall._asdict(), "positions": [*map(_mistake, worst)]}

        return work


def _positions(question: Json) -> Json:
    boards = _game(question).boards
    return {"positions": list(map(_position, boards, [None, *boards]))}


def _read(question: Json) -> Json:
    text = _text(question, "text", MAX_PASTED)
    if not text.strip():
        raise OthelloError("there is nothing to load; paste moves, a position or a game record")
    first, *others = parse_records(text, size=8)  # "f5 d6" could also be 6x6, written on b2 to g7
    if others:
        raise OthelloError(
            f"this holds {1 + len(others):,} games; paste one, or give their file to othello board"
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


def _game(question: Json) -> LiveGame:
    """`start` is a position or else a board size, and `moves` are squares' names."""
    start, moves = question.get("start"), question.get("moves")
    if isinstance(start, str):
        board = Board(_text(question, "start"))
    else:
        board = Board(size=check_choice("board size", start, SIZES))
    check_choice("board size", board.size, SIZES)
    if not isinstance(moves, list):
        raise OthelloError("moves must be a list of squares")
    return LiveGame(board, moves)


def _text(question: Json, name: str, most: int = _MAX_NAME) -> str:
    text = question.get(name)
    if not isinstance(text, str):
        raise OthelloError(f"{name} must be text")
    if len(text) > most:
        raise OthelloError(f"the {name} is longer than the limit of {most:,} characters")
    return text


def _number(question: Json, name: str) -> int:
    return check_int(name, question.get(name), 0, 2**53)
