"""The plain Q-network."""

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.network import QNetwork
from othello_agents.dqn.plain_kernel import ACTION_ROW, FIRST_RAY_ROW, PATTERN_NUMBERS, legal_values
from othello_agents.networks import geometry
from othello_agents.networks.layers import Patterns, RowSum, is_being_traced

_RAY_NUMBERS = 2


class PlainNetwork(QNetwork):
    """Sees the board and the action's square, and knows no rule.

    Each square on one of the eight rays from the action's square gets two learned numbers, looked
    up by what lies on its ray. All rays share the table. A multi-layer perceptron does the rest.

    Its second layer and its output also get learned numbers for what lies on each line and block,
    with the action's square marked. No two of those share a table, so the network knows only as
    much about the board's symmetries as its training data shows it.
    """

    def __init__(self, size: int, scale: float, width: int, hidden: int) -> None:
        super().__init__(size, scale)
        rays = geometry.rays(size)  # [action, direction, distance]
        on_board = rays != geometry.OFF_BOARD
        # A ray's content is a number in base 3 with the digits 1 to 3, which also tell its length.
        powers = on_board * 3.0 ** (on_board.sum(axis=2, keepdims=True) - np.arange(1, size))
        self.rays = nn.Buffer(
            torch.tensor(np.where(on_board, rays, size * size)).flatten(1), persistent=False
        )
        self.powers = nn.Buffer(torch.tensor(powers * (size - 1)).float(), persistent=False)
        self.ray_rows = nn.Buffer(FIRST_RAY_ROW + torch.arange(size - 1.0), persistent=False)

        rows = FIRST_RAY_ROW + (3**size - 1) // 2 * (size - 1)
        self.table = RowSum(rows, _RAY_NUMBERS, spread=0.1, gain=8)
        self.layers = nn.Sequential(
            nn.Linear((_RAY_NUMBERS + 2) * size * size, width),
            nn.ReLU(True),
            nn.Linear(width, hidden),
            nn.ReLU(True),
            nn.Linear(hidden, 1),
        )
        self.patterns = nn.Sequential(
            Patterns(size, PATTERN_NUMBERS, spread=0, gain=2, marked=True),
            nn.Linear(PATTERN_NUMBERS, hidden + 1, bias=False),
        )

    def _legal_values(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        on_cpu = self.table.rows.is_cpu and self.table.rows.dtype == torch.float32
        if on_cpu and not torch.is_grad_enabled() and not is_being_traced():
            return self.scale * legal_values(self, boards, masks)
        rows, actions = masks.nonzero(as_tuple=True)
        values = self.of_actions(boards.index_select(0, rows), actions)
        return torch.full_like(masks, -torch.inf, dtype=values.dtype).index_put(
            (rows, actions), values
        )

    def of_actions(self, boards: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        own, other = boards.flatten(1).clamp(min=0), (-boards).flatten(1).clamp(min=0)
        rows = self._table_rows(own + 2 * other, actions)
        seen = self.table(rows.reshape(-1, 1)).reshape(-1, _RAY_NUMBERS * self.size**2)
        marked = torch.zeros_like(own).scatter(1, actions[:, None], 1.0)
        added = self.patterns(torch.cat([own, other, marked], dim=1))
        first, _, second, _, last = self.layers
        hidden = second(first(torch.cat([seen, own, other], dim=1)).relu_()) + added[:, 1:]
        return self.scale * (last(hidden.relu_())[:, 0] + added[:, 0])

    def _table_rows(self, contents: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        """Each square's row in the table, from its content: 0 if empty, 1 if own, 2 if not."""
        rows = nn.functional.pad(contents, (0, 1))  # one more square stands for all off the board
        rays, powers = self.rays.index_select(0, actions), self.powers.index_select(0, actions)
        digits = rows.gather(1, rays).view_as(powers) + 1
        ray_rows = (digits * powers).sum(dim=2, keepdim=True) + self.ray_rows
        rows = rows.scatter(1, rays, ray_rows.flatten(1)).scatter(1, actions[:, None], ACTION_ROW)
        return rows[:, :-1].long()


class PlainValue(nn.Module):
    """The value stream of the dueling plain network: from boards to `(n, 1)`."""

    def __init__(self, size: int, hidden: int) -> None:
        super().__init__()
        self.patterns = Patterns(size, hidden, spread=0, gain=2)
        self.discs = nn.Linear(2 * size * size, hidden)
        self.layers = nn.Sequential(
            nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, 1)
        )

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        planes = torch.cat([boards, -boards], dim=1).flatten(1).clamp(min=0)
        return self.layers(self.patterns(planes) + self.discs(planes))
