"""Detects the form of observation that a Stable-Baselines3 model was trained on."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from othello_gym import replay
from othello_gym.envs.observations import board_size, encode, without_mask
from othello_gym.envs.single import OthelloEnv
from othello_gym.errors import AgentError

_OPENINGS = {4: "b1 a1", 6: "e4 c5", 8: "f5 d6"}  # each leads to an asymmetric position


def has_planes_last(space: gym.Space) -> bool:
    """Whether a space has the shape of PettingZoo's planes, `(size, size, 2)`."""
    shape = getattr(without_mask(space), "shape", None) or ()
    return shape[1:] == (*shape[:1], 2)


def detect(name: str, space: gym.Space, last_observations: Any) -> tuple[int, bool]:
    """The board size and `planes_last` that fit a model's space and its last observations."""
    box, planes_last = without_mask(space), has_planes_last(space)
    size = board_size(space, planes_last)
    if last_observations is None:  # it has not been trained
        if box.low.min() in (-1, 0) and box.high.max() == 1:
            return size, planes_last
        raise _unsupported_observations(name)
    cells = np.asarray(without_mask(last_observations)).reshape(-1, *box.shape)
    # Flattened planes may be in either order.
    for last in (False, True) if box.shape == (2 * size * size,) else (planes_last,):
        boards = cells.astype(float)
        if box.low.min() >= 0:
            planes = boards.reshape((-1, size**2, 2) if last else (-1, 2, size**2))
            boards = -np.diff(planes, axis=-1 if last else 1)
        boards = np.sign(boards).astype(np.int8).reshape(-1, size, size)
        centre = slice(size // 2 - 1, size // 2 + 1)  # it is never empty in a game
        if boards[:, centre, centre].all() and np.array_equal(encode(boards, box, last), cells):
            return size, last
    raise _unsupported_observations(name)


def check_wrappers(name: str, model: BaseAlgorithm, planes_last: bool) -> None:
    """Refuse a model whose wrappers change a test board. Subprocesses cannot be checked."""
    normalizer = model.get_vec_normalize_env()
    if normalizer and normalizer.norm_obs:
        raise _unsupported_observations(name)
    env = vars(getattr(model.env, "unwrapped", model)).get("envs", [None])[0]
    wrappers: list[gym.ObservationWrapper] = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.NormalizeObservation):
            raise _unsupported_observations(name)
        if isinstance(env, gym.ObservationWrapper):
            wrappers.insert(0, env)
        elif env.observation_space != env.env.observation_space:
            return  # it changes observations in a way that we cannot test
        env = env.env
    if isinstance(env, OthelloEnv):
        size = board_size(model.observation_space, planes_last)
        observed = board = replay(_OPENINGS[size], size)[-1].to_array()
        for wrapper in wrappers:
            observed = wrapper.observation(observed)
        expected = encode(board[None], without_mask(model.observation_space), planes_last)[0]
        if not np.array_equal(without_mask(observed), expected):
            raise _unsupported_observations(name)


def _unsupported_observations(name: str) -> AgentError:
    return AgentError(
        f"{name} was trained on normalised or otherwise changed boards, which we cannot reproduce;"
        " train it without that wrapper, or write an agent that applies it"
    )
