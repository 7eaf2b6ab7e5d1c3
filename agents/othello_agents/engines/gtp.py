"""The `gtp` agent: a program that speaks the Go Text Protocol, as Othello engines use it."""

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


class GTPAgent(EngineAgent):
    """A program that speaks GTP, such as GRhino, Edax or Egaroucid.

    It is sent what all of them understand: lower-case colours, and no numbers, passes or clocks.

    Args:
        command: what starts it, with quotes as in a shell, though no shell runs it.
        label: its name in tables and data sets.
        folder: where it runs.
        timeout: the seconds that any answer may take.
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

    def _in_true_colors(self, cells: np.ndarray) -> Board:
        """GTP cannot set up a position, so the moves that lead to it must be known or found."""
        board, start = super()._in_true_colors(cells), Board(size=len(cells))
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
        if program.told[:1] != setup[:1]:
            _command(program, f"boardsize {board.size}")
        if not program.told or program.told != setup[: len(program.told)]:
            _command(program, "clear_board")
            program.told = setup[:1]
        for before, move in list(zip(game.boards, game.moves, strict=False))[
            len(program.told) - 1 :
        ]:
            _command(program, f"play {COLORS[before.to_play]} {before.square(move)}")
        action = legal_action(board, _command(program, f"genmove {COLORS[board.to_play]}"))
        program.told = (*setup, action)
        self._recent.append((board, game.moves))
        return action


def _command(program: Program, command: str) -> str:
    """The first line of the reply. Lines before it, such as a banner, are passed over."""
    program.send(command)
    while not (reply := program.receive()).startswith(("=", "?")):
        pass
    while program.receive():
        pass
    if reply.startswith("?"):
        raise AgentError(f"it refused {command!r}")
    return reply[1:].strip()
