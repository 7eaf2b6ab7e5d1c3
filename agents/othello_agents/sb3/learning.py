"""A network for Stable-Baselines3's algorithms. Saved models name this module."""

import gymnasium as gym
import torch
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from othello_agents.sb3 import forms
from othello_gym.envs.observations import board_size, without_mask


class BoardCNN(BaseFeaturesExtractor):
    """A small convolutional features extractor for boards or planes, with or without the mask.

    Use it as `policy_kwargs={"features_extractor_class": BoardCNN}`. The default extractor of
    `CnnPolicy` needs a larger image than a board.

    Args:
        observation_space: the environment's; Stable-Baselines3 passes it.
        features_dim: the number of output features.
        channels: the number of channels in each of the two convolutional layers.
    """

    def __init__(
        self, observation_space: gym.Space, features_dim: int = 128, channels: int = 32
    ) -> None:
        super().__init__(observation_space, features_dim)
        self.planes_last = forms.has_planes_last(observation_space)
        self.size = board_size(observation_space, self.planes_last)
        self.layers = nn.Sequential(
            nn.Conv2d(2, channels, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(channels * self.size**2, features_dim),
            nn.ReLU(),
        )

    def forward(self, seen: torch.Tensor | dict[str, torch.Tensor]) -> torch.Tensor:
        """Map a batch of observations to features `(n, features_dim)`."""
        cells = without_mask(seen).movedim(-1, 1) if self.planes_last else without_mask(seen)
        cells = cells.reshape(len(cells), -1, self.size, self.size)
        if cells.shape[1] == 1:
            cells = torch.cat([cells, -cells], dim=1).relu()
        return self.layers(cells)
