"""A round of training: its updates, the checks of what they return, and its log."""

import importlib.util
import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from othello_agents.networks import weights
from othello_agents.training.folder import REPLAY_BUFFER
from othello_agents.training.story import Point
from othello_gym.errors import OthelloError, check_int
from othello_gym.system import storage

_WARM_UP = 50  # updates


def divide(steps: int, rounds: int) -> list[range]:
    """The indices of each round's updates. No round is empty."""
    ends = np.linspace(0, check_int("steps", steps), min(steps, check_int("rounds", rounds)) + 1)
    edges = ends.round().astype(int).tolist()
    return list(map(range, edges, edges[1:]))


def learning_rate_at(learning_rate: Any, index: int, steps: int) -> float:
    """A schedule is followed as it is. A number warms up, and fades over the second half."""
    if callable(learning_rate):
        return float(learning_rate(1 - index / steps))
    return min(1, (index + 1) / _WARM_UP, 2 * (1 - index / steps)) * learning_rate


def checked_figures(source: str, returned: Any, taken: Sequence[str] = ()) -> Point:
    """What `update` or `evaluate` returned, as plain values by name."""
    if not isinstance(returned, Mapping):
        raise OthelloError(
            f"{source} must return a dict such as {{'name': 0.5}}, not {type(returned).__name__}"
        )
    for name in returned.keys() & {"updates", *taken}:
        raise OthelloError(f"{source} returns {name!r}, which training records itself; rename it")
    return storage.plain(returned)


def checked_metrics(returned: Any, earlier_updates: int) -> Point:
    metrics = checked_figures("update", returned)
    for name, value in metrics.items():
        if not isinstance(value, numbers.Real):
            raise OthelloError(f"update must return one number as {name!r}, not {value!r:.40}")
        if not math.isfinite(value):
            raise diverged(f"the {name} is", earlier_updates + 1)
    return metrics


def mean_metrics(metrics: Sequence[Point]) -> Point:
    """Each metric's mean over the updates that returned it."""
    names = dict.fromkeys(name for one in metrics for name in one)
    return {name: float(np.mean([one[name] for one in metrics if name in one])) for name in names}


def check_finite(state: Mapping[str, Any], updates: int) -> None:
    """Minus infinity passes, since networks keep it in their masks."""
    arrays = weights.flatten({k: v for k, v in state.items() if k != REPLAY_BUFFER})[1]
    if not all(array.max(initial=0) < np.inf for array in arrays):
        raise diverged("the weights are", updates)


def diverged(what: str, updates: int) -> OthelloError:
    """The error for a loss or for weights that are NaN or infinite."""
    return OthelloError(
        f"training has diverged: {what} not finite after {updates:,} updates. Any checkpoint"
        " still holds the last good round. Try a lower learning_rate, and check the network and"
        " the rewards for NaN"
    )


def tensorboard_logger(folder: storage.PathLike | None, name: str, verbose: int = 0) -> Any:
    """A Stable-Baselines3 logger for a new run `folder/name_N`, numbered from 1."""
    from stable_baselines3.common.utils import configure_logger  # it imports torch

    if folder is not None and not importlib.util.find_spec("tensorboard"):
        raise OthelloError("tensorboard_log needs TensorBoard: install the extra [tensorboard]")
    return configure_logger(verbose, None if folder is None else str(storage.as_path(folder)), name)


def log(logger: Any, updates: int, metrics: Point, figures: Point) -> None:
    for group, values in (("train", metrics), ("eval", figures)):
        for name, value in values.items():
            logger.record(f"{group}/{name}", value)
    logger.dump(updates)
