"""Q-networks: what the DQN asks of one, a user's module as one, and the dueling form of either.

Boards are `(n, size, size)` with +1 for the player to act. Values are in the reward's own units.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.utils import polyak_update
from torch import nn

from othello_agents.networks.layers import LegalMoves, check_boards, is_being_traced
from othello_agents.networks.module import BoardNetwork
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError


class QNetwork(BoardNetwork):
    """Q(s, a). `scale` is a typical return, which keeps the outputs near 1 under any reward."""

    SYMMETRIC = False
    """Whether it is built to give the same values in all 8 orientations of a board."""

    exact = True
    """False during an update, when a user's layers may run in bfloat16."""

    def __init__(self, size: int, scale: float) -> None:
        super().__init__(size)
        self.scale, self.legal_moves = scale, LegalMoves(size)

    def forward(self, boards: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
        """Q `(n, size * size)`, with -inf for illegal moves. `masks` saves working those out."""
        boards = check_boards(boards, self.size)
        if masks is None:
            masks = self.legal_moves(boards)
        elif not is_being_traced() and masks.shape != (len(boards), self.size**2):
            raise OthelloError(f"the masks must have the shape ({len(boards)}, {self.size**2})")
        return self._accelerated_values(boards, masks.bool())

    def _accelerated_values(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        if self.training or self.rebuild is None:  # batch norm must see the whole batch
            return self._legal_values(boards, masks)
        (values,) = self.evaluate(
            lambda *x: [self._legal_values(*x)], boards, masks, exact=self.exact
        )
        return values

    def _legal_values(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """`forward`, for float32 boards that are known to be valid."""
        raise NotImplementedError

    def of_actions(self, boards: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """Q `(n,)` of one legal action on each board."""
        return self(boards).gather(1, actions[:, None])[:, 0]

    @torch.no_grad()
    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """`forward` in numpy, for bitboards `(n,)`."""
        boards = self.tensor(arrays.to_boards(own, other, self.size)).float()
        masks = arrays.to_masks(arrays.legal_moves(own, other, self.size), self.size)
        return self._accelerated_values(boards, self.tensor(masks)).cpu().numpy()

    def outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        return [self._legal_values(boards, torch.ones_like(boards.flatten(1), dtype=torch.bool))]

    def make_optimizer(
        self, optimizer_class: type[torch.optim.Optimizer] | None, **options: Any
    ) -> torch.optim.Optimizer:
        if optimizer_class is not None:
            return optimizer_class(self.parameters(), **options)
        return torch.optim.AdamW(self.parameters(), **{"weight_decay": 0, "fused": True, **options})

    def follow(self, network: "QNetwork", tau: float) -> None:
        """Move this share of the way to another network's weights, and copy its buffers."""
        polyak_update(network.parameters(), self.parameters(), tau)
        for theirs, ours in zip(network.buffers(), self.buffers(), strict=True):
            ours.copy_(theirs)

    def set_training_mode(self, mode: bool) -> None:
        self.train(mode)

    @contextlib.contextmanager
    def training_mode(self) -> Iterator[None]:
        """Dropout and batch norm are in training mode only inside this block."""
        self.train()
        try:
            yield
        finally:
            self.eval()


class ModuleNetwork(QNetwork):
    """A user's module, or Stable-Baselines3's, from boards to the Q-values of all squares."""

    def __init__(self, size: int, module: nn.Module) -> None:
        super().__init__(size, scale=1.0)
        self.module = module

    def _legal_values(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return self.module(boards).float().masked_fill(~masks, -torch.inf)

    def of_actions(self, boards: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return self.module(boards).float().gather(1, actions[:, None])[:, 0]


class DuelingNetwork(QNetwork):
    """Q = V + A - the mean of A over the legal moves (Wang et al., 2016).

    Args:
        advantage: gives A.
        value: a module from boards to `(n, k)` numbers, whose mean is V in typical returns.
    """

    def __init__(self, advantage: QNetwork, value: nn.Module) -> None:
        super().__init__(advantage.size, advantage.scale)
        self.advantage, self.value = advantage, value

    def _legal_values(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        advantages = self.advantage._legal_values(boards, masks)
        mean = advantages.masked_fill(~masks, 0).sum(dim=1) / masks.sum(dim=1).clamp(min=1)
        return advantages + (self.scale * self.value(boards).mean(dim=1) - mean)[:, None]
