"""The checks of OthelloDQN's arguments."""

import inspect
from collections.abc import Mapping
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer, NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents.dqn.config import BUILT_IN, STOCK, NetworkConfig, defaults_for
from othello_agents.networks.patterns.features import PATTERN_VERSION
from othello_agents.sb3.learning import BoardCNN
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training import labels, saving
from othello_gym import rewards
from othello_gym.data.views import RECORDED
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.rewards import Reward, RewardLike
from othello_gym.system import machine

_MAX_N_STEPS = 60  # the longest game
_NO_HYPERPARAMETERS = ("seed", "device", "optimize_memory_usage", "pattern_version")
_POLICY_KWARGS = list(inspect.signature(DQNPolicy).parameters)[3:]

labels.register(BoardCNN, FlattenExtractor, ReplayBuffer)


def is_policy(network: Any) -> bool:
    return isinstance(network, type) and issubclass(network, DQNPolicy)


def resolve(
    network: Any,
    policy_kwargs: Mapping[str, Any],
    env: Any,
    size: int,
    reward: RewardLike | None,
    given: Mapping[str, Any],
) -> tuple[NetworkConfig, dict[str, Any]]:
    """The checked arguments of `OthelloDQN`, with the default for what is left out or None."""
    network = _checked_network(network, policy_kwargs)
    options = defaults_for(network, policy_kwargs)
    valid = [*options, *_NO_HYPERPARAMETERS]
    for name, value in given.items():
        if check_choice("argument", name, valid) and value is not None:
            options[name] = value.item() if isinstance(value, np.generic) else value
    _check_values(network, options)
    _check_variants(network, options)

    gamma = options["gamma"]
    learned = RECORDED if reward == RECORDED else rewards.resolve(reward or "shaped", gamma)
    if env is not None:
        size, learned = terms_of(env).size, terms_of(env).reward if reward is None else learned
    is_spelled_out = isinstance(reward, Mapping) and "gamma" in reward  # as in a stored model
    if getattr(learned, "potential", 0) and not is_spelled_out and vars(learned)["gamma"] != gamma:
        raise OthelloError(
            f"the reward's potential uses gamma={vars(learned)['gamma']:g}, and the model"
            f" {gamma:g}, which would change what is best; give both the same"
        )
    if network == "afterstate" and not isinstance(learned, Reward):
        raise OthelloError(
            "the afterstate network works out rewards itself, so it needs a built-in reward or"
            " weights; the plain network learns from any"
        )
    size, rows = check_choice("board size", size, SIZES), options["buffer_size"]
    machine.require_memory(f"a buffer of {rows:,} rows", rows * (2 * size**2 + 20))
    return NetworkConfig(
        network=network,
        size=size,
        reward=learned,
        policy_kwargs=dict(policy_kwargs),
        pattern_version=options.pop(
            "pattern_version", PATTERN_VERSION if network == "afterstate" else None
        ),
        **{name: options[name] for name in ("gamma", "width", "hidden", "dueling")},
    ), options


def network_changes(config: Mapping[str, Any], network: Any, policy_kwargs: Any) -> dict[str, Any]:
    """The arguments that supply the user's classes for a stored config.

    For one of Stable-Baselines3's networks, `network` may be the class of its features extractor.
    """
    changes = saving.network_argument(network)
    changes |= {} if policy_kwargs is None else {"policy_kwargs": policy_kwargs}
    if config["network"] in STOCK and callable(changes.get("network")):
        extractor = {"features_extractor_class": changes.pop("network")}
        stored = config["policy_kwargs"] | dict.fromkeys(extractor)
        changes["policy_kwargs"] = (
            policy_kwargs or labels.decode(stored, "policy_kwargs")
        ) | extractor
    return changes


def reward_changes(metadata: Mapping[str, Any], env: Any, changes: Mapping[str, Any]) -> Any:
    """A stored potential follows a new gamma, and a reward function may come with the `env`."""
    reward, size = metadata["config"]["reward"], metadata["story"]["size"]
    if env is not None and terms_of(env).size != size:
        raise OthelloError(f"the model plays {size}x{size}; give such an environment")
    if "reward" in changes or reward == RECORDED:
        return {}
    if env is not None and labels.holds_users_code(reward) and callable(terms_of(env).reward):
        return {"reward": terms_of(env).reward}
    return (
        {"reward": reward | {"gamma": changes["gamma"]}}
        if reward.get("potential") and "gamma" in changes
        else {}
    )


def _checked_network(network: Any, policy_kwargs: Mapping[str, Any]) -> Any:
    layers = [key for key in policy_kwargs if not key.startswith("optimizer_")]
    network = saving.network_argument(network).get("network", "MlpPolicy" if layers else "plain")
    if not callable(network) and network not in (*BUILT_IN, *STOCK):
        raise OthelloError(
            f"unknown network {network!r}; valid: {', '.join([*BUILT_IN, *STOCK])}, or the class of"
            " a torch module"
        )
    if layers and network not in STOCK and not is_policy(network):
        raise OthelloError(
            f"policy_kwargs's {layers[0]} is for Stable-Baselines3's network; leave out one of them"
        )
    for key in () if is_policy(network) else policy_kwargs:
        check_choice("entry of policy_kwargs", key, _POLICY_KWARGS)
    return network


def _check_values(network: Any, options: dict[str, Any]) -> None:
    for name in ("width", "hidden"):
        if network in BUILT_IN:
            check_int(name, options[name])
        elif options[name] is not None:
            raise OthelloError(f"{name} is for the plain and the afterstate network; leave it out")
    for name in ("batch_size", "buffer_size", "target_update_interval"):
        check_int(name, options[name])
    for name in ("gamma", "tau", "other_moves", "exploration_initial_eps", "exploration_final_eps"):
        check_float(name, options[name], 0, 1)
    for name in ("learning_rate", "weight_decay", "max_grad_norm", "exploration_fraction"):
        if options[name] is not None and not callable(options[name]):
            check_float(name, options[name], 0)
    if isinstance(options["train_freq"], list | tuple):
        count, unit = options["train_freq"]
        options["train_freq"] = check_int("train_freq", count), getattr(unit, "value", unit)
    if options["other_moves"] and network != "afterstate":
        raise OthelloError("this network learns from stored moves alone: other_moves is 0")


def _check_variants(network: Any, options: Mapping[str, Any]) -> None:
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
    if options["stored_share"] is not None:
        used += ["stored_share"]
        check_float("stored_share", options["stored_share"], 0, 1)
        if "prioritized" in used:
            raise OthelloError("stored_share and prioritized both choose the samples; give one")
    for name in ("n_steps", "prioritized", "stored_share"):
        if name in used and buffer is not ReplayBuffer:
            raise OthelloError(f"{name} needs our own sampling; leave out replay_buffer_class")
