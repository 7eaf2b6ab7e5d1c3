"""An agent that the page offers, shared by the tasks of all tabs."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from secrets import randbits
from types import SimpleNamespace
from typing import Any

import numpy as np

from othello_agents.measuring.grades import Grade, grade
from othello_agents.web.tasks import Pool, Task
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.errors import AgentError
from othello_gym.system.log import logger

SIZES = (6, 8)
PERFECT = "perfect"

_MAX_FORKS = 4


class AgentEntry:
    """An agent that is loaded on first use, and that tasks borrow in turn.

    Args:
        label: Its name on the page.
        sizes: The board sizes that it plays.
        build: Creates the player. By default, the label is used as its spec.
    """

    def __init__(
        self, label: str, sizes: tuple[int, ...], build: Callable[[], Player] | None = None
    ) -> None:
        self.label, self.sizes = label, sizes
        self._opened, build = contextlib.ExitStack(), build or (lambda: Player(label))
        self._player = functools.cache(lambda: self._opened.enter_context(build()))
        self._loader = Pool(self._load, 1)  # a task that waits for the loading can be cancelled
        self._grades: dict[int, Grade] = {}

    @classmethod
    def of(cls, player: Player) -> "AgentEntry":
        """Wrap a player that is already loaded, and find out which sizes it plays."""
        entry = cls(player.label, _sizes_of(player), lambda: player)
        entry._player()  # so that it is closed even if it is never used
        return entry

    @contextlib.contextmanager
    def borrow(self, task: Task) -> Iterator[Player]:
        """Wait until the agent, or a fork of it, is free."""
        with exit_as_error(self.label):
            with self._loader.borrow(task) as loaded:
                players = loaded
            with players.borrow(task) as player:
                yield player

    def grade(self, size: int, task: Task) -> Grade:
        """Grade the agent, or return its cached grade. `task.result` counts the positions."""
        if size not in self._grades:
            self._grades[size] = grade(self._proxy(task), size=size, progress=False)
        return self._grades[size]

    def close(self) -> None:
        """Close the agent and its forks."""
        self._opened.close()

    def _proxy(self, task: Task) -> Any:
        """An agent that borrows this one for each call, so a grade can stop and blocks no game."""
        games: list[GameSoFar] = []  # shown with the next call, as another task may come between

        def call(method: str, observations: np.ndarray, masks: np.ndarray) -> Any:
            with self.borrow(task) as player:
                if games:
                    player.show(games.pop())
                answer = getattr(player.agent, method)(observations, masks)
            task.result = {"asked": task.result.get("asked", 0) + len(np.atleast_2d(masks))}
            return answer

        def reseed(seed: int) -> None:
            with self.borrow(task) as player:
                player.reseed(seed)

        proxy = SimpleNamespace(name=self.label, reseed=reseed, act=functools.partial(call, "act"))
        with self.borrow(task) as player:
            if player.batches:
                proxy.act_batch = functools.partial(call, "act_batch")
            if player.sees_games:
                proxy.see_game = lambda start, actions: games.append((start, actions))
        return proxy

    def _load(self) -> Pool[Player]:
        player = self._player()
        player.label, capacity = self.label, _MAX_FORKS if player.forks else 1
        return Pool(lambda: self._opened.enter_context(player.seated(randbits(32))), capacity)


@contextlib.contextmanager
def exit_as_error(label: str) -> Iterator[None]:
    """Report an agent's call of `sys.exit` as its failure, so that it cannot end the server."""
    try:
        yield
    except SystemExit as error:
        raise AgentError(f"{label} called sys.exit({error.code!r})") from error


def _sizes_of(player: Player) -> tuple[int, ...]:
    """The size that an agent states. An engine or a user's agent without one is tried on each."""
    if player.size:
        return (player.size,)
    if not (player.external or player.label.startswith("py:")):
        return SIZES
    logger.info(f"Asking {player.label} for a first move on each board size")
    sizes = []
    for size in SIZES:
        start = Board(size=size)
        with contextlib.suppress(AgentError, SystemExit), player.seated(0) as seated:
            seated.move(start, (start, ()))
            sizes.append(size)
    return tuple(sizes) or SIZES  # a broken agent shows its error on the page when it has to move
