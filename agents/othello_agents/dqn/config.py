"""What a DQN's network is built from, and the default hyperparameters. Nothing here needs torch."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from othello_gym import rewards
from othello_gym.errors import check_choice
from othello_gym.rewards import Reward, RewardFunction
from othello_gym.system import storage

BUILT_IN = ("plain", "afterstate")
STOCK = ("MlpPolicy", "CnnPolicy")
"""Stable-Baselines3's own networks."""
OWN = "own"
"""A user's network."""
LABEL = "python object"
"""In a file, a class or a function is a dict with this one key, whose value is its name."""


@dataclass(frozen=True)
class NetworkConfig:
    """Everything that is needed to build the network again."""

    network: str
    size: int
    reward: Reward | RewardFunction | str
    """A string is "recorded", or the name of a function, which a file cannot hold."""
    gamma: float
    width: int | None
    hidden: int | None
    policy_kwargs: Mapping[str, Any] = field(default_factory=dict)
    name: str | None = None
    """The name of a user's network."""
    module: Callable[..., Any] | None = None
    """Builds a user's network. A file cannot hold it."""
    edition: int | None = None
    """The version of the afterstate network's list of patterns."""
    dueling: bool = False

    def to_dict(self) -> dict[str, Any]:
        stored = {key: value for key, value in vars(self).items() if key != "module"}
        if not self.dueling:  # so that the fingerprints of stored agents stay the same
            del stored["dueling"]
        reward = asdict(self.reward) if isinstance(self.reward, Reward) else self.reward_name
        return stored | {"reward": reward, "policy_kwargs": labelled(self.policy_kwargs)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        check_choice("network", stored["network"], [*BUILT_IN, *STOCK, OWN])
        reward = stored["reward"]
        reward = reward if isinstance(reward, str) else Reward(**reward)
        return cls(**{**stored, "reward": reward, "module": None})

    @property
    def reward_name(self) -> str:
        reward = self.reward
        if isinstance(reward, Reward):
            named = (n for n in rewards.BUILT_IN if rewards.resolve(n, self.gamma) == reward)
            weights = (f"{k}={v:g}" for k, v in asdict(reward).items() if v != getattr(Reward, k))
            return next(named, f"Reward({', '.join(weights)})")
        return reward if isinstance(reward, str) else name_of(reward)

    def defaults(self) -> dict[str, Any]:
        """Every hyperparameter that a model stores, with its default for this network."""
        is_adamw = "optimizer_class" not in self.policy_kwargs  # for which weight decay is chosen
        return DEFAULTS[self.network] | ({} if is_adamw else {"weight_decay": 0.0})


def name_of(thing: Any) -> str:
    """The name of a class, a function, a partial or an instance; the same in every process."""
    thing = getattr(thing, "func", thing)
    return getattr(thing, "__name__", type(thing).__name__)


def label_of(thing: Any) -> str:
    return f"{getattr(thing, '__module__', '').partition('.')[0]}.{name_of(thing)}"


def labelled(value: Any) -> Any:
    """An argument as JSON can hold it, with a label in place of each other object."""
    if isinstance(value, Mapping):
        return {str(key): labelled(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [labelled(item) for item in value]
    value = value if isinstance(value, type) else storage.plain(value)
    return value if isinstance(value, str | int | float | list | None) else {LABEL: label_of(value)}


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
    "double": False,
    "dueling": False,
    "n_steps": 1,
    "prioritized": False,
    "replay_buffer_class": None,
    "replay_buffer_kwargs": {},
    "stats_window_size": 100,
    "tensorboard_log": None,
    "verbose": 0,
    "seed": None,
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
        "other_moves": 0.0,
    },
    "afterstate": {
        **_SHARED,
        "width": 32,
        "hidden": 32,
        "batch_size": 512,
        "learning_rate": 1e-3,
        "target_update_interval": 8,
        "tau": 0.5,
        "weight_decay": 0.0,
        "other_moves": 0.8,
    },
    **{
        network: {
            **_SHARED,
            "width": None,
            "hidden": None,
            "batch_size": 256,
            "learning_rate": 2e-3,
            "tau": 0.2,
            "weight_decay": 0.0,
            "other_moves": 0.0,
            "max_grad_norm": 10,
        }
        for network in (*STOCK, OWN)
    },
}
"""Every option that a model stores, for each kind of network."""
