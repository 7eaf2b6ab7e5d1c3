"""What a DQN is built from, and its folder's format."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

from othello_agents.dqn.networks import QNetwork, make_network
from othello_gym import rewards, storage
from othello_gym.rewards import Reward, RewardFunction

FORMAT = storage.Format("dqn", 1)
PLAYING_PREFIX = "q_net_target."
"""The tensors that play: the target network is a moving average, and the stronger of the two."""


@dataclass(frozen=True)
class Design:
    """All that it takes to build the network again."""

    network: str
    size: int
    reward: Reward | RewardFunction | str
    """A string is "recorded", or the name of a function, which a file cannot hold."""
    gamma: float
    width: int
    hidden: int

    def build(self) -> QNetwork:
        return make_network(**vars(self))

    def to_dict(self) -> dict[str, Any]:
        if isinstance(self.reward, Reward):
            return vars(self) | {"reward": asdict(self.reward)}
        named = self.reward if isinstance(self.reward, str) else rewards.name_of(self.reward)
        return vars(self) | {"reward": named}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        reward = stored["reward"]
        return cls(**{**stored, "reward": reward if isinstance(reward, str) else Reward(**reward)})


DEFAULTS: dict[str, dict[str, Any]] = {
    "plain": {
        "width": 256,
        "hidden": 64,
        "batch_size": 512,
        "learning_rate": 3e-3,
        "tau": 0.12,
        "weight_decay": 0.1,
        "other_moves": 0.0,
    },
    "afterstate": {
        "width": 32,
        "hidden": 32,
        "batch_size": 1024,
        "learning_rate": 2e-3,
        "tau": 0.35,
        "weight_decay": 0.0,
        "other_moves": 0.8,
    },
}
