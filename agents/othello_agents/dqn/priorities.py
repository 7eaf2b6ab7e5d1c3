"""Prioritized experience replay (Schaul et al., 2016), in its proportional form."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

from othello_gym.errors import check_float

_MIN_ERROR = 1e-3  # in typical returns; it keeps every transition in use


class PrioritizedBuffer(ReplayBuffer):
    """Draws a transition with a probability in proportion to `|error| ** alpha`.

    Args:
        alpha: 0 draws uniformly.
        beta: how far the importance weights undo that bias; 1 undoes it fully.
    """

    def __init__(self, *args: Any, alpha: float = 0.6, beta: float = 0.5, **options: Any) -> None:
        super().__init__(*args, **options)
        self.alpha, self.beta = check_float("alpha", alpha, 0, 1), check_float("beta", beta, 0, 1)
        self.highest = 1.0  # the highest priority so far
        # A sum tree: node i has the children 2i and 2i + 1, and the leaves are the priorities.
        self._depth = (self.dones.size - 1).bit_length()
        self._sums = np.zeros(2 << self._depth)

    @property
    def priorities(self) -> np.ndarray:
        """Of each transition, in the shape of `dones`."""
        return self._sums[1 << self._depth :][: self.dones.size].reshape(self.dones.shape)

    def add(self, *row: Any, **named: Any) -> None:
        """A new transition gets the highest priority so far, so it is soon drawn."""
        self.set_priorities(self.pos * self.n_envs + np.arange(self.n_envs), self.highest)
        super().add(*row, **named)

    def reset(self) -> None:
        super().reset()
        self._sums[:] = 0

    def draw(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The flat indices of some transitions, and their weights, of which the largest is 1."""
        nodes, remaining = np.ones(count, np.int64), rng.random(count) * self._sums[1]
        for _ in range(self._depth):
            left = self._sums[2 * nodes]
            # Rounding must not lead into an empty part of the tree.
            goes_right = (remaining >= left) & (self._sums[2 * nodes + 1] > 0)
            nodes, remaining = 2 * nodes + goes_right, remaining - left * goes_right
        weights = self._sums[nodes] ** -self.beta
        return nodes - (1 << self._depth), weights / weights.max()

    def update(self, indices: np.ndarray, errors: torch.Tensor) -> None:
        """Take the errors of drawn transitions, in typical returns."""
        priorities = (errors.detach().abs().cpu().numpy() + _MIN_ERROR) ** self.alpha
        self.highest = max(self.highest, float(priorities.max()))
        self.set_priorities(indices, priorities)

    def set_priorities(self, indices: np.ndarray, priorities: Any) -> None:
        nodes = indices + (1 << self._depth)
        self._sums[nodes] = priorities
        for _ in range(self._depth):
            nodes = nodes >> 1
            self._sums[nodes] = self._sums[2 * nodes] + self._sums[2 * nodes + 1]
