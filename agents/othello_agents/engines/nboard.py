"""The `nboard` agent: a program that speaks the protocol of the NBoard interface."""

import re

import numpy as np

from othello_agents.base import RatingAgent, digest
from othello_agents.engines.agent import TIMEOUT, EngineAgent, legal_action
from othello_agents.engines.program import Program
from othello_gym.board import Board
from othello_gym.engine.rules import BLACK
from othello_gym.errors import AgentError, check_int
from othello_gym.system.storage import PathLike

# "=== D6/0.46/0.00" or "=== f6 0.00 0.0": the move, then optionally its value and the time.
# NTest leaves out a value or a time of 0. A line with more = signs is part of a banner.
_ANSWER = re.compile(r"===\s*([^\s/=]+)(?:\s*/?\s*([-+]?\d*\.?\d+))?[^=]*")


class NBoardAgent(EngineAgent, RatingAgent):
    """An engine that speaks NBoard, such as NTest or Edax. It plays 8x8 only.

    Args:
        command: The command line that starts the engine. Quote as in a shell; no shell is used.
        depth: Its search depth.
        label: Its name in tables and data sets.
        folder: Its working directory.
        timeout: The seconds that any one answer may take.
    """

    protocol = "nboard"
    size = 8  # the protocol cannot refuse another size, and programs then play nonsense
    value_unit = "discs"

    def __init__(
        self,
        command: str = "",
        *,
        depth: int = 6,
        label: str | None = None,
        folder: PathLike | None = None,
        timeout: float = TIMEOUT,
    ) -> None:
        super().__init__(command, label, folder, timeout)
        self.depth = check_int("depth", depth, 1, 60)
        self.name = label or f"{self.name},depth={self.depth}"
        self._gives_values = False

    def fingerprint(self) -> str:
        return digest(super().fingerprint(), self.depth)

    def _ask(self, program: Program, board: Board) -> int:
        return self._go(program, board)[0]

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Search after each move, because nothing marks the end of the answers to `hint`."""
        values = np.zeros(masks.shape)
        for row, board in zip(values, map(self._to_board, boards), strict=True):
            with self._program(board) as program:
                for action in board.legal_moves:
                    for_black = self._value_for_black(program, board.play(action))
                    row[action] = for_black if board.to_play == BLACK else -for_black
        return values

    def _value_for_black(self, program: Program, board: Board) -> float:
        while len(board.legal_moves) == 1:  # a program may play a forced move without a value
            board = board.play(board.legal_moves[0])
        if board.outcome:
            return board.outcome.margin
        value = self._go(program, board)[1]
        if not self._gives_values:  # tell a value of 0 from an engine that never reports any
            self._go(program, Board(size=8).play("f5"))
        if not self._gives_values:
            raise AgentError("it does not report a value with its move")
        return value if board.to_play == BLACK else -value

    def _go(self, program: Program, board: Board) -> tuple[int, float]:
        if not program.state:
            program.send("nboard 2")
            program.send("set contempt 0")  # or it may count a draw as a loss
        if program.state != (self.depth,):
            program.send(f"set depth {self.depth}")
            program.state = (self.depth,)
        rows, mover = board.to_text().replace("X", "*"), "*O"[board.to_play]
        program.send(f"set game (;GM[Othello]PB[b]PW[w]RE[?]TI[15:00]TY[8]BO[8 {rows} {mover}];)")
        program.send("go")
        while not (answer := _ANSWER.fullmatch(program.receive())):
            pass
        self._gives_values |= answer[2] is not None or "//" in answer[0]
        return legal_action(board, answer[1]), float(answer[2] or 0)
