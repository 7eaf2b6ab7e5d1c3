"""The Gymnasium vector environment: all boards in one compiled call."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from othello_gym.agent_api.interface import AgentLike
from othello_gym.envs.core import EnvCore, Observed
from othello_gym.envs.single import RENDER_FPS, spaces_of
from othello_gym.envs.starts import StartLike
from othello_gym.errors import OthelloError, check_choice, check_int
from othello_gym.game import drawing
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike

MAX_BOARDS = 2**20

_RENDER_MODES = ["ansi", "rgb_array"]
_RETURNED = ("reward", "terminated", "truncated")
_REPORTED = ("to_play", "discs", "winner", "illegal")


class OthelloVectorEnv(VectorEnv[np.ndarray, np.ndarray, np.ndarray]):
    """A batch of games that takes the options of `OthelloEnv`. Create it with `gym.make_vec`.

    With `reset(seed=s)`, board `i` plays as a single environment does with the seed `s + i`,
    provided that the opponent is compiled or deterministic.

    Args:
        num_envs: the number of boards.
        autoreset_mode: a member of the enum `AutoresetMode`, or its value such as "SameStep".
        max_episode_steps: truncate an episode after so many steps; None or -1 for no limit.
    """

    metadata = {  # noqa: RUF012
        "render_modes": _RENDER_MODES,
        "render_fps": RENDER_FPS,
        "autoreset_mode": AutoresetMode.NEXT_STEP,
    }

    def __init__(
        self,
        num_envs: int = 1,
        *,
        size: int = 6,
        opponent: AgentLike | None = "random",
        color: str | None = None,
        reward: RewardLike = "shaped",
        gamma: float = DEFAULT_GAMMA,
        illegal: str = "forfeit",
        illegal_reward: float | None = None,
        starts: Iterable[StartLike] | None = None,
        dtype: Any = "int8",
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
    ) -> None:
        self.num_envs = check_int("num_envs", num_envs, 1, MAX_BOARDS)
        self.render_mode = check_choice("render_mode", render_mode, [*_RENDER_MODES, None])
        name, names = (
            getattr(autoreset_mode, "value", autoreset_mode),
            [m.value for m in AutoresetMode],
        )
        self.autoreset_mode = AutoresetMode(check_choice("autoreset_mode", name, names))
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        unlimited = max_episode_steps in (None, -1)
        self._core = EnvCore(
            self.num_envs,
            size=size,
            opponent=opponent,
            color=color,
            reward=reward,
            gamma=gamma,
            illegal=illegal,
            illegal_reward=illegal_reward,
            starts=starts,
            dtype=dtype,
            autoreset=self.autoreset_mode is AutoresetMode.NEXT_STEP,
            max_steps=0
            if unlimited
            else check_int("max_episode_steps", max_episode_steps, 1, 2**62),
        )
        self.terms = self._core.terms
        self.single_observation_space, self.single_action_space = spaces_of(
            self._core.size, self._core.dtype
        )
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's random generator. Setting it also seeds the games' own generators."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._core.seed_from(generator)

    def action_masks(self) -> np.ndarray:
        """The legal moves, bool `(num_envs, size * size)`."""
        return self._core.masks()

    def set_opponent(self, opponent: AgentLike) -> None:
        """Replace the opponent, starting with its next move."""
        self._core.set_opponent(opponent)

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
        observed = self._core.reset(seeds, options, chosen)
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
        self._core.actions[:] = actions
        observed = self._core.step()
        reward, terminated, truncated = (self._core.reports[name].copy() for name in _RETURNED)
        infos = self._infos(observed)
        if (
            self.autoreset_mode is AutoresetMode.SAME_STEP
            and (ended := terminated | truncated).any()
        ):
            final_obs = np.full(self.num_envs, None, object)
            for index in np.flatnonzero(ended):
                final_obs[index] = observed[0][index]
            final = {"final_obs": final_obs, "final_info": self._infos(observed, ended)}
            observed = self._core.reset(None, None, ended)
            infos = self._infos(observed) | final | {f"_{name}": ended.copy() for name in final}
        return observed[0], reward, terminated, truncated, infos

    def _infos(self, observed: Observed, valid: np.ndarray | None = None) -> dict[str, Any]:
        infos = {name: self._core.reports[name].copy() for name in _REPORTED}
        infos["action_mask"] = observed[1]
        valid = np.ones(self.num_envs, np.bool_) if valid is None else valid
        return infos | {f"_{name}": valid.copy() for name in infos}

    def render(self) -> tuple[Any, ...] | None:
        """Each board as text or as a picture."""
        if self.render_mode is None:
            return None
        core, boards = self._core, range(self.num_envs)
        return tuple(
            drawing.render(self.render_mode, core.board(i), core.last_move(i)) for i in boards
        )

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_core"):  # older Gymnasium also closes one whose options were refused
            self._core.close()
