"""`othello play`: a game against an agent in the terminal."""

import secrets

import numpy as np
from rich.console import Console
from rich.text import Text

from othello_gym import notation
from othello_gym.agent_api.player import Player
from othello_gym.board import COLOR_NAMES, COLUMNS, Board, status
from othello_gym.engine.rules import BLACK
from othello_gym.errors import AgentError, IllegalMoveError, OthelloError, one_of, whole
from othello_gym.markdown import printable

_HELP = "Type a square such as {}, or undo, hint or quit."
_STYLES = {1: "#000000", -1: "#ffffff", 0: "#ffe066"}
_FELT, _LAST_MOVE = "#1f8a4c", "#b5651d"


def play(
    spec: str = "mcts:1000",
    /,
    *,
    color: str = "black",
    moves: str = "",
    size: int = 6,
    seed: int | None = None,
) -> None:
    """Play against an agent.

    Args:
        spec: The agent.
        color: Yours: black or white.
        moves: Start after these moves, such as "e4 c5".
        size: 4, 6 or 8.
        seed: For the agent's randomness.
    """
    colors = [name.lower() for name in COLOR_NAMES]
    human = colors.index(one_of("color", color.lower(), colors))
    actions = notation.parse_moves(moves, size)
    player = Player(spec).seated(secrets.randbits(32) if seed is None else whole("seed", seed, 0))
    game = _Game(player, human, size, actions)
    try:
        game.run()
    finally:
        print(f"Transcript: {notation.format_moves(game.actions, size)}")


class _Game:
    def __init__(self, player: Player, human: int, size: int, actions: list[int]) -> None:
        self.player, self.human, self.actions = player, human, actions
        self.boards = notation.replay(actions, size)
        self.console = Console(highlight=False, markup=False, emoji=False)

    def run(self) -> None:
        name, first = printable(self.player.label), Board(size=self.boards[0].size)
        print(f"You play {COLOR_NAMES[self.human]} against {name}.")
        print(_HELP.format(first.square(first.legal_moves[0])))
        while (board := self.boards[-1]).legal_moves:
            if board.to_play != self.human:
                action = self._agents_move(board)
                print(f"{name} plays {board.square(action)}.")
                self._play(action)
                continue
            self._show(board)
            if not self._humans_turn(board):
                return
        self._show(board)

    def _humans_turn(self, board: Board) -> bool:
        """Ask until the position changes; false if the human leaves."""
        while True:
            try:
                word = notation.normalize(input(f"Your move ({self._legal(board)}): ")).strip()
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
        before, after = self.boards[-1], self.boards[-1].play(action)
        self.boards.append(after)
        self.actions.append(action)
        if after.legal_moves and after.to_play == before.to_play:
            print(f"{COLOR_NAMES[1 - before.to_play]} has no move and passes.")

    def _undo(self) -> None:
        turns = [i for i, board in enumerate(self.boards[:-1]) if board.to_play == self.human]
        if not turns:
            raise IllegalMoveError("There is no move of yours to undo.")
        del self.boards[turns[-1] + 1 :], self.actions[turns[-1] :]

    def _hint(self, board: Board) -> str:
        agent, name = self.player.agent, printable(self.player.label)
        if not hasattr(agent, "move_values"):
            return f"{name} would play {board.square(self._agents_move(board))}."
        values = self.player.guard(
            "move_values", lambda: agent.move_values(board.to_array(), board.mask())
        )
        ranked = sorted(board.legal_moves, key=lambda action: -values[action])
        return f"{name} rates: " + ", ".join(f"{board.square(a)} {values[a]:.3g}" for a in ranked)

    def _agents_move(self, board: Board) -> int:
        own, other, color = np.array([[board._own], [board._other], [board.to_play]])
        return int(self.player.choose(own, other, color, board.size)[0])

    def _legal(self, board: Board) -> str:
        return " ".join(map(board.square, board.legal_moves))

    def _show(self, board: Board) -> None:
        if self.console.color_system is None or self.console.no_color:
            print(f"\n{board}")
            return
        text = Text("\n  " + "".join(f" {letter} " for letter in COLUMNS[: board.size]))
        for action, (cell, legal) in enumerate(
            zip(board.to_array(BLACK).flat, board.mask(), strict=True)
        ):
            if action % board.size == 0:
                text.append(f"\n{action // board.size + 1} ")
            ground = _LAST_MOVE if self.actions[-1:] == [action] else _FELT
            mark = "●" if cell else "+" if legal else "·"
            text.append(f" {mark} ", f"{_STYLES[cell] if cell or legal else '#0f4a28'} on {ground}")
        self.console.print(text + f"\n{status(board)}")
