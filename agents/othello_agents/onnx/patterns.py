"""The compiled pattern network, written again in torch operations so that it can be exported.

This follows `networks/patterns/forward.py` and `policy_head.py`. Every export is compared with the
compiled code, so a change there that is missing here is an error and not a wrong file.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from othello_agents.networks import geometry
from othello_agents.networks.layers import LegalMoves
from othello_agents.networks.patterns.features import features
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.zero.afterstate import AfterstateNetwork


class Afterstates(NamedTuple):
    """The `m` legal moves of a batch, and the network's view of the position after each."""

    where: tuple[torch.Tensor, torch.Tensor]
    """Each move's board in the batch, and its action."""
    before: torch.Tensor
    """Flat boards `(m, size * size)`, with +1 for the mover."""
    after: torch.Tensor
    sign: torch.Tensor
    """-1 if the opponent moves next, +1 if the opponent must pass, and 0 if the game is over."""
    value: torch.Tensor
    """For the player who moves next, in units of the network's `scale`."""
    hidden: torch.Tensor


class PatternGraph(nn.Module):
    """What both uses of the pattern network share: playing each legal move and evaluating it."""

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__()
        size, tables = network.size, features(network.size, network.pattern_version)
        self.size, self._legal_moves = size, LegalMoves(size)
        self.rays = _buffer(geometry.rays(size) % (size * size + 1))  # off the board is one square
        # What each square of the four bitboards adds to each pattern's code.
        powers = tables.codes[:, :, 1 << np.arange(size), : tables.patterns]
        self.powers = _buffer(powers.reshape(-1, tables.patterns).astype(np.float32))
        self.first_rows = _buffer(tables.first_rows[: tables.patterns].astype(np.int64))
        self.first_folds = _buffer(tables.first_folds.astype(np.int64))
        self.folds = _buffer(tables.folds.astype(np.int32))
        # Most rows are zero because no position reaches them. They share row 0 of a smaller table.
        used = network.table.any(axis=1)
        self.compact_rows = _buffer((used * used.cumsum()).astype(np.int32))
        self.table = _buffer(np.pad(network.table[used, : network.width], ((1, 0), (0, 0))))
        layers = {name: _buffer(weights) for name, weights in network.layers().items()}
        self.matrix, self.biases = layers["matrix"], layers["biases"]
        self.outputs, self.linear = layers["outputs"], layers["linear"]
        self.offset = layers["offset"]

    def legal_moves(self, cells: torch.Tensor) -> torch.Tensor:
        return self._legal_moves(cells.unflatten(1, (self.size, self.size)))

    def phase(self, cells: torch.Tensor) -> torch.Tensor:
        played = (cells.abs().sum(dim=1).long() - 4).clamp(min=0)
        return played * len(self.offset) // (self.size**2 - 3)

    def afterstates(self, boards: torch.Tensor) -> Afterstates:
        rows, actions = self._legal_moves(boards).nonzero(as_tuple=True)
        before = boards.flatten(1).index_select(0, rows)
        after = self._play(before, actions)
        ours, theirs = self.legal_moves(after), self.legal_moves(-after)
        changed = theirs.any(dim=1, keepdim=True)
        sign = torch.where(changed[:, 0], -1.0, ours.any(dim=1).float())
        planes = torch.stack([after > 0, after < 0, ours, theirs], dim=1).float()
        planes = torch.where(changed[:, :, None], planes[:, [1, 0, 3, 2]], planes)
        value, hidden = self._evaluate(planes.flatten(1), self.phase(after))
        return Afterstates((rows, actions), before, after, sign, value, hidden)

    def by_square(
        self, boards: torch.Tensor, moves: Afterstates, values: torch.Tensor
    ) -> torch.Tensor:
        """Arrange one number per move as `(n, size * size)`, with -inf for illegal moves."""
        return torch.full_like(boards.flatten(1), -torch.inf).index_put(moves.where, values)

    def _play(self, cells: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        padded, rays = nn.functional.pad(cells, (0, 1)), self.rays.index_select(0, actions)
        along = padded.gather(1, rays.flatten(1)).view_as(rays)
        steps = torch.arange(self.size - 1)
        run = (along < 0).long().cumsum(dim=2) == steps + 1  # the opponent's discs, without a gap
        run_end = steps == run.sum(dim=2, keepdim=True)
        flipped = run & (run_end & (along > 0)).any(dim=2, keepdim=True)
        gained = torch.where(flipped, rays, actions[:, None, None]).flatten(1)
        return cells.scatter(1, torch.cat([gained, actions[:, None]], dim=1), 1.0)

    def _evaluate(
        self, planes: torch.Tensor, phase: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        codes, mirrored = (planes @ self.powers).long(), len(self.first_folds)
        folded = self.folds[codes[:, :mirrored] + self.first_folds].long()
        rows = self.first_rows + torch.cat([folded, codes[:, mirrored:]], dim=1)
        summed = nn.functional.embedding(self.compact_rows[rows], self.table).sum(dim=1)
        # Computing all phases and keeping one takes less memory than a matrix for each position.
        in_phase = (phase[:, None] == torch.arange(len(self.offset))).float()
        products = torch.einsum("mw,pwh->mph", summed.relu(), self.matrix)
        hidden = ((products * in_phase[:, :, None]).sum(dim=1) + self.biases[phase]).relu()
        value = (hidden * self.outputs[phase]).sum(dim=1) + (summed * self.linear[phase]).sum(dim=1)
        return value + self.offset[phase], hidden


class AfterstateQ(PatternGraph):
    """The afterstate DQN: from boards to Q-values."""

    def __init__(self, network: PatternNetwork) -> None:
        super().__init__(network)
        self._reward, self._future_weight = network.reward, network.gamma * network.scale
        on_edge = np.isin(np.arange(self.size), (0, self.size - 1))
        self.border = _buffer((on_edge[:, None] | on_edge).ravel().astype(np.float32))
        self.corners = _buffer((on_edge[:, None] & on_edge).ravel().astype(np.float32))

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        moves = self.afterstates(boards)
        future = self._future_weight * moves.sign * moves.value
        return self.by_square(boards, moves, self._rewards(moves) + future)

    def _rewards(self, moves: Afterstates) -> torch.Tensor:
        """The terms of `othello_gym.Reward`."""
        weights, over = self._reward, moves.sign == 0
        gained, lead = (moves.after != moves.before).float(), moves.after.sum(dim=1)
        margin = lead + lead.sign() * (moves.after == 0).sum(dim=1)
        rewards = (
            weights.flips * (gained.sum(dim=1) - 1)
            + weights.discs * lead
            + weights.border * (gained * self.border).sum(dim=1)
            + over * (weights.win * lead.sign() + weights.margin * margin / self.size**2)
        )
        if weights.potential:
            following = ~over * weights.gamma * self._potential(moves.after)
            rewards += weights.potential * (following - self._potential(moves.before))
        return rewards

    def _potential(self, cells: torch.Tensor) -> torch.Tensor:
        mobility = self.legal_moves(cells).sum(dim=1) - self.legal_moves(-cells).sum(dim=1)
        return (cells * self.corners).sum(dim=1) / 8 + mobility / self.size**2


class AfterstatePolicyValue(PatternGraph):
    """AlphaZero's afterstate network: from boards to logits and values."""

    def __init__(self, network: AfterstateNetwork) -> None:
        super().__init__(network.patterns)
        self.hidden_weights = _buffer(network.head_weights[:, : network.patterns.hidden])
        self.q_weights = _buffer(network.head_weights[:, -1])
        leads = np.arange(-(self.size**2), self.size**2 + 1)
        self.final_rewards = _buffer(network.rewards[leads].astype(np.float32))

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        moves = self.afterstates(boards)
        final = self.final_rewards[moves.after.sum(dim=1).long() + self.size**2]
        squashed = moves.value / (1 + moves.value**2).sqrt()
        q = torch.where(moves.sign == 0, final, moves.sign * squashed)
        phase = self.phase(moves.before)
        from_hidden = (moves.hidden * self.hidden_weights[phase]).sum(dim=1)
        logits = self.by_square(boards, moves, q * self.q_weights[phase] + moves.sign * from_hidden)
        q_values = torch.zeros_like(logits).index_put(moves.where, q)
        return logits, (logits.softmax(dim=1) * q_values).sum(dim=1)


def _buffer(array: np.ndarray) -> torch.Tensor:
    return nn.Buffer(torch.tensor(array))
