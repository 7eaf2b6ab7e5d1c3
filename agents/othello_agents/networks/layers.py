"""What our torch networks are built from: the legal moves, and sparse first layers."""

import itertools
from typing import Any

import numpy as np
import torch
from torch import nn

from othello_agents.networks import geometry
from othello_gym.engine import arrays
from othello_gym.engine.compiler import kernel
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_int


def is_being_traced() -> bool:
    """Whether torch is recording a graph, which cannot depend on the values in its tensors."""
    return torch.jit.is_tracing() or torch.compiler.is_compiling()


def check_boards(boards: torch.Tensor, size: int) -> torch.Tensor:
    """The boards as float32, if they have the shape `(n, size, size)` and hold -1, 0 and +1."""
    if is_being_traced() or getattr(boards, "is_meta", False):
        return boards.float()
    if not torch.is_tensor(boards) or boards.shape[1:] != (size, size):
        given = tuple(boards.shape) if torch.is_tensor(boards) else f"a {type(boards).__name__}"
        raise OthelloError(f"boards must be a tensor of the shape (n, {size}, {size}), not {given}")
    if not torch.equal(boards, boards.sign()):
        raise OthelloError(
            "a board holds +1 for the player to act, -1 for the opponent and 0 for an empty square"
        )
    return boards.float()


class LegalMoves:
    """The rules in torch operations: from boards `(n, size, size)` to masks `(n, size * size)`."""

    def __init__(self, size: int) -> None:
        self._rays = torch.tensor(geometry.rays(size) % (size * size + 1))  # the last is off board

    def __call__(self, boards: torch.Tensor) -> torch.Tensor:
        cells = boards.flatten(1)
        along = nn.functional.pad(cells, (0, 1))[:, self._rays.to(boards.device)].unbind(dim=3)
        run, flanked = along[0] < 0, torch.zeros_like(along[0], dtype=torch.bool)
        # `run` marks the rays on which only the opponent's discs came so far.
        for cell in along[1:]:
            run, flanked = run & (cell < 0), flanked | (run & (cell > 0))
        return flanked.any(dim=2) & (cells == 0)

    def planes(self, boards: torch.Tensor) -> torch.Tensor:
        """Both sides' discs and then both sides' legal moves: 0 and 1, `(n, 4 * size * size)`."""
        if is_being_traced() or not boards.is_cpu:
            cells = boards.flatten(1)
            return torch.cat([cells > 0, cells < 0, self(boards), self(-boards)], dim=1).float()
        size, (own, other) = boards.shape[1], arrays.to_bitboards(boards.detach().numpy())
        moves, replies = arrays.legal_moves(own, other, size), arrays.legal_moves(other, own, size)
        masks = arrays.to_masks(np.stack([own, other, moves, replies], axis=1).ravel(), size)
        return torch.from_numpy(masks.reshape(-1, 4 * size * size).astype(np.float32))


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
        if self.rows.is_cpu and not is_being_traced():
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


class PatternEncoder(nn.Module):
    """A first layer for your own network: from boards `(n, size, size)` to `(n, width)`.

    It adds up one learned vector for the content of each row, column and diagonal, and of each
    block of 2x3 squares. That takes a few dozen look-ups, far less work than a convolution.

    Args:
        size: the board size: 4, 6 or 8.
        width: the length of the vectors.
    """

    def __init__(self, size: int, width: int) -> None:
        super().__init__()
        self.size, self.width = check_choice("board size", size, SIZES), check_int("width", width)
        self.patterns = Patterns(size, width, spread=0.02, gain=3)

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        """The boards hold +1 for the player to act, -1 for the opponent and 0 for no disc."""
        cells = check_boards(boards, self.size).flatten(1)
        return self.patterns(torch.cat([cells, -cells], dim=1).clamp(min=0))


class _SumOnCpu(torch.autograd.Function):
    """`embedding_bag`, without the sort of all indices that torch's gradient begins with."""

    @staticmethod
    def forward(context: Any, rows: torch.Tensor, indices: torch.Tensor) -> torch.Tensor:
        context.indices, context.shape = indices, rows.shape
        if indices.shape[1] == 1:
            return rows.detach().index_select(0, indices[:, 0])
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
