"""What the torch networks of AlphaZero and MuZero share, and their optimiser."""

import contextlib
import copy
from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch.nn import functional

from othello_agents.networks import weights
from othello_agents.networks.layers import BoardNetwork
from othello_agents.training import isolation, states
from othello_agents.zero import experience
from othello_agents.zero.config import NetworkConfig, TrainConfig
from othello_agents.zero.experience import Rows
from othello_agents.zero.network import Arrays, ZeroNetwork

_VALUE_WEIGHT = 2


class Prediction(NamedTuple):
    """For the player to act. Only our own networks predict the last two, to learn faster."""

    logits: torch.Tensor
    values: torch.Tensor
    margins: torch.Tensor | None = None
    """The final lead in discs, as a share of the board."""
    owners: torch.Tensor | None = None
    """The final disc on each square."""


class TorchNetwork(BoardNetwork, ZeroNetwork):
    """A network that is in training mode only while it is updated."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config.size)
        self.config = config

    @abstractmethod
    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        """The weighted terms of the loss, for sampled rows and the unrolled ones that follow."""

    def prediction_losses(self, prediction: Prediction, rows: Rows) -> dict[str, torch.Tensor]:
        logits, values, margins, owners = prediction
        policies = self.tensor(rows.policies)[:, : logits.shape[1]]
        losses = {
            "policy": functional.cross_entropy(logits, policies),
            "value": _VALUE_WEIGHT * functional.mse_loss(values, self.tensor(rows.values)),
        }
        if margins is not None and owners is not None:
            last_boards = self.tensor(rows.last_boards).float()
            losses["margin"] = _VALUE_WEIGHT * functional.mse_loss(margins, last_boards.mean(dim=1))
            losses["ownership"] = functional.mse_loss(owners, last_boards)
        return losses

    def new_optimizer(self, device: Any) -> "TorchOptimizer":
        return TorchOptimizer(self, isolation.find_device(device))

    def frozen(self, *, cpu: bool = True) -> Self:
        twin = copy.deepcopy(self).requires_grad_(False)
        return twin.cpu() if cpu else twin

    def to_arrays(self, *, compact: bool = False) -> dict[str, np.ndarray]:
        return weights.halved(states.of_module(self)) if compact else states.of_module(self)

    def load_arrays(self, arrays: Arrays) -> None:
        states.into_module(self, arrays)

    @contextlib.contextmanager
    def single_threaded(self) -> Iterator[None]:
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


class TorchOptimizer:
    """AdamW on the sum of a network's losses."""

    def __init__(self, network: TorchNetwork, device: torch.device) -> None:
        self._network, self._device = network.to(device), device
        self._adam = torch.optim.AdamW(network.parameters(), fused=True)

    @torch.enable_grad()
    def update(
        self, rows: Rows, config: TrainConfig, rate: float, rng: np.random.Generator
    ) -> dict[str, float]:
        network = self._network
        steps = experience.sample(rows, network.size, config.batch_size, config.unroll, rng)
        try:  # dropout draws from the model's own generator, so that a resumed run ends the same
            with isolation.seeded(int(rng.integers(2**32)), self._device):
                losses = network.train().losses(steps)
        finally:
            network.eval()
        torch.stack(list(losses.values())).sum().backward()
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        self._adam.zero_grad()
        return {name: loss.item() for name, loss in losses.items()}

    def to_arrays(self) -> dict[str, np.ndarray]:
        return states.of_optimizer(self._adam)

    def load_arrays(self, arrays: Arrays) -> None:
        states.into_optimizer(self._adam, arrays)
