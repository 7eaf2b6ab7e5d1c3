"""An agent that the page offers, shared by the jobs of all tabs."""

import contextlib
import secrets
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from othello_agents.measuring.grades import Grade, grade
from othello_agents.web.jobs import Job, Pool
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.errors import AgentError
from othello_gym.system.log import logger

SIZES = (6, 8)
PERFECT = "perfect"

_MAX_FORKS = 4


class AgentEntry:
    """An agent that is loaded on first use, and that jobs borrow in turn.

    Args:
        label: Its name on the page.
        sizes: The board sizes that it plays.
        build: Creates the player. By default, the label is used as its spec.
    """

    def __init__(
        self, label: str, sizes: tuple[int, ...], build: Callable[[], Player] | None = None
    ) -> None:
        self.label, self.sizes = label, sizes
        self._build = build or (lambda: Player(label))
        self._loader = Pool(self._load, 1)  # a job that waits for the loading can be cancelled
        self._player: Player | None = None
        self._grades: dict[int, Grade] = {}

    @classmethod
    def of(cls, player: Player) -> "AgentEntry":
        """Wrap a player that is already loaded, and find out which sizes it plays."""
        entry = cls(player.label, _sizes_of(player), lambda: player)
        entry._player = player
        return entry

    @contextlib.contextmanager
    def borrow(self, job: Job) -> Iterator[Player]:
        """Wait until the agent, or a fork of it, is free."""
        with self._loader.borrow(job) as loaded:
            players = loaded
        with players.borrow(job) as player:
            yield player

    def grade(self, size: int, job: Job) -> Grade:
        """Grade the agent, or return its cached grade. `job.result` counts the positions."""
        if size not in self._grades:
            with self.borrow(job) as player:
                proxy = _BatchGradingProxy if player.batches else _GradingProxy
                proxy = _GameGradingProxy if player.sees_games else proxy
            self._grades[size] = grade(proxy(self, job), size=size, progress=False)
        return self._grades[size]

    def close(self) -> None:
        """Close the agent and its forks."""
        forks = [player for pool in self._loader.items for player in pool.items]
        for player in filter(None, [*forks, self._player]):
            player.close()

    def _load(self) -> Pool[Player]:
        player = self._player = self._build()
        player.label = self.label
        return Pool(lambda: player.seated(secrets.randbits(32)), _MAX_FORKS if player.forks else 1)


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
        with contextlib.suppress(AgentError), player.seated(0) as seated:
            seated.move(start, (start, ()))
            sizes.append(size)
    return tuple(sizes) or SIZES  # a broken agent shows its error on the page when it has to move


class _GradingProxy:
    """Borrows the agent for one call at a time, so a grade can be stopped and blocks no game."""

    def __init__(self, entry: AgentEntry, job: Job) -> None:
        self.name = entry.label
        self._entry, self._job = entry, job
        self._game: GameSoFar | None = None

    def reseed(self, seed: int) -> None:
        with self._entry.borrow(self._job) as player:
            player.reseed(seed)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        with self._borrow(1) as agent:
            return agent.act(observation, mask)

    @contextlib.contextmanager
    def _borrow(self, positions: int) -> Iterator[Any]:
        with self._entry.borrow(self._job) as player:
            if self._game:
                player.show(self._game)
            yield player.agent
        self._job.result = {"asked": self._job.result.get("asked", 0) + positions}


class _GameGradingProxy(_GradingProxy):
    def see_game(self, start: Board, actions: Sequence[int]) -> None:
        self._game = start, actions  # shown with the next call, as another job may come between


class _BatchGradingProxy(_GradingProxy):
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        with self._borrow(len(masks)) as agent:
            return agent.act_batch(observations, masks)
