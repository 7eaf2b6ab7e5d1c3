"""Wrappers that learners need."""

from collections import deque
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player
from othello_gym.envs.observations import planes
from othello_gym.errors import OthelloError, whole

__all__ = ["MaskInObservation", "OpponentPool", "Planes"]


class Planes(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Observations as 0/1 planes `(2, size, size)`: the mover's discs, then the other's."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        if env.observation_space != env.unwrapped.observation_space:
            raise OthelloError("Planes needs the plain board; apply it before other wrappers")
        self.observation_space = gym.spaces.Box(
            0, 1, (2, *(env.observation_space.shape or ())), np.int8
        )

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return planes(observation)


class MaskInObservation(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Observations as `{"observation": ..., "action_mask": ...}`, with an int8 mask."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        mask = gym.spaces.Box(0, 1, env.get_wrapper_attr("action_masks")().shape, np.int8)
        self.observation_space = gym.spaces.Dict(
            observation=env.observation_space, action_mask=mask
        )

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        mask = self.env.get_wrapper_attr("action_masks")()
        return {"observation": observation, "action_mask": mask.astype(np.int8)}


class OpponentPool(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Draws each game's opponent from a pool. For self-play, add snapshots of the learner.

    Args:
        opponents: the first members, as specs or agents.
        capacity: past this many, the oldest member leaves.
    """

    def __init__(
        self, env: gym.Env, opponents: Iterable[AgentLike] = ("random",), *, capacity: int = 10
    ) -> None:
        members = [opponents] if isinstance(opponents, str) else list(opponents)
        gym.utils.RecordConstructorArgs.__init__(
            self, opponents=members, capacity=capacity, _disable_deepcopy=True
        )
        super().__init__(env)
        if not members:
            raise OthelloError("an opponent pool starts with at least one member")
        self._pool = deque(map(Player, members), whole("capacity", capacity, len(members)))
        self._rng = np.random.default_rng()

    def add_opponent(self, opponent: AgentLike) -> None:
        """Add a member. It should be a frozen copy, not the model that goes on learning."""
        self._pool.append(Player(opponent))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.env.get_wrapper_attr("set_opponent")(self._pool[self._rng.integers(len(self._pool))])
        return self.env.reset(seed=seed, options=options)
