"""How all our networks' training is divided in time."""

import numpy as np

from othello_gym.errors import check_int

_WARM_UP = 50


def round_ends(steps: int, rounds: int) -> list[int]:
    """The updates made by the end of each round. No round is empty."""
    ends = np.linspace(0, check_int("steps", steps), min(steps, check_int("rounds", rounds)) + 1)
    return ends[1:].round().astype(int).tolist()


def rate_share(step: int, steps: int) -> float:
    """The share of the learning rate: a short warm-up, then a fade over the second half."""
    return min(1, (step + 1) / _WARM_UP, 2 * (1 - step / steps))
