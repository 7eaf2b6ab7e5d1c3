"""A game in progress, shared by the terminal, the GTP server and the browser."""

from collections.abc import Iterable
from typing import NamedTuple

from othello_gym.agent_api.player import Player
from othello_gym.board import Board
from othello_gym.errors import IllegalMoveError


class Hint(NamedTuple):
    """An agent's choice in a position, and its values of the moves."""

    action: int
    values: dict[int, float]
    """By legal action, best first; empty if the agent gives none."""
    unit: str


class LiveGame:
    """A start position and the moves since. Passes happen automatically and are not listed."""

    def __init__(self, start: Board, moves: Iterable[int | str] = ()) -> None:
        self._boards, self._moves = [start], list[int]()
        for move in moves:
            self.play(move)

    @property
    def start(self) -> Board:
        return self._boards[0]

    @property
    def board(self) -> Board:
        """The current position."""
        return self._boards[-1]

    @property
    def boards(self) -> tuple[Board, ...]:
        """Every position, from the start to the current one."""
        return tuple(self._boards)

    @property
    def moves(self) -> tuple[int, ...]:
        return tuple(self._moves)

    @property
    def transcript(self) -> str:
        return " ".join(map(self.start.square, self._moves))

    @property
    def passed(self) -> int | None:
        """The colour that had to pass after the last move, if one had."""
        if self._moves and self.board.legal_moves:
            mover = self._boards[-2].to_play
            return 1 - mover if self.board.to_play == mover else None
        return None

    def play(self, move: int | str) -> None:
        """Play an action, or a square's name. An illegal one changes nothing."""
        action = self.board.action(move)
        self._boards.append(self.board.play(action))
        self._moves.append(action)

    def undo(self, color: int | None = None) -> None:
        """Take back the last move, or all moves from a colour's last one on."""
        turns = [i for i, board in enumerate(self._boards[:-1]) if color in (None, board.to_play)]
        if not turns:
            raise IllegalMoveError("there is no move to undo")
        del self._boards[turns[-1] + 1 :], self._moves[turns[-1] :]

    def ask(self, player: Player) -> int:
        """The legal action that a player chooses here. It is not played."""
        self._require_a_move()
        return player.move(self.board, (self.start, self.moves))

    def hint(self, player: Player) -> Hint:
        """Return a player's values of the legal moves, or only its choice if it has none."""
        if not player.rates_moves:
            return Hint(self.ask(player), {}, "")
        self._require_a_move()
        values = player.values(self.board, (self.start, self.moves))
        ranked = sorted(self.board.legal_moves, key=lambda action: -values[action])
        return Hint(ranked[0], {a: float(values[a]) for a in ranked}, player.value_unit)

    def _require_a_move(self) -> None:
        if not self.board.legal_moves:
            raise IllegalMoveError("the game is over")
