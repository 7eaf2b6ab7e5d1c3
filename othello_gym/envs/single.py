"""The Gymnasium environment."""

from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.board import Board, as_action
from othello_gym.envs.core import EnvCore, Observed
from othello_gym.envs.starts import StartLike
from othello_gym.errors import OthelloError, check_choice
from othello_gym.game import drawing
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2


def spaces_of(size: int, dtype: Any = np.int8) -> tuple[gym.spaces.Box, gym.spaces.Discrete]:
    """The observation space and the action space."""
    return gym.spaces.Box(-1, 1, (size, size), dtype), gym.spaces.Discrete(size * size)


class OthelloEnv(gym.Env[np.ndarray, Any]):
    """Othello against an opponent, or with both sides played by the caller.

    An observation marks the discs of the player to act with +1 and the others with -1. An action
    is `row * size + column`; forced passes are played for you.

    Args:
        size: the board size: 4, 6 or 8.
        opponent: an agent, or a spec such as "mcts:100". With None you play both sides, one move
            per step.
        color: "black" (the default), "white", "random", or "to_play" for the side that is to move
            at the start. Not with `opponent=None`.
        reward: "shaped", "outcome", "margin", "potential", weights, or a function of a `Turn`.
        gamma: the learner's discount factor; only the potential reward uses it.
        illegal: what happens after an illegal move: "forfeit" loses the game, "random" plays a
            random legal move instead, and "raise" raises `IllegalMoveError`.
        illegal_reward: the reward for an illegal move. The default is below the lowest return of
            any legal play.
        starts: boards or transcripts. Each game starts from one of them, chosen at random.
        dtype: of the observations: "int8", or "float32" for code that scales them.
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" to show each move.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    def __init__(
        self,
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
    ) -> None:
        self.render_mode = check_choice("render_mode", render_mode, [*RENDER_MODES, None])
        self._core = EnvCore(
            1,
            size=size,
            opponent=opponent,
            color=color,
            reward=reward,
            gamma=gamma,
            illegal=illegal,
            illegal_reward=illegal_reward,
            starts=starts,
            dtype=dtype,
        )
        self.observation_space, self.action_space = spaces_of(self._core.size, self._core.dtype)
        self.terms = self._core.terms
        self._window = drawing.Window(RENDER_FPS)

    @property
    def board(self) -> Board:
        """The current position."""
        return self._core.board(0)

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's random generator. Setting it also seeds the games' own generators."""
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed = generator, -1
        self._core.seed_from(generator)

    def action_masks(self) -> np.ndarray:
        """The legal moves, bool `(size * size,)`."""
        return self._core.masks()[0]

    def set_opponent(self, opponent: AgentLike) -> None:
        """Replace the opponent, starting with its next move."""
        self._core.set_opponent(opponent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a new game, and return the observation and the info.

        Args:
            seed: makes the episode repeatable, including the opponent's moves.
            options: `{"board": board}` or `{"moves": "e4 c5"}` starts from that position.
        """
        super().reset(seed=seed)
        observation, _, _, _, info = self._result(self._core.reset([seed], options))
        return observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play a move, and then the opponent's moves until it is your turn again.

        Returns:
            The observation `(size, size)`, the reward, `terminated`, `truncated` (always False),
            and an info with "action_mask", "to_play", "discs", "winner" and "illegal".
        """
        number = int(action) if type(action) in (int, np.int64) else as_action(action)
        if number is None or not 0 <= number < self._core.size**2:
            raise OthelloError(f"action {action!r} is not one of 0 to {self._core.size**2 - 1}")
        self._core.actions[0] = number
        return self._result(self._core.step())

    def _result(self, observed: Observed) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, to_play, winner, discs, terminated, _, illegal = self._core.reports.item(0)
        info = {
            "action_mask": observed[1][0],
            "to_play": to_play,
            "discs": discs.copy(),
            "winner": winner,
            "illegal": illegal,
        }
        if self.render_mode == "human":
            self.render()
        return observed[0][0], reward, terminated, False, info

    def render(self) -> Any:
        """The board as text or as a picture; in "human" mode it is shown instead."""
        if self.render_mode is None:
            return None
        return drawing.render(self.render_mode, self.board, self._core.last_move(0), self._window)

    def close(self) -> None:
        """Close the window, and the opponent if it was given as a spec or a class."""
        self._window.close()
        self._core.close()
