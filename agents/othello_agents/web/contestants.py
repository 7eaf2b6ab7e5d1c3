"""The agents that the page may pick."""

import contextlib
import secrets
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from othello_agents.measuring.grades import Grade, grade
from othello_agents.web.errands import Errand, Pool
from othello_gym.agent_api.player import Player

SIZES = (6, 8)
PERFECT = "perfect"
SHIPPED = {
    "random": SIZES,
    "greedy": SIZES,
    "mcts:100": SIZES,
    "mcts:1000": SIZES,
    "mcts:10000": SIZES,
    "dqn": SIZES,
    "ntuple": (6,),
    "muzero": (6,),
    "alphazero": (6,),
    "alphabeta:2": SIZES,
    "alphabeta:6": SIZES,
    "alphabeta:10": SIZES,
    PERFECT: (6,),
}

_MAX_FORKS = 4


class Contestant:
    """An agent that is loaded on first use, and that errands take turns with.

    Args:
        build: gives the player; by default the label is its spec.
    """

    def __init__(
        self, label: str, sizes: tuple[int, ...], build: Callable[[], Player] | None = None
    ) -> None:
        self.label, self.sizes = label, sizes
        self._build = build or (lambda: Player(label))
        self._loader = Pool(self._load, 1)  # so that whoever waits for the loading can be stopped
        self._player: Player | None = None
        self._grades: dict[int, Grade] = {}

    @classmethod
    def of(cls, player: Player) -> "Contestant":
        """One that is loaded already, and so knows its sizes."""
        own = getattr(player.agent, "size", None)
        contestant = cls(player.label, (own,) if own in (4, *SIZES) else SIZES, lambda: player)
        contestant._player = player
        return contestant

    @contextlib.contextmanager
    def lend(self, errand: Errand) -> Iterator[Player]:
        with self._loader.lend(errand) as loaded:
            seats = loaded
        with seats.lend(errand) as player:
            yield player

    def grade(self, size: int, errand: Errand) -> Grade:
        """Its grade, with the number of positions asked so far as the errand's news."""
        if size not in self._grades:
            with self.lend(errand) as player:
                examinee = (_BatchExaminee if player.batches else _Examinee)(self, errand)
            self._grades[size] = grade(examinee, size=size, progress=False)
        return self._grades[size]

    def close(self) -> None:
        seated = [player for seats in self._loader.made for player in seats.made]
        for player in filter(None, [*seated, self._player]):
            player.close()

    def _load(self) -> Pool[Player]:
        player = self._player = self._build()
        player.label = self.label
        return Pool(lambda: player.seated(secrets.randbits(32)), _MAX_FORKS if player.forks else 1)


class _Examinee:
    """Borrows the agent for one question at a time, so a grade can stop, and holds up no game."""

    def __init__(self, contestant: Contestant, errand: Errand) -> None:
        self.name = contestant.label
        self._contestant, self._errand = contestant, errand

    def reseed(self, seed: int) -> None:
        with self._contestant.lend(self._errand) as player:
            player.reseed(seed)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        with self._asking(1) as agent:
            return agent.act(observation, mask)

    @contextlib.contextmanager
    def _asking(self, positions: int) -> Iterator[Any]:
        with self._contestant.lend(self._errand) as player:
            yield player.agent
        self._errand.news = {"asked": self._errand.news.get("asked", 0) + positions}


class _BatchExaminee(_Examinee):
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        with self._asking(len(masks)) as agent:
            return agent.act_batch(observations, masks)
