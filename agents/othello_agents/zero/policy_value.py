"""AlphaZero's torch networks: a small module of ours, and any module as something to search."""

import functools
from typing import Any

import numpy as np
import torch
from torch import nn

from othello_agents.networks import own
from othello_agents.networks.layers import LegalMoves, Patterns
from othello_agents.puct import RealRules
from othello_agents.puct.real_rules import PolicyValue
from othello_agents.zero.torch_network import TorchNetwork

_CACHED_POSITIONS = 50_000


class PolicyValueNetwork(TorchNetwork):
    """A module from boards to logits and values, which is searched over the real rules."""

    def model(self, temperature: float = 1, *, for_self_play: bool = False) -> RealRules:
        evaluate: PolicyValue = functools.partial(self._evaluate, temperature, not for_self_play)
        if for_self_play and self.rebuild is not None:  # our own network is faster than a cache
            evaluate = _Cache(evaluate)
        return RealRules(evaluate, margin_weight=self.margin_weight, thread_safe=True)

    def outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        return [output.float() for output in self.module(boards)[:2]]

    def check(self, name: str, boards: torch.Tensor) -> None:
        shapes = {"logits": (self.size**2,), "values": ()}
        own.check_method(self.module, name, "forward", [boards], shapes)

    @torch.inference_mode()
    def _evaluate(
        self, temperature: float, exact: bool, boards: Any, masks: Any
    ) -> tuple[Any, Any]:
        logits, values = self.evaluate(self.outputs, self.tensor(boards).float(), exact=exact)
        priors = (logits / temperature).masked_fill(self.tensor(~masks), -torch.inf).softmax(dim=1)
        return priors.cpu().numpy(), values.cpu().numpy()


class _Cache:
    """Evaluates each position once. A root was a leaf of the last search, and openings repeat."""

    def __init__(self, evaluate: PolicyValue) -> None:
        self._evaluate, self._known = evaluate, dict[bytes, np.ndarray]()

    def __call__(self, boards: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if len(self._known) > _CACHED_POSITIONS:
            self._known.clear()
        keys = list(map(np.ndarray.tobytes, boards))
        if new := {key: index for index, key in enumerate(keys) if key not in self._known}:
            rows = list(new.values())
            found = np.column_stack(self._evaluate(boards[rows], masks[rows]))
            self._known.update(zip(new, found, strict=True))
        outputs = np.array([self._known[key] for key in keys])
        return outputs[:, :-1], outputs[:, -1]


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
