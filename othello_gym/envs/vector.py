"""The Gymnasium vector environment: all boards in one compiled call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from othello_gym.engine import arrays
from othello_gym.envs import stepping
from othello_gym.envs.core import BaseEnv, Observed
from othello_gym.envs.single import RENDER_FPS
from othello_gym.errors import OthelloError, check_choice, check_int

MAX_BOARDS = 2**20

_RETURNED = ("reward", "terminated", "truncated")
_REPORTED = ("to_play", "winner", "illegal")


class OthelloVectorEnv(BaseEnv, VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """A batch of games that takes the options of `OthelloEnv`. Create it with `gym.make_vec`.

    With `reset(seed=s)`, board `i` plays as a single environment does with the seed `s + i`,
    provided that the opponent is compiled or deterministic.

    Args:
        num_envs: the number of boards.
        autoreset_mode: a member of the enum `AutoresetMode`, or its value such as "SameStep".
        max_episode_steps: truncate an episode after so many steps; None or -1 for no limit.
        options: those of `OthelloEnv`.
    """

    metadata = {  # noqa: RUF012
        "render_modes": ["ansi", "rgb_array"],
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **options: Any,
    ) -> None:
        self.num_envs = self._count = check_int("num_envs", num_envs, 1, MAX_BOARDS)
        name = getattr(autoreset_mode, "value", autoreset_mode)
        name = check_choice("autoreset_mode", name, [mode.value for mode in AutoresetMode])
        self.autoreset_mode = AutoresetMode(name)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        super().__init__(**options)
        if self.autoreset_mode is AutoresetMode.NEXT_STEP:
            self._set(after_end=stepping.RESTART)
        if max_episode_steps not in (None, -1):
            self._set(max_steps=check_int("max_episode_steps", max_episode_steps, 1, 2**62))
        self.single_observation_space = self.observation_space
        self.single_action_space = self.action_space
        self.observation_space = batch_space(self.observation_space, self.num_envs)
        self.action_space = batch_space(self.action_space, self.num_envs)

    def action_masks(self) -> np.ndarray:
        """The legal moves, bool `(num_envs, size * size)`."""
        return arrays.to_masks(self._games["moves"], self._size)

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start all games, or with `options={"reset_mask": ...}` the marked ones.

        The options "board" and "moves" give the position in which those games start.
        """
        options = dict(options or {})
        chosen = options.pop("reset_mask", None)
        if chosen is not None:
            chosen = np.asarray(chosen)
            if chosen.shape != (self.num_envs,) or chosen.dtype != np.bool_:
                raise OthelloError(f"reset_mask must be a bool array of {self.num_envs} entries")
        seeds = seed
        if not isinstance(seeds, Sequence | None):
            first = check_int("seed", seeds, 0)
            super().reset(seed=first)
            seeds = range(first, first + self.num_envs)
        if seeds is not None and len(seeds) != self.num_envs:
            raise OthelloError(f"give one seed or {self.num_envs}, not {len(seeds)}")
        observed = self._reset(seeds, options, chosen)
        return observed[0], self._infos(observed, chosen)

    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action on each board. If one action raises an error, none is played."""
        actions = np.asarray(actions)
        if actions.shape != (self.num_envs,) or actions.dtype.kind not in "iu":
            raise OthelloError(
                f"actions must be {self.num_envs} integers, not {actions.dtype} {actions.shape}"
            )
        self._actions[:] = actions
        observed = self._step()
        reward, terminated, truncated = (self._reports[name].copy() for name in _RETURNED)
        infos = self._infos(observed)
        resets_now = self.autoreset_mode is AutoresetMode.SAME_STEP
        if resets_now and (ended := terminated | truncated).any():
            final_obs = np.full(self.num_envs, None, object)
            for index in np.flatnonzero(ended):
                final_obs[index] = observed[0][index]
            final = {"final_obs": final_obs, "final_info": self._infos(observed, ended)}
            observed = self._reset(None, None, ended)
            infos = self._infos(observed) | final | {f"_{name}": ended.copy() for name in final}
        return observed[0], reward, terminated, truncated, infos

    def _infos(self, observed: Observed, valid: np.ndarray | None = None) -> dict[str, Any]:
        infos = {name: self._reports[name].copy() for name in _REPORTED}
        # numpy copies each pair of counts several times faster as one item of 16 bytes.
        infos["discs"] = self._reports["discs"].view("V16").copy().view(np.int64)
        infos["action_mask"] = observed[1]
        valid = np.ones(self.num_envs, np.bool_) if valid is None else valid
        return infos | {f"_{name}": valid.copy() for name in infos}

    def render(self) -> tuple[Any, ...] | None:
        """Each board as text or as a picture."""
        return tuple(map(self._render, range(self.num_envs))) if self.render_mode else None

    def close_extras(self, **kwargs: Any) -> None:
        self._close_opponent()
