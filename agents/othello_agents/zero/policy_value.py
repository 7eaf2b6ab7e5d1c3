"""AlphaZero's torch networks: a small module of ours, and any module as something to search."""

import numpy as np
import torch
from torch import nn

from othello_agents.networks import own
from othello_agents.networks.layers import LegalMoves, Patterns
from othello_agents.puct import RealRules
from othello_agents.zero.torch_network import TorchNetwork


class PolicyValueNetwork(TorchNetwork):
    """A module from boards to logits and values, which is searched over the real rules."""

    def model(self) -> RealRules:
        return RealRules(self._evaluate, margin_weight=self.margin_weight, thread_safe=True)

    def outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        return [output.float() for output in self.module(boards)[:2]]

    def check(self, name: str, boards: torch.Tensor) -> None:
        shapes = {"logits": (self.size**2,), "values": ()}
        own.check_method(self.module, name, "forward", [boards], shapes)

    @torch.inference_mode()
    def _evaluate(self, boards: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits, values = self.outputs(self.tensor(boards).float())
        priors = logits.masked_fill(self.tensor(~masks), -torch.inf).softmax(dim=1)
        return priors.cpu().numpy(), values.cpu().numpy()


class Plain(nn.Module):
    """Pattern vectors, both sides' discs and both sides' legal moves, under two dense layers.

    Besides logits and values, it predicts the final board and its mean.
    """

    def __init__(self, size: int, width: int, hidden: int) -> None:
        super().__init__()
        squares, self.legal_moves = size * size, LegalMoves(size)
        self.patterns = Patterns(size, width, spread=0.02, gain=3)
        self.layers = nn.Sequential(
            nn.Linear(width + 4 * squares, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, 2 * squares + 2),
        )

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, ...]:
        planes, squares = self.legal_moves.planes(boards), boards.shape[1] ** 2
        outputs = self.layers(torch.cat([self.patterns(planes), planes], dim=1))
        logits, owners, values, margins = outputs.split([squares, squares, 1, 1], dim=1)
        return logits, values[:, 0].tanh(), owners.reshape(boards.shape), margins[:, 0]
