"""The two Q-networks. Neither searches.

Both score one action at a time, and are asked about legal ones only. Positions are bitboards
`(n,)` in numpy; values are tensors in units of `QNetwork.scale`, in the mover's view.
"""

from abc import ABC, abstractmethod

import numpy as np
import torch
from torch import nn

from othello_agents.networks import geometry
from othello_agents.networks.features import features
from othello_agents.networks.geometry import OFF_BOARD
from othello_agents.networks.layers import BoardNetwork, RowSum
from othello_gym import rewards
from othello_gym.engine import arrays
from othello_gym.engine.compiler import kernel
from othello_gym.errors import OthelloError, one_of
from othello_gym.rewards import Reward, Steps

NETWORKS = ("plain", "afterstate")


class QNetwork(BoardNetwork, ABC):
    """Q(s, a). `scale` is a typical return, which keeps the outputs near 1 under any reward."""

    SYMMETRIC = False
    """Whether it is built to give the same values in all 8 orientations of a board."""

    def __init__(self, size: int, scale: float) -> None:
        super().__init__(size)
        self.scale = scale

    @abstractmethod
    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        """The value `(n,)` of one legal action in each position."""

    def of_positions(self, own: np.ndarray, other: np.ndarray) -> torch.Tensor:
        """The values `(n, size * size)` of all actions; -inf for illegal ones."""
        masks = arrays.to_masks(arrays.legal_moves(own, other, self.size), self.size)
        places = np.flatnonzero(masks)
        rows, actions = np.divmod(places, self.size**2)
        legal = self.of_actions(own[rows], other[rows], actions)
        values = legal.new_full((masks.size,), -torch.inf)
        return values.index_put_((self.tensor(places),), legal).view(masks.shape)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        """`of_positions` for observations `(n, size, size)`, in the reward's own units."""
        return self.scale * self.of_positions(*arrays.to_bitboards(observations.cpu().numpy()))

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


class PlainNetwork(QNetwork):
    """Sees the board and the square in question, and knows no rule.

    Each square on one of the eight rays from that square gets a few learned numbers, looked up
    by what lies on its ray. All rays share the table. A multi-layer perceptron does the rest.
    """

    def __init__(self, size: int, scale: float, width: int, hidden: int) -> None:
        super().__init__(size, scale)
        self._rays = geometry.rays(size)
        ray_patterns, numbers = (3**size - 1) // 2, 2
        self.table = RowSum(4 + ray_patterns * (size - 1), numbers, spread=0.1, gain=8)
        self.layers = nn.Sequential(
            nn.Linear((numbers + 2) * size * size, width), *_head(width, hidden)
        )

    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        codes = np.empty((len(own), self.size**2), np.int64)
        _ray_codes(arrays.words(own), arrays.words(other), arrays.words(actions), self._rays, codes)
        seen = self.table(self.tensor(codes).view(-1, 1)).view(*codes.shape, 2).flatten(1)
        return self.layers(torch.cat([seen, self.planes(own, other)], dim=1))[:, 0]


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
        self.layers = nn.Sequential(*_head(width, hidden))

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


def next_value_weight(gamma: float, changed: np.ndarray, over: np.ndarray) -> np.ndarray:
    """What the next turn's value counts for the mover: against them, unless the other must pass."""
    return np.where(over, 0.0, np.where(changed, -gamma, gamma))


def make_network(
    network: str, size: int, reward: object, gamma: float, width: int, hidden: int
) -> QNetwork:
    """A new network. `reward` is weights, or anything else for a reward of unknown form."""
    weights = reward if isinstance(reward, Reward) else rewards.BUILT_IN["shaped"]
    scale = max(1.0, abs(weights.win) + abs(weights.margin))
    if one_of("network", network, NETWORKS) == "plain":
        return PlainNetwork(size, scale, width, hidden)
    if not isinstance(reward, Reward):
        raise OthelloError(
            "the afterstate network works out rewards itself, so it needs a built-in reward or"
            " weights; the plain network learns from any"
        )
    return AfterstateNetwork(size, scale, width, hidden, reward, gamma)


def _head(width: int, hidden: int) -> list[nn.Module]:
    return [nn.ReLU(True), nn.Linear(width, hidden), nn.ReLU(True), nn.Linear(hidden, 1)]


@kernel
def _ray_codes(
    own: np.ndarray, other: np.ndarray, actions: np.ndarray, rays: np.ndarray, codes: np.ndarray
) -> None:
    """Each square's table row: 0 to 2 by its content, 3 for the action, and from 4 on the rays."""
    for i in range(len(own)):
        for square in range(codes.shape[1]):
            codes[i, square] = (own[i] >> square & 1) + 2 * (other[i] >> square & 1)
        codes[i, actions[i]] = 3
        for ray in rays[actions[i]]:
            pattern = length = 0
            while length < len(ray) and ray[length] != OFF_BOARD:
                pattern = 3 * pattern + 1 + codes[i, ray[length]]  # digits 1 to 3 keep the length
                length += 1
            for distance in range(length):
                codes[i, ray[distance]] = 4 + pattern * len(ray) + distance
