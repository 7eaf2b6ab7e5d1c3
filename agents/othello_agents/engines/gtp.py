"""The `gtp` agent: a program that speaks the Go Text Protocol, as Othello engines use it."""

import re
from collections import deque

import numpy as np

from othello_agents.engines.agent import TIMEOUT, EngineAgent, legal_action
from othello_agents.engines.program import Program
from othello_agents.engines.tracing import trace
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import PositionError
from othello_gym.board import Board
from othello_gym.errors import AgentError
from othello_gym.system.storage import PathLike

COLORS = ("black", "white")

_MAX_RECENT = 2048  # positions from which the next one may have come, in a vector environment
_REPLY = re.compile(r"=[^=]*|\?(?!\?).*")  # a line with more such signs is part of a banner


class GTPAgent(EngineAgent):
    """An engine that speaks GTP, such as GRhino, Edax or Egaroucid.

    We send only what all of these understand: lower-case colours, and no command numbers, passes
    or time commands.

    Args:
        command: The command line that starts the engine. Quote as in a shell; no shell is used.
        label: Its name in tables and data sets.
        folder: Its working directory.
        timeout: The seconds that any one answer may take.
    """

    protocol = "gtp"

    def __init__(
        self,
        command: str = "",
        *,
        label: str | None = None,
        folder: PathLike | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        super().__init__(command, label, folder, timeout)
        self._recent = deque[tuple[Board, tuple[int, ...]]](maxlen=_MAX_RECENT)

    def _to_board(self, cells: np.ndarray) -> Board:
        """GTP cannot set up a position, so the moves that lead to it must be known or found."""
        board, start = super()._to_board(cells), Board(size=len(cells))
        if self._game and self._game.board is board and self._game.start == start:
            return board
        moves = trace(board, [*reversed(self._recent.copy()), (start, ())])
        if moves is None:
            raise PositionError(
                f"{self.name} failed on {board!r}: GTP cannot set up a position, and no moves are"
                " known that lead to this one; start from moves, or use nboard:"
            )
        self._game = LiveGame(start, moves)
        return self._game.board

    def _ask(self, program: Program, board: Board) -> int:
        assert self._game is not None
        game, setup = self._game, (board.size, *self._game.moves)
        if program.state[:1] != setup[:1]:
            _command(program, f"boardsize {board.size}")
        if not program.state or program.state != setup[: len(program.state)]:
            _command(program, "clear_board")
            program.state = setup[:1]
        sent = len(program.state) - 1
        for before, move in zip(game.boards[sent:], game.moves[sent:], strict=False):
            _command(program, f"play {COLORS[before.to_play]} {before.square(move)}")
        action = legal_action(board, _command(program, f"genmove {COLORS[board.to_play]}"))
        program.state = (*setup, action)
        self._recent.append((board, game.moves))
        return action


def _command(program: Program, command: str) -> str:
    """Send a command and return the first line of its reply. A banner before it is skipped."""
    program.send(command)
    while not _REPLY.fullmatch(reply := program.receive()):
        pass
    while program.receive():
        pass
    if reply.startswith("?"):
        raise AgentError(f"it refused {command!r}")
    return reply[1:].strip()
