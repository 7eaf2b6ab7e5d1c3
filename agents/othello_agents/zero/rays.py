"""MuZero's default representation, dynamics and prediction networks.

A latent state is `(n, size * size, channels)`, from -1 to 1. The networks are wired along the
board's rays and lines, as a convolution is along its neighbours. What the channels mean, what a
move does to them, what is legal, and when and how the game ends are all learned.
"""

import itertools
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from othello_agents.networks import geometry
from othello_agents.networks.layers import LegalMoves, Patterns

_SQUARE_FEATURES = 4
_GAIN = 3  # on what feeds a tanh or a sigmoid, which then learns to saturate sooner


class Dynamics(nn.Module):
    """From a state and an action to the next state. The predictor reads the reward from that.

    One layer acts on every square, and one small network on each ray from the action's square.
    """

    def __init__(self, size: int, channels: int, hidden: int) -> None:
        super().__init__()
        squares = size * size
        rays = np.pad(geometry.rays(size), [(0, 1), (0, 0), (0, 0)], constant_values=-1)  # a pass
        places = (rays[..., None] % (squares + 1)) * channels + np.arange(channels)
        self.places = nn.Buffer(torch.tensor(places).flatten(1), persistent=False)
        self.everywhere = nn.Linear(channels, channels)
        self.placed = nn.Parameter(torch.zeros(channels))
        self.along = _perceptron((size - 1) * channels, hidden, (size - 1) * channels)

    def forward(self, states: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, None]:
        padded, places = _with_off_board(states), self.places[actions]
        inputs = padded.flatten(1).gather(1, places).view(len(states), 8, -1)
        changed = (
            self.everywhere(padded).flatten(1).scatter_add(1, places, self.along(inputs).flatten(1))
        )
        here = functional.one_hot(actions, padded.shape[1])[..., None]
        return (_GAIN * (changed.view_as(padded) + here * self.placed)[:, :-1]).tanh(), None


class Predictor(nn.Module):
    """One small network reads each line and reports to its squares; dense layers do the rest.

    It returns logits, values, the reward of the move that led here, the final board, its mean, and
    logits `(n, 2 * size * size)` of both sides' legal moves.
    """

    def __init__(self, size: int, channels: int, along: int, hidden: int, width: int) -> None:
        super().__init__()
        squares = size * size
        lines = [line + [squares] * (size - len(line)) for line in geometry.lines(size)]
        self.lines = nn.Buffer(torch.tensor(lines).flatten(), persistent=False)
        self.along: Any = _perceptron(size * channels, along, size * _SQUARE_FEATURES)
        self.offsets = nn.Parameter(torch.zeros(squares + 1, _SQUARE_FEATURES))
        self.layers = _perceptron(
            squares * (channels + _SQUARE_FEATURES) + width, hidden, hidden // 2, 2 * squares + 4
        )
        self.size = size

    def forward(self, states: torch.Tensor, *patterns: torch.Tensor) -> tuple[torch.Tensor, ...]:
        count, squares, channels = states.shape
        # With the batch last, gathering and scattering squares copies whole rows.
        inputs = _with_off_board(states).permute(1, 2, 0).contiguous()[self.lines]
        inputs = inputs.view(-1, self.size * channels, count)
        first, _, second = self.along
        inner = torch.baddbmm(first.bias[:, None], first.weight.expand(len(inputs), -1, -1), inputs)
        reports = torch.bmm(second.weight.expand(len(inputs), -1, -1), inner.relu_())
        features = (
            self.offsets[..., None]
            .expand(-1, -1, count)
            .index_add(0, self.lines, reports.view(-1, _SQUARE_FEATURES, count))
        )
        features = (_GAIN * features[:-1]).permute(2, 1, 0).flatten(1)
        outputs = self.layers(torch.cat([states.flatten(1), features.sigmoid(), *patterns], dim=1))
        logits, owners, rest = outputs.split([squares + 1, squares, 3], dim=1)
        logits = logits + functional.pad(functional.logsigmoid(features[:, :squares]), (0, 1))
        values, margins, rewards = rest.unbind(dim=1)
        return logits, values.tanh(), rewards, owners, margins, features[:, : 2 * squares]


class Rays(nn.Module):
    """Our model, with the three methods that a user's has.

    With a `width`, the predictor also gets pattern vectors of the board that a state decodes to.
    """

    def __init__(self, size: int, channels: int, along: int, hidden: int, width: int = 0) -> None:
        super().__init__()
        self.representation, self.legal_moves = nn.Linear(3, channels, bias=False), LegalMoves(size)
        nn.init.orthogonal_(self.representation.weight, gain=3)
        self.dynamics = Dynamics(size, channels, max(1, along // 2))
        self.predictor = Predictor(size, channels, along, hidden, width)
        self.patterns = Patterns(size, width, spread=0.02, gain=3) if width else None

    def represent(self, boards: torch.Tensor) -> torch.Tensor:
        cells = boards.flatten(1)
        return self.representation(
            torch.stack([cells == 0, cells > 0, cells < 0], 2).float()
        ).tanh()

    def predict(self, states: torch.Tensor) -> tuple[torch.Tensor, ...]:
        if self.patterns is None:
            return self.predictor(states)
        codes = self.representation.weight.detach().tanh()  # of no disc, an own one and the other's
        empty, own, other = (states.detach() @ codes - codes.square().sum(dim=0) / 2).unbind(dim=2)
        nearest = [own > torch.maximum(empty, other), other > torch.maximum(empty, own)]
        return self.predictor(states, self.patterns(torch.cat(nearest, dim=1).float()))

    def both_sides_moves(self, boards: torch.Tensor) -> torch.Tensor:
        """The training target for the predicted legal moves, of boards `(steps, n, size, size)`."""
        planes = self.legal_moves.planes(boards.flatten(0, 1))
        return planes.chunk(2, dim=1)[1].unflatten(0, boards.shape[:2])


def _with_off_board(states: torch.Tensor) -> torch.Tensor:
    """One more square, of zeros, which stands for all that lies beyond the edge."""
    return functional.pad(states, (0, 0, 0, 1))


def _perceptron(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(
        *[layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU(True))][:-1]
    )
