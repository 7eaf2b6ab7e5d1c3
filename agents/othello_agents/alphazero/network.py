"""The policy-value network."""

import numpy as np
import torch
from torch import nn

from othello_agents.networks.layers import Patterns
from othello_agents.puct import RealRules
from othello_agents.zero.experience import Rows
from othello_agents.zero.network import Prediction, ZeroNetwork
from othello_gym.engine import arrays
from othello_gym.system import storage

_ILLEGAL = -30.0


class AlphaZeroNetwork(ZeroNetwork):
    """Pattern vectors, both sides' discs and both sides' legal moves, under two dense layers."""

    FORMAT = storage.Format("alphazero", 1)
    UNROLL = 0

    def __init__(self, size: int, width: int = 40, hidden: int = 128) -> None:
        super().__init__(size, width=width, hidden=hidden)
        self.patterns = Patterns(size, width, spread=0.02, gain=3)
        self.layers = nn.Sequential(
            nn.Linear(width + 4 * size * size, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, 2 * size * size + 2),
        )

    def forward(self, boards: np.ndarray) -> Prediction:
        size, (own, other) = self.size, arrays.to_bitboards(boards)
        moves, replies = arrays.legal_moves(own, other, size), arrays.legal_moves(other, own, size)
        planes = self.planes(own, other, moves, replies)
        outputs = self.layers(torch.cat([self.patterns(planes), planes], dim=1))
        logits, owners, values, margins = outputs.split([size * size, size * size, 1, 1], dim=1)
        logits = logits + _ILLEGAL * (1 - planes.chunk(4, dim=1)[2])
        return Prediction(logits, values[:, 0].tanh(), margins[:, 0], owners)

    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        moving = steps[0].actions < self.size**2  # the search never asks about a pass or an end
        rows = Rows(*(column[moving] for column in steps[0]))
        return self._prediction_losses(self(rows.boards.reshape(-1, self.size, self.size)), rows)

    def model(self) -> RealRules:
        return RealRules(self._evaluate)

    @torch.inference_mode()
    def _evaluate(self, boards: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        said = self.forward(boards)
        return said.logits.softmax(dim=1).cpu().numpy(), said.values.cpu().numpy()
