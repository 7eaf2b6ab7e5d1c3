"""AlphaZero's torch networks: a small one of ours, and the wrapper of a user's."""

from abc import abstractmethod

import numpy as np
import torch
from torch import nn

from othello_agents.networks.layers import Patterns
from othello_agents.puct import RealRules
from othello_agents.zero.config import NetworkConfig
from othello_agents.zero.experience import Rows
from othello_agents.zero.own import OwnNetwork
from othello_agents.zero.torch_network import Prediction, TorchNetwork
from othello_gym.engine import arrays


class PolicyValueNetwork(TorchNetwork):
    """Is searched over the real rules, and learns from single positions."""

    @abstractmethod
    def predict(self, boards: np.ndarray) -> Prediction:
        """For int8 boards `(n, size, size)`. Illegal moves are not masked yet."""

    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        boards = steps[0].boards.reshape(-1, self.size, self.size)
        return self.prediction_losses(self._masked(boards, arrays.legal_masks(boards)), steps[0])

    def model(self) -> RealRules:
        return RealRules(self._evaluate, margin_weight=self.config.margin_weight)

    def _masked(self, boards: np.ndarray, masks: np.ndarray) -> Prediction:
        prediction = self.predict(boards)
        lowest = torch.finfo(torch.float32).min / 2  # the loss multiplies it by 0, so not -inf
        return prediction._replace(
            logits=prediction.logits.masked_fill(self.tensor(~masks), lowest)
        )

    @torch.inference_mode()
    def _evaluate(self, boards: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        prediction = self._masked(boards, masks)
        return prediction.logits.softmax(dim=1).cpu().numpy(), prediction.values.cpu().numpy()


class PlainNetwork(PolicyValueNetwork):
    """Pattern vectors, both sides' discs and both sides' legal moves, under two dense layers."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        squares, width, hidden = config.size**2, config.layers["width"], config.layers["hidden"]
        self.patterns = Patterns(config.size, width, spread=0.02, gain=3)
        self.layers = nn.Sequential(
            nn.Linear(width + 4 * squares, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, 2 * squares + 2),
        )

    def predict(self, boards: np.ndarray) -> Prediction:
        size, (own, other) = self.size, arrays.to_bitboards(boards)
        moves, replies = arrays.legal_moves(own, other, size), arrays.legal_moves(other, own, size)
        planes = self.planes(own, other, moves, replies)
        outputs = self.layers(torch.cat([self.patterns(planes), planes], dim=1))
        logits, owners, values, margins = outputs.split([size * size, size * size, 1, 1], dim=1)
        return Prediction(logits, values[:, 0].tanh(), margins[:, 0], owners)


class OwnPolicyValueNetwork(OwnNetwork, PolicyValueNetwork):
    """A user's module from boards to logits and values."""

    def predict(self, boards: np.ndarray) -> Prediction:
        logits, values = self.module(self.tensor(boards).float())
        return Prediction(logits.float(), values.float())

    def checked_outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        shapes = {"logits": (self.size**2,), "values": ()}
        return self.checked_call("forward", [boards], shapes)
