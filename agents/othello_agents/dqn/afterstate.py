"""The afterstate Q-network."""

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.network import QNetwork, head, next_value_weight
from othello_agents.networks.features import features
from othello_agents.networks.layers import RowSum
from othello_gym import rewards
from othello_gym.engine import arrays
from othello_gym.rewards import Reward, Steps


class AfterstateNetwork(QNetwork):
    """Applies the rules for one move: Q is its reward, minus or plus the value of the next turn.

    The value comes from the sum of a learned vector for each of the position's `features`.
    """

    SYMMETRIC = True

    def __init__(
        self, size: int, scale: float, width: int, hidden: int, reward: Reward, gamma: float
    ) -> None:
        super().__init__(size, scale)
        self.reward, self.gamma = reward, gamma
        self.table = RowSum(int(features(size).rows.max()) + 1, width, spread=0.01, gain=6)
        self.layers = nn.Sequential(*head(width, hidden))

    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        size = self.size
        moved, waiting = arrays.play(own, other, actions, size)
        next_own, next_other, moves, changed = arrays.next_turns(moved, waiting, size)
        paid = rewards.pay(
            self.reward, Steps(own, other, actions, moved, waiting, moves == 0), size
        )
        rows = features(size).of(next_own, next_other, moves)
        value = self.layers(self.table(self.tensor(rows)))[:, 0]
        weight = next_value_weight(self.gamma, changed, moves == 0)
        return self.tensor(paid / self.scale) + self.tensor(weight) * value
