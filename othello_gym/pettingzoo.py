"""Othello as a PettingZoo AEC environment."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.board import Board
from othello_gym.envs.observations import planes
from othello_gym.envs.single import RENDER_FPS, RENDER_MODES, OthelloEnv
from othello_gym.envs.starts import RESET_OPTIONS, StartLike
from othello_gym.errors import OthelloError, check_choice

try:
    from pettingzoo import AECEnv
    from pettingzoo.utils import OrderEnforcingWrapper
except ImportError as error:
    raise ImportError("this needs PettingZoo: install the extra [pettingzoo]") from error

__all__ = ["env", "raw_env"]


def env(**options: Any) -> Any:
    """Create a `raw_env` with these options, wrapped in PettingZoo's `OrderEnforcingWrapper`."""
    return OrderEnforcingWrapper(raw_env(**options))


class raw_env(AECEnv):
    """Othello for two agents, "black" and "white". An agent that has to pass is skipped.

    An observation is `{"observation", "action_mask"}`: 0/1 planes `(size, size, 2)` of the
    observer's discs and the other's, and the legal moves (all zero for the waiting agent).

    Args:
        size: the board size: 4, 6 or 8.
        reward: "outcome" or "margin". Both are zero-sum, and given at the end of the game.
        illegal: "forfeit", which gives the offender -1 and the other +1, or "raise".
        starts: boards or transcripts. Each game starts from one of them, chosen at random.
        dtype: of the planes: "float32" or "int8".
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" to show each move.
    """

    metadata = {  # noqa: RUF012
        "name": "othello_v0",
        "render_modes": RENDER_MODES,
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        *,
        size: int = 6,
        reward: str = "outcome",
        illegal: str = "forfeit",
        starts: Iterable[StartLike] | None = None,
        dtype: Any = "float32",
        render_mode: str | None = None,
    ) -> None:
        super().__init__()
        self._game = OthelloEnv(
            size=size,
            opponent=None,
            reward=check_choice("reward", reward, ["outcome", "margin"]),
            illegal=check_choice("illegal", illegal, ["forfeit", "raise"]),
            illegal_reward=-1,
            starts=starts,
            dtype=dtype,
            render_mode=render_mode,
        )
        self.render_mode = render_mode
        self.possible_agents = ["black", "white"]
        self.action_spaces = {
            name: gym.spaces.Discrete(size * size) for name in self.possible_agents
        }
        planes_type: Any = self._game.observation_space.dtype
        self.observation_spaces = {
            name: gym.spaces.Dict(
                observation=gym.spaces.Box(0, 1, (size, size, 2), planes_type),
                action_mask=gym.spaces.Box(0, 1, (size * size,), np.int8),
            )
            for name in self.possible_agents
        }

    @property
    def board(self) -> Board:
        """The current position."""
        return self._game.board

    def observation_space(self, agent: str) -> gym.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a game. `options={"board": board}` or `{"moves": "e4 c5"}` sets its position."""
        known = {name: (options or {}).get(name) for name in RESET_OPTIONS}
        self._cells, self._info = self._game.reset(seed=seed, options=known)
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {name: {} for name in self.agents}
        self.agent_selection = self.possible_agents[self._info["to_play"]]

    def observe(self, agent: str) -> dict[str, np.ndarray]:
        player = self.possible_agents.index(check_choice("agent", agent, self.possible_agents))
        acts = player == self._info["to_play"]
        return {
            "observation": planes(self._cells if acts else -self._cells, axis=-1),
            "action_mask": self._info["action_mask"] * np.int8(acts),
        }

    def step(self, action: int | None) -> None:
        mover = self.agent_selection
        if self.terminations[mover]:
            self._was_dead_step(action)
            return
        if action is None:
            raise OthelloError(f"{mover} has a move, and may not pass")
        self._cells, reward, over, _, self._info = self._game.step(action)
        self._cumulative_rewards[mover] = 0.0
        self.rewards = {name: reward if name == mover else 0.0 - reward for name in self.agents}
        self.terminations = dict.fromkeys(self.agents, over)
        self.agent_selection = self.possible_agents[self._info["to_play"] ^ over]
        self._accumulate_rewards()

    def render(self) -> Any:
        return self._game.render()

    def close(self) -> None:
        self._game.close()
