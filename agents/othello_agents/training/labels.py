"""Hyperparameters as JSON can hold them. A class or a function becomes a label, with its name.

A label is never imported. It is restored only if it names one of torch's activations or optimisers,
or a registered class. Any other stands for a user's code, which `load` must be given again.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from othello_gym.errors import OthelloError
from othello_gym.system import storage

LABEL, SCHEDULE = "python object", "schedule"

_PROGRESS = np.linspace(0, 1, 101)
_registered: dict[str, Any] = {}


@dataclasses.dataclass(frozen=True)
class SampledSchedule:
    """A schedule of the remaining progress, known by its values at each hundredth."""

    values: list[float]

    def __call__(self, remaining: float) -> float:
        return float(np.interp(remaining, _PROGRESS, self.values))


def register(*things: Any) -> None:
    """Let files name these classes and functions."""
    _registered.update({_full_name(thing): thing for thing in things})


def name_of(thing: Any) -> str:
    """The name of a class, a function, a partial or an instance; the same in every process."""
    thing = getattr(thing, "func", thing)
    return getattr(thing, "__name__", type(thing).__name__)


def encode(value: Any, name: str = "") -> Any:
    """A config, or its entry `name`, with a label in place of each object."""
    if name == "learning_rate" and callable(value):
        return {SCHEDULE: [float(value(remaining)) for remaining in _PROGRESS.tolist()]}
    if dataclasses.is_dataclass(value) and not callable(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): encode(item, key) for key, item in value.items()}
    value = value if isinstance(value, type) else storage.plain(value)
    if isinstance(value, list):
        return [encode(item) for item in value]
    if isinstance(value, str | int | float | None):
        return value
    return {LABEL: _full_name(value) if _known(_full_name(value)) is value else name_of(value)}


def decode(value: Any, name: str) -> Any:
    """The argument `name` as it was before `encode`."""
    if isinstance(value, list):
        return [decode(item, name) for item in value]
    if not isinstance(value, dict):
        return value
    if name == "learning_rate":
        return SampledSchedule(value[SCHEDULE])
    if LABEL not in value:
        return {key: decode(item, name) for key, item in value.items()}
    if (known := _known(value[LABEL])) is None:
        in_a_spec = ", in a spec as network=MODULE:NAME" * (name == "network")
        raise OthelloError(
            f"a file cannot hold the model's {name}, {value[LABEL]}; pass it as {name}={in_a_spec}"
        )
    return known


def holds_users_code(encoded: Any) -> bool:
    if isinstance(encoded, dict) and LABEL in encoded:
        return _known(encoded[LABEL]) is None
    if isinstance(encoded, dict):
        return list(encoded) == [SCHEDULE] or any(map(holds_users_code, encoded.values()))
    return isinstance(encoded, list) and any(map(holds_users_code, encoded))


def differences(encoded: Any, defaults: Any) -> Any:
    """What a report should name: the entries that are not the defaults, in a readable form."""
    match encoded:
        case {"python object": name}:
            return name
        case {"schedule": [last, *_, first]}:
            return f"a schedule from {first:g} to {last:g}"
        case dict():
            usual = defaults if isinstance(defaults, dict) else {}
            changed = (key for key in encoded if encoded[key] != usual.get(key))
            return {key: differences(encoded[key], usual.get(key)) for key in changed}
    return encoded


def _full_name(thing: Any) -> str:
    return f"{str(getattr(thing, '__module__', '')).partition('.')[0]}.{name_of(thing)}"


def _known(label: str) -> Callable[..., Any] | None:
    if not label.startswith("torch."):
        return _registered.get(label)
    import torch

    found = (vars(torch.nn.modules.activation) | vars(torch.optim)).get(label[len("torch.") :])
    is_class = isinstance(found, type) and issubclass(
        found, torch.nn.Module | torch.optim.Optimizer
    )
    return found if is_class else None
