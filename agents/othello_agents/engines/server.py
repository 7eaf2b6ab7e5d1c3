"""Serve any agent as a GTP engine."""

import inspect
import re
import time
from collections.abc import Callable, Iterable
from typing import TextIO

import othello_gym
from othello_agents.engines.gtp import COLORS
from othello_agents.engines.time_control import TimeControl
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import Player
from othello_gym.board import Board
from othello_gym.engine.rules import BLACK, SIZES
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice
from othello_gym.system.log import printable

_GAME = "Othello"
_LINE = re.compile(r"\s*([0-9]*)\s*(.*)", re.DOTALL)


class Server:
    """Answers GTP commands. A forced pass may be written or left out."""

    def __init__(self, player: Player, size: int | None = None) -> None:
        self._player, self._sizes = player, [player.size] if player.size else SIZES
        self._time, self._unlimited = TimeControl(), False
        self._start(
            max(self._sizes) if size is None else check_choice("board size", size, self._sizes)
        )
        self._commands: dict[str, Callable[..., str | None]] = {
            "protocol_version": lambda: "2",
            "name": lambda: printable(f"othello-gym {player.label}"),
            "version": lambda: othello_gym.__version__,
            "known_command": lambda name: str(name in self._commands).lower(),
            "list_commands": lambda: "\n".join(self._commands),
            "quit": lambda: None,
            "boardsize": self._boardsize,
            "clear_board": lambda: self._start(self._game.start.size),
            "play": self._play,
            "genmove": self._genmove,
            "reg_genmove": self._choose,
            "undo": self._undo,
            "showboard": lambda: f"\n{self._game.board}",
            "final_score": self._final_score,
            "komi": lambda *ignored: None,
            "time_settings": self._time_settings,
            "time_left": self._time_left,
            "list_games": lambda: _GAME,
            "set_game": self._set_game,
            "gogui-rules_game_id": lambda: _GAME,
            "gogui-rules_board": self._rows_from_the_last,
            "gogui-rules_board_size": lambda: str(self._game.start.size),
            "gogui-rules_legal_moves": self._legal_moves,
            "gogui-rules_side_to_move": lambda: COLORS[self._side_to_move()],
            "gogui-rules_final_result": lambda: str(self._game.board.outcome or "Not over yet"),
        }

    def serve(self, lines: Iterable[str], output: TextIO) -> None:
        """Answer each line, until `quit` or the end."""
        for line in lines:
            parts = _LINE.fullmatch(printable(line.partition("#")[0]))
            assert parts is not None
            if not (parts[1] or parts[2]):
                continue
            name, *arguments = parts[2].lower().split() or [""]
            try:
                sign, text = "=", self._answer(name, arguments)
            except OthelloError as error:
                sign, text = "?", printable(str(error))
            print(f"{sign}{parts[1]} {text}\n", file=output, flush=True)
            if name == "quit":
                return

    def _answer(self, name: str, arguments: list[str]) -> str:
        if name not in self._commands:
            raise OthelloError("unknown command")
        try:
            inspect.signature(self._commands[name]).bind(*arguments)
        except TypeError:
            raise OthelloError("syntax error") from None
        return self._commands[name](*arguments) or ""

    def _start(self, size: int) -> None:
        self._game = LiveGame(Board(size=size))
        self._turns: list[bool] = []  # for each one that was written, whether it was a pass
        self._time.reset()
        if self._has_clock:  # a first move compiles and loads; do that before the clock runs
            self._player.agent.set_time_left(0)
            self._game.ask(self._player)

    @property
    def _has_clock(self) -> bool:
        return hasattr(self._player.agent, "set_time_left")

    def _time_settings(self, main_time: str, period: str, period_moves: str) -> None:
        self._time = TimeControl(_number(main_time), _number(period), int(_number(period_moves)))
        self._unlimited = not self._time.left

    def _time_left(self, color: str, seconds: str, moves: str) -> None:
        left = {_color(color): (_number(seconds), int(_number(moves)))}
        if not self._unlimited:  # some controllers send it in games without a limit too
            self._time.left |= left

    def _boardsize(self, size: str) -> None:
        if size not in map(str, self._sizes):
            raise OthelloError("unacceptable size")
        self._start(int(size))

    def _set_game(self, *name: str) -> None:
        if name not in (("othello",), ("reversi",)):
            raise OthelloError("unsupported game")

    def _play(self, color: str, move: str) -> None:
        mover, board = _color(color), self._game.board
        if move in ("pass", "pa"):
            if not self._must_pass(mover):
                raise IllegalMoveError("illegal move")
        elif mover == board.to_play and move in map(board.square, board.legal_moves):
            self._game.play(move)
        else:
            raise IllegalMoveError("illegal move")
        self._turns.append(move in ("pass", "pa"))

    def _choose(self, color: str) -> str:
        if self._must_pass(_color(color)):
            return "pass"
        if _color(color) != self._game.board.to_play:
            raise IllegalMoveError(f"it is {COLORS[self._game.board.to_play]}'s turn")
        if self._has_clock and (left := self._time.left.get(_color(color))):
            self._player.agent.set_time_left(*left)
        return self._game.board.square(self._game.ask(self._player))

    def _genmove(self, color: str) -> str:
        began = time.monotonic()
        move = self._choose(color)
        self._time.charge(_color(color), time.monotonic() - began)
        self._play(color, move)
        return move

    def _undo(self) -> None:
        if not self._turns:
            raise IllegalMoveError("cannot undo")
        if not self._turns.pop():
            self._game.undo()

    def _must_pass(self, color: int) -> bool:
        return color == self._game.passed or not self._game.board.legal_moves

    def _final_score(self) -> str:
        if not (outcome := self._game.board.outcome):
            raise OthelloError("cannot score")
        return (
            f"{'B' if outcome.margin > 0 else 'W'}+{abs(outcome.margin)}" if outcome.margin else "0"
        )

    def _side_to_move(self) -> int:
        """GoGui has the player who must pass do so."""
        passer = self._game.passed
        return self._game.board.to_play if passer is None or self._turns[-1] else passer

    def _legal_moves(self) -> str:
        board = self._game.board
        if self._side_to_move() != board.to_play:
            return "pass"
        return " ".join(map(board.square, board.legal_moves))

    def _rows_from_the_last(self) -> str:
        """GoGui draws row 1 at the bottom."""
        rows = self._game.board.to_array(BLACK)[::-1]
        return "\n".join(" ".join(".XO"[cell] for cell in row) for row in rows)


def _number(word: str) -> float:
    """Some controllers report a negative time once it has run out, which counts as 0."""
    if not re.fullmatch(r"-?[0-9]{1,12}(\.[0-9]*)?", word):
        raise OthelloError("syntax error")
    return max(0.0, float(word))


def _color(word: str) -> int:
    for color, name in enumerate(COLORS):
        if word in (name, name[0]):
            return color
    raise OthelloError("syntax error")
