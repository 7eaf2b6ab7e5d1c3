"""The Gymnasium environment."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.board import Board, as_action
from othello_gym.engine import arrays
from othello_gym.envs.core import BaseEnv, Observed
from othello_gym.errors import OthelloError
from othello_gym.game import drawing

RENDER_MODES = ["ansi", "rgb_array", "human"]
RENDER_FPS = 2


class OthelloEnv(BaseEnv, gym.Env[np.ndarray, Any]):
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
            any legal play. With a reward function that return is unknown, so it has no default.
        starts: boards or transcripts. Each game starts from one of them, chosen at random.
        dtype: of the observations: "float32", or "int8", which takes a quarter of the memory but
            loses the fractions of a wrapper that scales or normalises the board.
        render_mode: "ansi" for text, "rgb_array" for a picture, or "human" to show each move.
    """

    metadata = {"render_modes": RENDER_MODES, "render_fps": RENDER_FPS}  # noqa: RUF012

    @functools.cached_property
    def _window(self) -> drawing.Window:
        return drawing.Window(RENDER_FPS)

    @property
    def board(self) -> Board:
        """The current position."""
        return self._board(0)

    def action_masks(self) -> np.ndarray:
        """The legal moves, bool `(size * size,)`."""
        return arrays.to_masks(self._games["moves"], self._size)[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Start a new game, and return the observation and the info.

        Args:
            seed: makes the episode repeatable, including the opponent's moves.
            options: `{"board": board}` or `{"moves": "e4 c5"}` starts from that position.
        """
        super().reset(seed=seed)
        observation, _, _, _, info = self._result(self._reset([seed], options))
        return observation, info

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Play a move, and then the opponent's moves until it is your turn again.

        Returns:
            The observation `(size, size)`, the reward, `terminated`, `truncated` (always False),
            and an info with "action_mask", "to_play", "discs", "winner" and "illegal".
        """
        number = int(action) if type(action) in (int, np.int64) else as_action(action)
        if number is None or not 0 <= number < self._size**2:
            raise OthelloError(f"action {action!r} is not one of 0 to {self._size**2 - 1}")
        self._actions[0] = number
        return self._result(self._step())

    def _result(self, observed: Observed) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        reward, to_play, winner, discs, terminated, _, illegal = self._reports.item(0)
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
        return self._render(0, self._window)

    def close(self) -> None:
        """Close the window, and the opponent if it was given as a spec or a class."""
        self._window.close()
        self._close_opponent()
