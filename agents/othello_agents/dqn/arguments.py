"""OthelloDQN's arguments: checked, and read back from a file, in which objects are only labels."""

import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents.dqn.settings import (
    BUILT_IN,
    DEFAULTS,
    LABEL,
    OWN,
    STOCK,
    Design,
    label_of,
    name_of,
)
from othello_agents.sb3.learning import BoardCNN
from othello_gym.agent_api import plugins
from othello_gym.errors import OthelloError, check_choice, check_float, check_int

NetworkLike = str | Callable[..., Any]

NOT_STORED = ("device", "n_steps", "optimize_memory_usage", "_init_setup_model")

_OF_THE_OPTIMIZER = ("optimizer_class", "optimizer_kwargs")
_POLICY_KWARGS = list(inspect.signature(DQNPolicy).parameters)[3:]
_PROGRESS = np.linspace(0, 1, 101)
_KNOWN = {
    label_of(found): found
    for found in (
        *vars(torch.nn.modules.activation).values(),
        *vars(torch.optim).values(),
        BoardCNN,
        FlattenExtractor,
        ReplayBuffer,
    )
    if isinstance(found, type)
    and issubclass(found, torch.nn.Module | torch.optim.Optimizer | ReplayBuffer)
}
"""The classes that a label may stand for. No other is ever looked up."""


@dataclass(frozen=True)
class SampledSchedule:
    """A schedule of the progress that remains, by its values at each hundredth."""

    values: list[float]

    @classmethod
    def of(cls, schedule: Callable[[float], float]) -> "SampledSchedule":
        return cls([float(schedule(left)) for left in _PROGRESS.tolist()])

    def __call__(self, left: float) -> float:
        return float(np.interp(left, _PROGRESS, self.values))


def network_of(network: NetworkLike | None, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `Design` that say which network is meant."""
    layers = [key for key in policy_kwargs if key not in _OF_THE_OPTIMIZER]
    if network is None:
        network = "MlpPolicy" if layers else "plain"
    found: dict[str, Any] = {"policy_kwargs": dict(policy_kwargs)}
    if isinstance(network, str) and network in (*BUILT_IN, *STOCK):
        found["network"] = network
    elif callable(network):
        is_built = isinstance(network, torch.nn.Module)
        module = functools.partial(copy.deepcopy, network) if is_built else network
        found |= {"network": OWN, "name": name_of(network), "module": module}
    else:
        raise OthelloError(
            f"unknown network {network!r}; valid: {', '.join([*BUILT_IN, *STOCK])}, or the class of"
            " a torch module"
        )
    if network in STOCK:
        for key in layers:
            check_choice("entry of policy_kwargs", key, _POLICY_KWARGS)
    elif layers and not is_policy(network):
        raise OthelloError(
            f"policy_kwargs's {layers[0]} is for Stable-Baselines3's network; leave out one of them"
        )
    return found


def is_policy(network: Any) -> bool:
    return isinstance(network, type) and issubclass(network, DQNPolicy)


def defaults_of(network: str, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Our weight decay is chosen for AdamW, so another optimiser gets none."""
    return DEFAULTS[network] | ({"weight_decay": 0.0} if "optimizer_class" in policy_kwargs else {})


def checked(network: str, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """All options, with the default for what is left out or None."""
    options = dict(defaults)
    for name, value in given.items():
        check_choice("argument", name, [*defaults, *NOT_STORED])
        if value is not None:
            options[name] = value.item() if isinstance(value, np.generic) else value
    for name in ("width", "hidden"):
        if network in BUILT_IN:
            check_int(name, options[name])
        elif options[name] is not None:
            raise OthelloError(f"{name} is for the plain and the afterstate network; leave it out")
    for name in ("batch_size", "buffer_size", "target_update_interval"):
        check_int(name, options[name])
    for name in ("gamma", "tau", "other_moves", "exploration_initial_eps", "exploration_final_eps"):
        check_float(name, options[name], 0, 1)
    if options["seed"] is not None:
        check_int("seed", options["seed"], 0, 2**32 - 1)
    if isinstance(options["train_freq"], list | tuple):
        count, unit = options["train_freq"]
        options["train_freq"] = check_int("train_freq", count), getattr(unit, "value", unit)
    if options["other_moves"] and network != "afterstate":
        raise OthelloError("this network learns from stored moves alone: other_moves is 0")
    buffer = options["replay_buffer_class"] or ReplayBuffer
    adds_up = options.get("n_steps", 1) != 1 or issubclass(buffer, NStepReplayBuffer)
    if adds_up or options.get("optimize_memory_usage") or issubclass(buffer, DictReplayBuffer):
        raise OthelloError(
            "a row's successor is the other side's, so after-step rows allow neither n_steps nor"
            " optimize_memory_usage, nor a buffer of n steps or of dictionaries"
        )
    return options


def revived(name: str, value: Any) -> Any:
    """The argument `name` as it was before it was stored."""
    if isinstance(value, list):
        return [revived(name, item) for item in value]
    if not isinstance(value, dict):
        return value
    if name == "learning_rate":
        return SampledSchedule(value["schedule"])
    if LABEL not in value:
        return {key: revived(name, item) for key, item in value.items()}
    if value[LABEL] not in _KNOWN:
        raise OthelloError(f"a file cannot hold the model's {value[LABEL]}; pass {name}= again")
    return _KNOWN[value[LABEL]]


def completed(
    design: Design, network: NetworkLike | None, policy_kwargs: Mapping[str, Any] | None
) -> Design:
    """A stored design with what the caller has passed for the classes that a file cannot hold.

    For one of Stable-Baselines3's networks, `network` may be the class of its features extractor.
    """
    if isinstance(network, str) and ":" in network:
        network = plugins.load_python(network)
    kwargs = dict(design.policy_kwargs if policy_kwargs is None else policy_kwargs)
    if design.network in STOCK and callable(network) and not is_policy(network):
        kwargs["features_extractor_class"], network = network, None
    if design.network == OWN and not callable(network):
        raise OthelloError(
            f"a file cannot hold the model's network, {design.name}; pass it as network=, in a spec"
            " as network=MODULE:NAME"
        )
    if design.network != OWN and network not in (None, design.network):
        raise OthelloError(f"the model has the {design.network} network; leave out network=")
    return replace(design, **network_of(network or design.network, kwargs))
