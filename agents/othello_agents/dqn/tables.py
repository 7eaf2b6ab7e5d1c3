"""A sparse first layer: sums of rows of a learned table."""

from typing import Any

import numpy as np
import torch
from torch import nn

from othello_gym.engine.compiler import kernel


class Table(nn.Module):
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
        return self.gain * nn.functional.embedding_bag(indices, self.rows, mode="sum")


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
