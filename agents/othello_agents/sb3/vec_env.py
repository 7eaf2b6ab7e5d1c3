"""An adapter from Gymnasium's vector interface to Stable-Baselines3's, which differs from it."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from othello_gym.envs.core import Terms
from othello_gym.envs.vector import OthelloVectorEnv
from othello_gym.errors import OthelloError
from othello_gym.wrappers import VectorMaskInObservation, VectorPlanes

_INFO_KEYS = ("action_mask", "to_play", "discs", "winner", "illegal")


class SB3VecEnv(VecEnv):
    """Our vector environment as a Stable-Baselines3 `VecEnv`. All boards step in one call.

    When a game ends, the info describes that game and the observation begins the next one, as
    Stable-Baselines3 expects. All boards share their attributes and methods.

    Args:
        env: from `gym.make_vec("Othello6x6-v0", num_envs)`, in the default autoreset mode. It may
            be wrapped in `VectorPlanes` and `VectorMaskInObservation`.
    """

    def __init__(self, env: gym.vector.VectorEnv) -> None:
        inner = env
        while isinstance(inner, VectorPlanes | VectorMaskInObservation):
            inner = inner.env
        if not isinstance(inner, OthelloVectorEnv) or inner.autoreset_mode.value == "SameStep":
            raise OthelloError(
                "SB3VecEnv takes gym.make_vec('Othello6x6-v0', n) in its default autoreset mode,"
                " with only our wrappers; put Stable-Baselines3's wrappers around the adapter"
            )
        self.env: Any = env  # ours takes a seed for each board, which the base class does not
        self._inner = inner
        self._actions = np.zeros(env.num_envs, np.int64)
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)
        self.metadata = dict(env.metadata)

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise OthelloError("all boards of a vector environment take the same reset options")
        observations, infos = self.env.reset(seed=self._seeds, options=self._options[0])
        self.reset_infos = _split_infos(infos)
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, batch = self.env.step(self._actions)
        infos, dones = _split_infos(batch), terminated | truncated
        if dones.any():
            last = observations
            observations, batch = self.env.reset(options={"reset_mask": dones})
            for index in np.flatnonzero(dones).tolist():
                infos[index]["terminal_observation"] = _row(last, index)
                infos[index]["TimeLimit.truncated"] = not terminated[index]
                self.reset_infos[index] = {key: batch[key][index] for key in _INFO_KEYS}
        return observations, rewards.astype(np.float32), dones, infos

    def action_masks(self) -> np.ndarray:
        """The legal moves, bool `(num_envs, size * size)`."""
        return self._inner.action_masks()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._inner, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(indices)
        setattr(self._inner, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "action_masks":
            return list(self.action_masks()[list(self._get_indices(indices))])
        self._require_all(indices)
        return [getattr(self._inner, method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def get_images(self) -> list[Any]:
        return list(self.env.render() or [None] * self.num_envs)

    def close(self) -> None:
        self.env.close()

    def _require_all(self, indices: Any) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise OthelloError("the boards share their settings; leave out indices")


def terms_of(env: Any) -> Terms:
    """The opponent, reward and illegal-move settings of an environment, through any wrappers."""
    try:
        return env.get_attr("terms", [0])[0] if isinstance(env, VecEnv) else env.unwrapped.terms
    except AttributeError:
        raise OthelloError(f"{env!r} is not an Othello environment from gym.make") from None


def _row(observations: Any, index: int) -> Any:
    if isinstance(observations, dict):
        return {name: column[index] for name, column in observations.items()}
    return observations[index]


def _split_infos(infos: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    columns = [infos[key] if infos[key].ndim > 1 else infos[key].tolist() for key in _INFO_KEYS]
    return [dict(zip(_INFO_KEYS, row, strict=True)) for row in zip(*columns, strict=True)]
