"""The plain Q-network."""

from typing import Any

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.network import QNetwork
from othello_agents.networks import geometry
from othello_agents.networks.geometry import OFF_BOARD
from othello_agents.networks.layers import Patterns, RowSum
from othello_gym.engine import arrays
from othello_gym.engine.compiler import kernel

_PATTERN_NUMBERS = 8


class PlainNetwork(QNetwork):
    """Sees the board and the square in question, and knows no rule.

    Each square on one of the eight rays from that square gets a few learned numbers, looked up
    by what lies on its ray. All rays share the table. A multi-layer perceptron does the rest.

    Its second layer and its output also get learned numbers for what lies on each line and block,
    with the square in question marked. No two of those share a table, so the network knows nothing
    of the board's symmetries beyond what its rows show it.
    """

    def __init__(self, size: int, scale: float, width: int, hidden: int) -> None:
        super().__init__(size, scale)
        self._rays = geometry.rays(size)
        ray_patterns, numbers = (3**size - 1) // 2, 2
        self.table = RowSum(4 + ray_patterns * (size - 1), numbers, spread=0.1, gain=8)
        self.layers = nn.Sequential(
            nn.Linear((numbers + 2) * size * size, width),
            nn.ReLU(True),
            nn.Linear(width, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, 1),
        )
        self.patterns = nn.Sequential(
            Patterns(size, _PATTERN_NUMBERS, spread=0, gain=2, marked=True),
            nn.Linear(_PATTERN_NUMBERS, hidden + 1, bias=False),
        )

    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        codes = np.empty((len(own), self.size**2), np.int64)
        _ray_codes(arrays.words(own), arrays.words(other), arrays.words(actions), self._rays, codes)
        seen = self.table(self.tensor(codes).view(-1, 1)).view(*codes.shape, 2).flatten(1)
        planes = self.planes(own, other, np.left_shift(1, actions, dtype=np.int64))
        added, discs = self.patterns(planes), planes[:, : 2 * self.size**2]
        first, _, second, _, last = self.layers
        hidden = second(first(torch.cat([seen, discs], dim=1)).relu_()) + added[:, 1:]
        return last(hidden.relu_())[:, 0] + added[:, 0]

    def _load_from_state_dict(self, state: Any, prefix: str, *more: Any) -> None:
        """Format 1 has no patterns. With a table of zeros it plays the same, and can learn some."""
        ours = self.patterns.state_dict(prefix=f"{prefix}patterns.")
        if state.keys().isdisjoint(ours):
            table = f"{prefix}patterns.0.rows"
            state |= ours | {table: torch.zeros_like(ours[table])}
        super()._load_from_state_dict(state, prefix, *more)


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
