"""Gymnasium wrappers: observation planes, the action mask in the observation, opponent pools."""

from abc import abstractmethod
from collections import deque
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player
from othello_gym.engine.rules import SIZES
from othello_gym.envs.observations import DTYPES, planes
from othello_gym.errors import OthelloError, check_int

__all__ = ["MaskInObservation", "OpponentPool", "Planes", "VectorMaskInObservation", "VectorPlanes"]


class Planes(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Observations as 0/1 planes `(2, size, size)`: the mover's discs, then the other's."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(_check_single(env, "Planes"))
        self.observation_space = _space_of_planes(env.observation_space)

    def observation(self, observation: np.ndarray) -> np.ndarray:
        return planes(observation)


class MaskInObservation(gym.ObservationWrapper, gym.utils.RecordConstructorArgs):
    """Observations as `{"observation": ..., "action_mask": ...}`, with an int8 mask."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(_check_single(env, "MaskInObservation"))
        self.observation_space = _space_with_mask(env.observation_space, env.action_space)

    def observation(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        mask = self.env.get_wrapper_attr("action_masks")()
        return {"observation": observation, "action_mask": mask.astype(np.int8)}


class _VectorObservationWrapper(gym.vector.VectorWrapper):
    """Changes observations in every autoreset mode; Gymnasium's own base refuses "SameStep"."""

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        if not isinstance(env, gym.vector.VectorEnv):
            raise OthelloError(f"{type(self).__name__} takes an environment from gym.make_vec")
        super().__init__(env)
        self.single_observation_space = self._space(env)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)

    @abstractmethod
    def _space(self, env: gym.vector.VectorEnv) -> gym.Space:
        """The new observation space of one environment."""

    @abstractmethod
    def _convert(self, observation: Any, mask: np.ndarray) -> Any:
        """Convert one observation, or a batch of them."""

    def reset(
        self, *, seed: Any = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observations, infos = self.env.reset(seed=seed, options=options)
        return self._convert(observations, self._masks()), infos

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        for index in np.flatnonzero(infos.get("_final_obs", ())):
            mask = infos["final_info"]["action_mask"][index]
            infos["final_obs"][index] = self._convert(infos["final_obs"][index], mask)
        return self._convert(observations, self._masks()), rewards, terminated, truncated, infos

    def _masks(self) -> np.ndarray:
        """Ask the environment, because after a partial reset the infos lack the other games."""
        inner: Any = self.unwrapped
        if hasattr(inner, "action_masks"):
            return inner.action_masks()
        return np.array(inner.call("action_masks"))  # Gymnasium's vectors of single environments


class VectorPlanes(_VectorObservationWrapper):
    """`Planes` for a vector environment."""

    def _space(self, env: gym.vector.VectorEnv) -> gym.Space:
        return _space_of_planes(env.single_observation_space)

    def _convert(self, observation: Any, mask: np.ndarray) -> Any:
        return planes(observation)


class VectorMaskInObservation(_VectorObservationWrapper):
    """`MaskInObservation` for a vector environment."""

    def _space(self, env: gym.vector.VectorEnv) -> gym.Space:
        return _space_with_mask(env.single_observation_space, env.single_action_space)

    def _convert(self, observation: Any, mask: np.ndarray) -> Any:
        return {"observation": observation, "action_mask": mask.astype(np.int8)}


class OpponentPool(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Draws each game's opponent from a pool. For self-play, add snapshots of the learner.

    Args:
        env: a single Othello environment that has an opponent.
        opponents: the initial members, as specs or agents.
        capacity: the largest size of the pool. Adding to a full pool removes its oldest member.
    """

    def __init__(
        self, env: gym.Env, opponents: Iterable[AgentLike] = ("random",), *, capacity: int = 10
    ) -> None:
        members = [opponents] if isinstance(opponents, str) else list(opponents)
        gym.utils.RecordConstructorArgs.__init__(
            self, opponents=members, capacity=capacity, _disable_deepcopy=True
        )
        if isinstance(env, gym.vector.VectorEnv):
            raise OthelloError("OpponentPool takes one environment; call set_opponent on a vector")
        super().__init__(env)
        if not members:
            raise OthelloError("an opponent pool starts with at least one member")
        self._pool = deque(map(Player, members), check_int("capacity", capacity, len(members)))
        self._rng = np.random.default_rng()

    def add_opponent(self, opponent: AgentLike) -> None:
        """Add a member. It should be a frozen copy, not a model that is still training."""
        member = Player(opponent)
        if len(self._pool) == self._pool.maxlen:
            self._pool[0].close()
        self._pool.append(member)

    @property
    def np_random(self) -> np.random.Generator:
        """The environment's generator. Setting it also seeds the draws from the pool."""
        return self.env.np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self.env.np_random = generator
        self._rng = np.random.default_rng(generator.integers(2**63))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.env.get_wrapper_attr("set_opponent")(self._pool[self._rng.integers(len(self._pool))])
        return self.env.reset(seed=seed, options=options)

    def close(self) -> None:
        super().close()
        for member in self._pool:
            member.close()


def _check_single(env: gym.Env, wrapper: str) -> gym.Env:
    if isinstance(env, gym.vector.VectorEnv):
        raise OthelloError(f"{wrapper} takes one environment; for a vector use Vector{wrapper}")
    return env


def _space_of_planes(boards: Any) -> gym.Space:
    if boards not in [gym.spaces.Box(-1, 1, (n, n), t) for n in SIZES for t in DTYPES]:
        raise OthelloError("Planes needs the plain board; apply it before other wrappers")
    return gym.spaces.Box(0, 1, (2, *boards.shape), boards.dtype)


def _space_with_mask(observations: gym.Space, actions: Any) -> gym.Space:
    mask = gym.spaces.Box(0, 1, (int(actions.n),), np.int8)
    return gym.spaces.Dict(observation=observations, action_mask=mask)
