"""`othello play`: a game against an agent in the terminal."""

import secrets
from typing import Annotated

from cyclopts import Parameter
from rich.console import Console
from rich.text import Text

from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import Player
from othello_gym.board import COLOR_NAMES, COLUMNS, Board, status
from othello_gym.display.diagrams import is_diagram
from othello_gym.engine.rules import BLACK
from othello_gym.errors import AgentError, IllegalMoveError, OthelloError, check_choice, check_int
from othello_gym.game import notation
from othello_gym.system.log import printable

_Text = Annotated[str, Parameter(allow_leading_hyphen=True)]  # a position begins with "-"

_HELP = "Type a square such as {}, or undo, hint or quit."
_STYLES = {1: "#000000", -1: "#ffffff", 0: "#ffe066"}
_FELT, _LAST_MOVE = "#1f8a4c", "#b5651d"


def play(
    spec: str = "mcts:1000",
    /,
    *,
    color: str = "black",
    moves: _Text = "",
    position: _Text = "",
    size: int | None = None,
    seed: int | None = None,
) -> None:
    """Play against an agent in the terminal.

    Args:
        spec: The agent to play against.
        color: Your colour: black or white.
        moves: Start after these moves, such as "e4 c5".
        position: Start from this position: the squares and the side to move, as in an OBF line.
        size: The board size: 4, 6 or 8. By default that of the position, the agent or the moves,
            or else 6.
        seed: Seeds the agent's randomness.
    """
    colors = [name.lower() for name in COLOR_NAMES]
    human = colors.index(check_choice("color", color.lower(), colors))
    seed = secrets.randbits(32) if seed is None else check_int("seed", seed, 0)
    if not position and is_diagram(moves):
        position, moves = moves, ""
    with Player(spec) as loaded, loaded.seated(seed) as player:
        if position:
            start = Board(position, size=size)
            game = LiveGame(start, notation.play_from(start, moves))
        else:
            game = LiveGame(*notation.read(moves, player.size if size is None else size))
        try:
            _Session(game, player, human).run()
        finally:
            if position:
                print(f"Position: {game.start.to_obf()}")
            print(f"Transcript: {game.transcript}")


class _Session:
    """A game between the person at the keyboard and an agent."""

    def __init__(self, game: LiveGame, player: Player, human: int) -> None:
        self.game, self.player, self.human = game, player, human
        self.name = printable(player.label)
        self.console = Console(highlight=False, markup=False, emoji=False)

    def run(self) -> None:
        first = Board(size=self.game.start.size)
        print(f"You play {COLOR_NAMES[self.human]} against {self.name}.")
        print(_HELP.format(first.square(first.legal_moves[0])))
        while (board := self.game.board).legal_moves:
            if board.to_play != self.human:
                action = self.game.ask(self.player)
                print(f"{self.name} plays {board.square(action)}.")
                self._play(action)
                continue
            self._show(board)
            if not self._humans_turn(board):
                return
        self._show(board)

    def _humans_turn(self, board: Board) -> bool:
        """Ask until the position changes; false if the human leaves."""
        legal = " ".join(map(board.square, board.legal_moves))
        while True:
            try:
                word = notation.normalize(input(f"Your move ({legal}): ")).strip()
            except (EOFError, KeyboardInterrupt):
                print()
                return False
            if word in ("quit", "q", "exit"):
                return False
            try:
                if word in ("hint", "h"):
                    print(self._hint(board))
                elif word in ("undo", "u"):
                    self._undo()
                    return True
                elif word:
                    self._play(board.action(word))
                    return True
            except (IllegalMoveError, AgentError) as error:
                print(printable(str(error)))
            except OthelloError:
                print(_HELP.format(board.square(board.legal_moves[0])))

    def _play(self, action: int) -> None:
        self.game.play(action)
        if self.game.passed is not None:
            print(f"{COLOR_NAMES[self.game.passed]} has no move and passes.")

    def _undo(self) -> None:
        try:
            self.game.undo(self.human)
        except IllegalMoveError:
            raise IllegalMoveError("There is no move of yours to undo.") from None

    def _hint(self, board: Board) -> str:
        hint = self.game.hint(self.player)
        if not hint.values:
            return f"{self.name} would play {board.square(hint.action)}."
        values = ", ".join(f"{board.square(a)} {value:.3g}" for a, value in hint.values.items())
        return f"{self.name} rates: {values}" + (f" ({printable(hint.unit)})" if hint.unit else "")

    def _show(self, board: Board) -> None:
        console = self.console
        if console.color_system is None or console.no_color or console.options.ascii_only:
            print(f"\n{board}")
            return
        text = Text("\n  " + "".join(f" {letter} " for letter in COLUMNS[: board.size]))
        for action, (cell, legal) in enumerate(
            zip(board.to_array(BLACK).flat, board.mask(), strict=True)
        ):
            if action % board.size == 0:
                text.append(f"\n{action // board.size + 1} ")
            background = _LAST_MOVE if self.game.moves[-1:] == (action,) else _FELT
            mark = "●" if cell else "+" if legal else "·"
            text.append(
                f" {mark} ", f"{_STYLES[cell] if cell or legal else '#0f4a28'} on {background}"
            )
        console.print(text + f"\n{status(board)}")
