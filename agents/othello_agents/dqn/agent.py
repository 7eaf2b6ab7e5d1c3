"""The `dqn` agent."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch

from othello_agents.base import ValueAgent
from othello_agents.dqn.settings import FORMAT, PLAYING_PREFIX, Design
from othello_agents.training import states, weights
from othello_gym import storage
from othello_gym.engine import arrays, symmetry
from othello_gym.storage import PathLike


class DQNAgent(ValueAgent):
    """Plays the legal move with the highest Q, without any search.

    Args:
        path: a folder from `othello train dqn` or `OthelloDQN.save`; by default the shipped one.
        symmetric: average the plain network's Q over the board's 8 orientations, which evens out
            some of its noise. The afterstate network is symmetric by itself.
    """

    def __init__(
        self, path: PathLike | None = None, *, symmetric: bool = True, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        folder = weights.SHIPPED / "dqn" if path is None else Path(path).expanduser()
        about, tensors = weights.load(FORMAT, folder)
        with storage.reading(folder / weights.MANIFEST):
            self._adopt(Design.from_dict(about["design"]), tensors, symmetric)

    @classmethod
    def _of(cls, design: Design, tensors: Mapping[str, Any], symmetric: bool) -> Self:
        agent = cls.__new__(cls)
        ValueAgent.__init__(agent, None)
        agent._adopt(design, tensors, symmetric)
        return agent

    def _adopt(self, design: Design, tensors: Mapping[str, Any], symmetric: bool) -> None:
        self.size, self.name = design.size, f"dqn ({design.network})"
        with torch.random.fork_rng(devices=[]):  # loading must not disturb a seeded training run
            self._network = design.build().requires_grad_(False)
        states.into_module(self._network, tensors, PLAYING_PREFIX)
        averages = symmetric and not self._network.SYMMETRIC
        self._design, self._symmetries = design, symmetry.ALL if averages else (0,)

    def save(self, folder: PathLike, *, command: str | None = None) -> None:
        """Store only what playing needs, in half precision, and the command that made it."""
        tensors = states.halved(states.of_module(self._network, PLAYING_PREFIX))
        weights.save(
            FORMAT, folder, {"command": command, "design": self._design.to_dict()}, tensors
        )

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        images = np.concatenate([symmetry.transform_boards(boards, k) for k in self._symmetries])
        values = self._network.of_positions(*arrays.to_bitboards(images)).numpy()
        actions = symmetry.destinations(boards.shape[1])[list(self._symmetries), None]
        aligned = np.take_along_axis(values.reshape(-1, *masks.shape), actions, axis=2)
        return self._network.scale * aligned.mean(axis=0)
