"""What a DQN's network is built from, and the default hyperparameters. Nothing here needs torch."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

from othello_agents.training.labels import name_of
from othello_gym import rewards
from othello_gym.rewards import Reward

BUILT_IN = ("plain", "afterstate")
STOCK = ("MlpPolicy", "CnnPolicy")
"""Stable-Baselines3's own networks."""
OWN = "own"
"""The kind of a user's network."""


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """The arguments of `OthelloDQN` that say how to build its network."""

    network: Any
    """A name, or a user's class, function or module."""
    size: int
    reward: Any
    """Weights, a function, or "recorded"."""
    gamma: float
    width: int | None
    hidden: int | None
    dueling: bool
    policy_kwargs: Mapping[str, Any]
    pattern_version: int | None
    """The version of the afterstate network's list of patterns."""

    @property
    def name(self) -> str:
        return self.network if isinstance(self.network, str) else name_of(self.network)

    @property
    def reward_name(self) -> str:
        reward = self.reward
        if isinstance(reward, Reward):
            named = (n for n in rewards.BUILT_IN if rewards.resolve(n, self.gamma) == reward)
            weights = (f"{k}={v:g}" for k, v in asdict(reward).items() if v != getattr(Reward, k))
            return next(named, f"Reward({', '.join(weights)})")
        return reward if isinstance(reward, str) else name_of(reward)


def defaults_for(network: Any, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Every hyperparameter, with its default for this network."""
    is_adamw = "optimizer_class" not in policy_kwargs  # for which the weight decay is chosen
    kind = network if network in BUILT_IN else OWN
    return DEFAULTS[kind] | ({} if is_adamw else {"weight_decay": 0.0})


_SHARED: dict[str, Any] = {
    "buffer_size": 1_300_000,
    "gamma": rewards.DEFAULT_GAMMA,
    "learning_starts": 100,
    "train_freq": 1,
    "gradient_steps": 1,
    "target_update_interval": 4,
    "exploration_fraction": 0.1,
    "exploration_initial_eps": 1.0,
    "exploration_final_eps": 0.15,
    "max_grad_norm": None,
    "weight_decay": 0.0,
    "other_moves": 0.0,
    "double": False,
    "dueling": False,
    "n_steps": 1,
    "prioritized": False,
    "stored_share": None,
    "replay_buffer_class": None,
    "replay_buffer_kwargs": {},
    "stats_window_size": 100,
    "tensorboard_log": None,
    "verbose": 0,
}
DEFAULTS: dict[str, dict[str, Any]] = {
    "plain": {
        **_SHARED,
        "width": 256,
        "hidden": 64,
        "batch_size": 512,
        "learning_rate": 3e-3,
        "tau": 0.12,
        "weight_decay": 0.1,
    },
    "afterstate": {
        **_SHARED,
        "width": 32,
        "hidden": 32,
        "batch_size": 512,
        "learning_rate": 1e-3,
        "target_update_interval": 8,
        "tau": 0.5,
        "other_moves": 0.8,
    },
    OWN: {
        **_SHARED,
        "width": None,
        "hidden": None,
        "batch_size": 256,
        "learning_rate": 2e-3,
        "tau": 0.2,
        "max_grad_norm": 10,
    },
}
"""For each kind of network. Stable-Baselines3's networks have the defaults of a user's."""
