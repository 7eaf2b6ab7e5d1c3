"""OthelloDQN's arguments: their checks, and how they are restored from a file's labels."""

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

from othello_agents.dqn.config import (
    BUILT_IN,
    LABEL,
    OWN,
    STOCK,
    NetworkConfig,
    label_of,
    name_of,
)
from othello_agents.networks.patterns.features import EDITION
from othello_agents.sb3.learning import BoardCNN
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training import isolation
from othello_gym import rewards
from othello_gym.agent_api import plugins
from othello_gym.data.views import RECORDED
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.rewards import Reward, RewardLike
from othello_gym.system import machine

NetworkLike = str | Callable[..., Any]

_MAX_N_STEPS = 60  # the longest game
_NOT_STORED = ("device", "optimize_memory_usage", "_init_setup_model")

_OF_THE_OPTIMIZER = ("optimizer_class", "optimizer_kwargs")
_POLICY_KWARGS = list(inspect.signature(DQNPolicy).parameters)[3:]
_PROGRESS = np.linspace(0, 1, 101)
_KNOWN = {
    label_of(cls): cls
    for cls in (
        *vars(torch.nn.modules.activation).values(),
        *vars(torch.optim).values(),
        BoardCNN,
        FlattenExtractor,
        ReplayBuffer,
    )
    if isinstance(cls, type)
    and issubclass(cls, torch.nn.Module | torch.optim.Optimizer | ReplayBuffer)
}
"""The classes that a label may stand for. No other is ever looked up."""


@dataclass(frozen=True)
class SampledSchedule:
    """A schedule of the remaining progress, known by its values at each hundredth."""

    values: list[float]

    @classmethod
    def of(cls, schedule: Callable[[float], float]) -> "SampledSchedule":
        return cls([float(schedule(left)) for left in _PROGRESS.tolist()])

    def __call__(self, left: float) -> float:
        return float(np.interp(left, _PROGRESS, self.values))


def network_of(network: NetworkLike | None, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of a `NetworkConfig` that say which network is meant."""
    layers = [key for key in policy_kwargs if key not in _OF_THE_OPTIMIZER]
    if network is None:
        network = "MlpPolicy" if layers else "plain"
    fields: dict[str, Any] = {"policy_kwargs": dict(policy_kwargs)}
    if isinstance(network, str) and network in (*BUILT_IN, *STOCK):
        fields["network"] = network
    elif callable(network):
        is_built = isinstance(network, torch.nn.Module)
        module = functools.partial(copy.deepcopy, network) if is_built else network
        fields |= {"network": OWN, "name": name_of(network), "module": module}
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
    return fields


def is_policy(network: Any) -> bool:
    return isinstance(network, type) and issubclass(network, DQNPolicy)


def resolve(
    network: NetworkLike | None,
    policy_kwargs: Mapping[str, Any] | None,
    env: Any,
    size: int,
    reward: RewardLike | None,
    given: Mapping[str, Any],
) -> tuple[NetworkConfig, dict[str, Any]]:
    """The checked arguments of `OthelloDQN`, with the default for what is left out or None."""
    design = NetworkConfig(
        size=size,
        reward=RECORDED,
        gamma=1,
        width=None,
        hidden=None,
        **network_of(network, policy_kwargs or {}),
    )
    options = design.defaults()
    for name, value in given.items():
        check_choice("argument", name, [*design.defaults(), *_NOT_STORED])
        if value is not None:
            options[name] = value.item() if isinstance(value, np.generic) else value
    _check_values(design.network, options)
    _check_variants(design.network, options)
    options["device"] = isolation.find_device(options.get("device", "auto"))

    gamma = options["gamma"]
    learned = RECORDED if reward == RECORDED else rewards.resolve(reward or "shaped", gamma)
    if env is not None:
        size, learned = terms_of(env).size, terms_of(env).reward if reward is None else learned
    if isinstance(learned, Reward) and learned.potential and learned.gamma != gamma:
        raise OthelloError(
            f"the reward's potential uses gamma={learned.gamma:g}, and the model {gamma:g}, which"
            " would change what is best; give both the same"
        )
    size, rows = check_choice("board size", size, SIZES), options["buffer_size"]
    machine.require_memory(f"a buffer of {rows:,} rows", rows * (2 * size**2 + 20))
    layers = {name: options[name] for name in ("gamma", "width", "hidden", "dueling")}
    edition = EDITION if design.network == "afterstate" else None
    return replace(design, size=size, reward=learned, edition=edition, **layers), options


def check_hooks(design: NetworkConfig, subclass: type, base: type) -> None:
    """Refuse an overridden method that training would never call."""
    for hook in ("compute_loss", "compute_targets"):
        if design.network == "afterstate" and getattr(subclass, hook) is not getattr(base, hook):
            raise OthelloError(
                f"the afterstate network trains in compiled code, which cannot call your {hook};"
                " use the plain network or your own"
            )


def _check_values(network: str, options: dict[str, Any]) -> None:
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


def _check_variants(network: str, options: Mapping[str, Any]) -> None:
    switches = ("double", "dueling", "prioritized")
    used = [name for name in switches if check_choice(name, options[name], (False, True))]
    used += ["n_steps"] * (check_int("n_steps", options["n_steps"], 1, _MAX_N_STEPS) > 1)
    if used and network == "afterstate":
        raise OthelloError(
            f"the afterstate network learns the values of positions in compiled code, and has no"
            f" {used[0]}; use the plain network or your own"
        )
    buffer = options["replay_buffer_class"] or ReplayBuffer
    if options.get("optimize_memory_usage") or issubclass(
        buffer, NStepReplayBuffer | DictReplayBuffer
    ):
        raise OthelloError(
            "the next transition is usually the opponent's, so optimize_memory_usage and"
            " Stable-Baselines3's buffers of n steps or of dictionaries do not fit; use n_steps="
        )
    for name in ("n_steps", "prioritized"):
        if name in used and buffer is not ReplayBuffer:
            raise OthelloError(f"{name} needs our own sampling; leave out replay_buffer_class")


def restored(name: str, value: Any) -> Any:
    """The argument `name` as it was before it was stored."""
    if isinstance(value, list):
        return [restored(name, item) for item in value]
    if not isinstance(value, dict):
        return value
    if name == "learning_rate":
        return SampledSchedule(value["schedule"])
    if LABEL not in value:
        return {key: restored(name, item) for key, item in value.items()}
    if value[LABEL] not in _KNOWN:
        raise OthelloError(f"a file cannot hold the model's {value[LABEL]}; pass {name}= again")
    return _KNOWN[value[LABEL]]


def completed(
    design: NetworkConfig, network: NetworkLike | None, policy_kwargs: Mapping[str, Any] | None
) -> NetworkConfig:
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
