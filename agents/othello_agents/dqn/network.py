"""What a Q-network supplies: values, an optimiser, an update, and the player that it has become.

No network searches. Positions are bitboards `(n,)` in numpy, and values are in the mover's view.
"""

import copy
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import polyak_update
from torch import nn

from othello_agents.dqn.agent import Rater
from othello_agents.networks.layers import BoardNetwork
from othello_gym.engine import arrays
from othello_gym.rewards import Steps


class QNetwork(BoardNetwork, ABC):
    """Q(s, a). `scale` is a typical return, which keeps the outputs near 1 under any reward."""

    SYMMETRIC = False
    """Whether it is built to give the same values in all 8 orientations of a board."""
    DRAWS = False
    """Whether an update may draw from the global generators, as dropout does."""

    def __init__(self, size: int, scale: float) -> None:
        super().__init__(size)
        self.scale = scale

    @abstractmethod
    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        """The value `(n,)` of one legal action in each position, in units of `scale`."""

    def of_positions(self, own: np.ndarray, other: np.ndarray) -> torch.Tensor:
        """The values `(n, size * size)` of all actions in units of `scale`; -inf if illegal."""
        masks = arrays.to_masks(arrays.legal_moves(own, other, self.size), self.size)
        places = np.flatnonzero(masks)
        rows, actions = np.divmod(places, self.size**2)
        legal = self.of_actions(own[rows], other[rows], actions)
        values = legal.new_full((masks.size,), -torch.inf)
        return values.index_put_((self.tensor(places),), legal).view(masks.shape)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        """`of_positions` for observations `(n, size, size)`, in the reward's own units."""
        return self.scale * self.of_positions(*arrays.to_bitboards(observations.cpu().numpy()))

    @torch.no_grad()
    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """`of_positions` in numpy, and in the reward's own units."""
        return self.scale * self.of_positions(own, other).cpu().numpy()

    def frozen(self) -> Rater:
        """A copy that plays on the CPU."""
        return copy.deepcopy(self).cpu().requires_grad_(False).eval()

    def make_optimizer(
        self, optimizer_class: type[torch.optim.Optimizer] | None, **options: Any
    ) -> torch.optim.Optimizer:
        """The options have `lr`. Each update's learning rate is written into `param_groups`."""
        if optimizer_class is not None:
            return optimizer_class(self.parameters(), **options)
        options = {"weight_decay": 0, "fused": True, **options}
        return torch.optim.AdamW(self.parameters(), **options)

    def update(
        self,
        steps: Steps,
        paid: np.ndarray,
        *,
        target: "QNetwork",
        optimizer: torch.optim.Optimizer,
        gamma: float,
        max_grad_norm: float | None,
    ) -> float:
        """Learn from sampled after-step rows and their rewards; returns the loss."""
        said = self.of_actions(steps.own, steps.other, steps.actions)
        loss = nn.functional.mse_loss(said, target.targets(steps, paid, gamma))
        optimizer.zero_grad()
        loss.backward()
        if max_grad_norm is not None:
            nn.utils.clip_grad_norm_(self.parameters(), max_grad_norm)
        optimizer.step()
        return loss.item()

    @torch.no_grad()
    def targets(self, steps: Steps, paid: np.ndarray, gamma: float) -> torch.Tensor:
        """What the rows' moves are worth by this network's values of the next turns."""
        own, other, moves, changed = arrays.next_turns(steps.next_own, steps.next_other, self.size)
        over = steps.dones | (moves == 0)
        best = self.of_positions(own, other).amax(dim=1).masked_fill_(self.tensor(over), 0)
        weight = _next_value_weight(gamma, changed, over)
        return self.tensor(paid / self.scale) + self.tensor(weight) * best

    @torch.no_grad()
    def follow(self, network: "QNetwork", tau: float) -> None:
        """Move this share of the way to another's weights, and take over its buffers."""
        polyak_update(network.parameters(), self.parameters(), tau)
        for theirs, ours in zip(network.buffers(), self.buffers(), strict=True):
            ours.copy_(theirs)

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)


def _next_value_weight(gamma: float, changed: np.ndarray, over: np.ndarray) -> np.ndarray:
    """What the next turn's value counts for the mover: against them, unless the other must pass."""
    return np.where(over, 0.0, np.where(changed, -gamma, gamma))
