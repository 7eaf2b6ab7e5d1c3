"""The base class of agents that are external engines."""

import contextlib
import itertools
import os
import re
import shlex
import shutil
import threading
import weakref
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from othello_agents.base import BaseAgent, digest
from othello_agents.engines.pool import EngineConfig, Pool
from othello_agents.engines.program import Program
from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import IllegalAnswerError, PositionError
from othello_gym.board import Board
from othello_gym.errors import AgentError, OthelloError, check_float
from othello_gym.system.storage import PathLike, as_path

TIMEOUT = 60.0

_DEBIAN_GAMES = "/usr/games"  # not on the PATH of root, and so not in most containers
_SECONDS_BETWEEN_BATCHES = 3


class EngineAgent(BaseAgent):
    """Asks an engine for its moves, and checks them. Forks share the running processes."""

    protocol: str
    external = True

    def __init__(
        self, command: str, label: str | None, folder: PathLike | None, timeout: float
    ) -> None:
        super().__init__(None)
        self.name = label or f"{self.protocol}:{command}"
        home = None if folder is None else as_path(folder).absolute()
        if home and not home.is_dir():
            raise AgentError(f"{self.name} cannot start in {folder}, which is not a folder")
        program, *arguments = self._split(command)
        words = (self._find(program, home), *arguments)
        seconds = check_float("timeout", timeout, 0.001)
        self._pool = Pool(EngineConfig(words, str(home) if home else None, seconds))
        self._game: LiveGame | None = None

    @abstractmethod
    def _ask(self, program: Program, board: Board) -> int:
        """Ask the engine for its move, and return it as a legal action."""

    def see_game(self, start: Board, moves: Sequence[int]) -> None:
        """Remember the game that the next position belongs to."""
        game = self._game
        if game and game.start == start and game.moves == tuple(moves[: len(game.moves)]):
            for move in moves[len(game.moves) :]:
                game.play(move)
        else:
            self._game = LiveGame(start, moves)

    def fork(self, seed: int) -> Self:
        """Return an agent for another thread. The seed is not passed to the engine."""
        forked = object.__new__(type(self))
        vars(forked).update(vars(self), _game=None)
        return forked

    def fingerprint(self) -> str:
        """A hash of the command, its folder, and the files that the command names."""
        words, folder, _ = self._pool.config
        named = (Path(folder or "", word) for word in words)
        files = [path.read_bytes() for path in named if os.path.isfile(path)]  # noqa: PTH113
        return digest(self.protocol, words[1:], folder, files)

    def close(self) -> None:
        """End the engine's processes. Asking for another move starts a new one."""
        self._pool.close()

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions = []
        for board in map(self._to_board, boards):
            with self._program(board) as program:
                actions.append(self._ask(program, board))
        return np.array(actions, np.int64)

    def _to_board(self, cells: np.ndarray) -> Board:
        """The `Board` of an observation. Unless `see_game` says otherwise, Black is to play."""
        if self._game and np.array_equal(self._game.board.to_array(), cells):
            return self._game.board
        return Board.from_array(cells)

    @contextlib.contextmanager
    def _program(self, board: Board) -> Iterator[Program]:
        try:
            with self._pool.borrow() as program:
                yield program
        except OthelloError as error:
            kind = IllegalAnswerError if isinstance(error, IllegalAnswerError) else PositionError
            raise kind(f"{self.name} failed on {board!r}: {error}") from None

    def _split(self, command: str) -> list[str]:
        if not isinstance(command, str):
            raise AgentError(f"an engine's command is text, such as 'edax -gtp', not {command!r}")
        if option := re.search(r",\s*(\w+)\s*=[^'\"]*$", command):
            raise AgentError(
                f"{self.protocol} has no option {option[1]!r} (see `othello agents`);"
                " put it in quotes if it is a part of the command"
            )
        try:
            words = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise AgentError(f"the command of {self.name} cannot be read: {error}") from None
        if not words:
            raise AgentError(f"write {self.protocol}:COMMAND, with the command that starts it")
        return words

    def _find(self, program: str, home: Path | None) -> str:
        program = os.path.expanduser(program)  # noqa: PTH111 (Path would drop a leading ./)
        places = [*([home / program] if home else []), program, Path(_DEBIAN_GAMES, program)]
        # Before Python 3.12, `which` adds Windows' suffixes such as .exe only to a bare name.
        suffixes = [*filter(None, os.environ.get("PATHEXT", "").split(";")), ""]
        for place, suffix in itertools.product(places, suffixes):
            if found := shutil.which(f"{place}{suffix}"):
                return str(Path(found).absolute())
        raise AgentError(
            f"{self.name} cannot be started: no program {program!r} was found, or it is not"
            " executable; give its path, in quotes if that has spaces"
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker gets a new copy with each batch, so keep its engine alive between copies."""
        vars(self).update(state)
        weakref.finalize(self, _keep_alive, self._pool).atexit = False


def legal_action(board: Board, answer: str) -> int:
    """Convert an engine's answer to an action; raise an error if it is no legal move."""
    if answer.lower() == "resign":
        raise IllegalAnswerError(
            'it resigned; in a match, illegal="forfeit" (--illegal forfeit) counts that as a loss'
        )
    with contextlib.suppress(OthelloError):
        if (action := board.action(answer)) in board.legal_moves:
            return action
    legal = " ".join(map(board.square, board.legal_moves))
    hint = "" if board.size == 8 else " (most engines play only 8x8)"
    raise IllegalAnswerError(f"it played {answer[:20]!r}, which is illegal{hint}; legal: {legal}")


def _keep_alive(pool: Pool) -> None:
    timer = threading.Timer(_SECONDS_BETWEEN_BATCHES, lambda: pool)
    timer.daemon = True
    with contextlib.suppress(RuntimeError):  # Python is shutting down
        timer.start()
