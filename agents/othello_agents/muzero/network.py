"""MuZero's default representation, dynamics and prediction networks.

A latent state is `(n, size * size, channels)`, from -1 to 1. The networks are wired along the
board's rays and lines, as a convolution is along its neighbours. What the channels mean, what a
move does to them, what is legal, and when and how the game ends are all learned.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from othello_agents.muzero.learned_model import LearnedModel
from othello_agents.networks import geometry
from othello_agents.zero.config import NetworkConfig
from othello_agents.zero.experience import Rows, joined
from othello_agents.zero.torch_network import Prediction
from othello_gym.engine import arrays

_SQUARE_FEATURES = 4
_GAIN = 3  # on what feeds a tanh or a sigmoid, which then learns to saturate sooner


class Dynamics(nn.Module):
    """From a state and an action to the next state, before its tanh.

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

    def forward(self, states: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        padded, places = _with_off_board(states), self.places[actions]
        inputs = padded.flatten(1).gather(1, places).view(len(states), 8, -1)
        changed = (
            self.everywhere(padded).flatten(1).scatter_add(1, places, self.along(inputs).flatten(1))
        )
        here = functional.one_hot(actions, padded.shape[1])[..., None]
        return _GAIN * (changed.view_as(padded) + here * self.placed)[:, :-1]


class Outputs(NamedTuple):
    """Everything that is predicted from a state."""

    prediction: Prediction
    rewards: torch.Tensor
    """For the move that led here, in its player's view."""
    legal: torch.Tensor
    """Logits `(n, 2 * size * size)` of both sides' legal moves."""


class Predictor(nn.Module):
    """One small network reads each line and reports to its squares; dense layers do the rest."""

    def __init__(self, size: int, channels: int, along: int, hidden: int) -> None:
        super().__init__()
        squares = size * size
        lines = [line + [squares] * (size - len(line)) for line in geometry.lines(size)]
        self.lines = nn.Buffer(torch.tensor(lines).flatten(), persistent=False)
        self.along: Any = _perceptron(size * channels, along, size * _SQUARE_FEATURES)
        self.offsets = nn.Parameter(torch.zeros(squares + 1, _SQUARE_FEATURES))
        self.layers = _perceptron(
            squares * (channels + _SQUARE_FEATURES), hidden, hidden // 2, 2 * squares + 4
        )
        self.size = size

    def forward(self, states: torch.Tensor) -> Outputs:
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
        outputs = self.layers(torch.cat([states.flatten(1), features.sigmoid()], dim=1))
        logits, owners, rest = outputs.split([squares + 1, squares, 3], dim=1)
        logits = logits + functional.pad(functional.logsigmoid(features[:, :squares]), (0, 1))
        values, margins, rewards = rest.unbind(dim=1)
        prediction = Prediction(logits, values.tanh(), margins, owners)
        return Outputs(prediction, rewards, features[:, : 2 * squares])


class RayNetwork(LearnedModel):
    """Our default model. It also learns legal moves, and to agree with the real next board."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        channels, along, hidden = (config.layers[k] for k in ("channels", "along", "hidden"))
        self.representation = nn.Linear(3, channels, bias=False)
        nn.init.orthogonal_(self.representation.weight, gain=3)
        self.dynamics = Dynamics(config.size, channels, max(1, along // 2))
        self.predictor = Predictor(config.size, channels, along, hidden)

    def represent(self, boards: np.ndarray) -> torch.Tensor:
        cells = np.eye(3, dtype=np.float32).take(boards.reshape(len(boards), -1), axis=0)
        return self.representation(self.tensor(cells)).tanh()

    def initial_inference(self, boards: np.ndarray) -> tuple[torch.Tensor, Prediction]:
        states = self.represent(boards)
        return states, self.predictor(states).prediction

    def recurrent_inference(
        self, states: torch.Tensor, actions: torch.Tensor
    ) -> tuple[torch.Tensor, Prediction, torch.Tensor]:
        states = self.dynamics(states, actions).tanh()
        prediction, rewards, _ = self.predictor(states)
        return states, prediction, rewards

    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        rows, count = joined(steps), len(steps[0].ended)
        states, raw = [self.represent(steps[0].boards)], []
        for step in steps[:-1]:
            raw.append(self.dynamics(states[-1], self.tensor(step.actions)))
            states.append(raw[-1].tanh())
        prediction, rewards, legal = self.predictor(torch.cat(states))
        with torch.no_grad():
            real_states = self.represent(rows.boards[count:])
        cross_entropy = functional.binary_cross_entropy_with_logits
        return self.prediction_losses(prediction, rows) | {
            "reward": self.reward_loss(rewards[count:], rows),
            "consistency": 10 * cross_entropy(2 * torch.cat(raw), (real_states + 1) / 2),
            "legality": 10 * cross_entropy(legal, self._legal_moves(rows.boards)),
        }

    def _legal_moves(self, boards: np.ndarray) -> torch.Tensor:
        size = self.size
        own, other = arrays.to_bitboards(boards.reshape(-1, size, size))
        return self.planes(
            arrays.legal_moves(own, other, size), arrays.legal_moves(other, own, size)
        )


def _with_off_board(states: torch.Tensor) -> torch.Tensor:
    """One more square, of zeros, which stands for all that lies beyond the edge."""
    return functional.pad(states, (0, 0, 0, 1))


def _perceptron(*widths: int) -> nn.Sequential:
    pairs = itertools.pairwise(widths)
    return nn.Sequential(
        *[layer for pair in pairs for layer in (nn.Linear(*pair), nn.ReLU(True))][:-1]
    )
