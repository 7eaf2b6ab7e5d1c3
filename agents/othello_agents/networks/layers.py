"""What our networks are built from: inputs as planes, and sparse first layers."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import nn

from othello_agents.networks import geometry
from othello_gym.engine import arrays
from othello_gym.engine.compiler import kernel


class BoardNetwork(nn.Module):
    """A network for one board size, whose inputs come from numpy."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """An array on the network's device, with floats in single precision."""
        array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        return torch.from_numpy(array).to(next(self.parameters()).device)

    def planes(self, *bitboards: np.ndarray) -> torch.Tensor:
        """Some bitboards `(n,)`, side by side as rows of 0 and 1."""
        cells = arrays.to_masks(np.stack(bitboards, axis=1).ravel(), self.size)
        return self.tensor(cells.view(np.uint8).reshape(-1, len(bitboards) * self.size**2)).float()


class RowSum(nn.Module):
    """Maps indices `(n, k)` to the sum of those `k` rows, `(n, width)`.

    A row is used far less often than a dense weight, so the sum is multiplied by `gain`, which
    under Adam makes the rows learn that much faster.
    """

    def __init__(self, rows: int, width: int, *, spread: float, gain: float) -> None:
        super().__init__()
        self.rows = nn.Parameter(torch.randn(rows, width) * spread / gain)
        self.gain = gain

    def forward(self, indices: torch.Tensor) -> torch.Tensor:
        if self.rows.is_cpu:
            return self.gain * _SumOnCpu.apply(self.rows, indices)
        return self.gain * nn.functional.embedding(indices, self.rows).sum(dim=1)


class Patterns(RowSum):
    """Sums a learned vector for what lies on each line and each small block of squares.

    Its input is planes, of which the first two are the discs of the two sides. If `marked`, the
    third singles out some empty squares.
    """

    def __init__(
        self, size: int, width: int, *, spread: float, gain: float, marked: bool = False
    ) -> None:
        groups, digits = geometry.patterns(size), (1, -1, 2) if marked else (1, -1)
        base, powers = len(digits) + 1, torch.zeros(size * size, len(groups))
        for index, squares in enumerate(groups):
            powers[squares, index] = float(base) ** torch.arange(len(squares))
        *starts, rows = itertools.accumulate((base ** len(group) for group in groups), initial=0)
        super().__init__(rows, width, spread=spread, gain=gain)
        self.powers = nn.Buffer(torch.cat([digit * powers for digit in digits]), persistent=False)
        self.middles = nn.Buffer(torch.tensor(starts) + powers.sum(dim=0).long(), persistent=False)

    def forward(self, planes: torch.Tensor) -> torch.Tensor:
        return super().forward((planes[:, : len(self.powers)] @ self.powers).long() + self.middles)


class _SumOnCpu(torch.autograd.Function):
    """`embedding_bag`, without the sort of all indices that torch's gradient begins with."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        context.indices, context.shape = indices, rows.shape
        if indices.shape[1] == 1:
            return torch.from_numpy(rows.detach().numpy().take(indices.numpy()[:, 0], axis=0))
        return nn.functional.embedding_bag(indices, rows.detach(), mode="sum")

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        total = gradient.new_zeros(context.shape)
        _scatter(total.numpy(), context.indices.numpy(), gradient.contiguous().numpy())
        return total, None


@kernel
def _scatter(total: np.ndarray, indices: np.ndarray, gradient: np.ndarray) -> None:
    for sample in range(indices.shape[0]):
        for place in range(indices.shape[1]):
            row = np.uint64(indices[sample, place])
            for column in range(total.shape[1]):
                total[row, column] += gradient[sample, column]
