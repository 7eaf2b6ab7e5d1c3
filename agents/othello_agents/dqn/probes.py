"""Fixed positions, on which we run users' networks and reward functions to notice an edit."""

import functools
from collections.abc import Callable

import numpy as np

from othello_gym.engine import arrays, rules
from othello_gym.rewards import Steps

Rate = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From bitboards `(n,)` to the values `(n, size * size)` of their actions; -inf if illegal."""

_GAMES = 8


def random_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(masks, rng.random(masks.shape, np.float32), -1).argmax(axis=1)


@functools.cache
def steps(size: int) -> Steps:
    """All moves of a few random games."""
    own, other = np.full(_GAMES, rules.BLACK_START[size]), np.full(_GAMES, rules.WHITE_START[size])
    rng, moves_made = np.random.default_rng(0), []
    while len(own):
        actions = random_actions(arrays.to_masks(arrays.legal_moves(own, other, size), size), rng)
        after = arrays.play(own, other, actions, size)
        next_own, next_other, moves, _ = arrays.next_turns(*after, size)
        moves_made.append(Steps(own, other, actions, *after, moves == 0))
        own, other = next_own[moves != 0], next_other[moves != 0]
    return Steps(*map(np.concatenate, zip(*moves_made, strict=True)))


def typical_value(rate: Rate, size: int) -> str:
    """The mean size of a network's values, rounded so that it is the same on any machine."""
    values = rate(steps(size).own, steps(size).other)
    return f"{np.abs(values[np.isfinite(values)]).mean(dtype=np.float64):.4g}"
