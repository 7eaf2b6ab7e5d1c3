"""Any torch module from boards to Q-values as a Q-network: a user's, or Stable-Baselines3's."""

import copy
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from othello_agents.dqn import arguments, probes
from othello_agents.dqn.network import QNetwork
from othello_agents.dqn.settings import Design
from othello_agents.sb3.learning import BoardCNN
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError, describe
from othello_gym.rewards import Steps

_TRIED = 3  # boards; no board has that size, so a module that mixes up the axes shows it


class ModuleNetwork(QNetwork):
    """The module is in training mode only while it is updated. Its outputs are Q, unscaled."""

    DRAWS = True

    def __init__(self, design: Design) -> None:
        super().__init__(design.size, scale=1.0)
        # A copy, in case the caller's function hands out the same module every time.
        self.module = copy.deepcopy(_build(design)).float().cpu()
        self.eval()
        self._try(design.name or design.network)

    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        return self._all(own, other).gather(1, self.tensor(actions.astype(np.int64))[:, None])[:, 0]

    def of_positions(self, own: np.ndarray, other: np.ndarray) -> torch.Tensor:
        masks = arrays.to_masks(arrays.legal_moves(own, other, self.size), self.size)
        return self._all(own, other).masked_fill(self.tensor(~masks), -torch.inf)

    def update(self, steps: Steps, paid: np.ndarray, **options: Any) -> float:
        self.train()
        try:
            return super().update(steps, paid, **options)
        finally:
            self.eval()

    def _all(self, own: np.ndarray, other: np.ndarray) -> torch.Tensor:
        return self.module(self.tensor(arrays.to_boards(own, other, self.size)).float()).float()

    @torch.no_grad()
    def _try(self, name: str) -> None:
        size, some = self.size, probes.steps(self.size)
        wanted = f"from float32 boards (n, {size}, {size}) to Q-values (n, {size * size})"
        boards = arrays.to_boards(some.own[:_TRIED], some.other[:_TRIED], size)
        try:
            said = self.module(torch.from_numpy(boards).float())
        except Exception as error:
            raise OthelloError(
                f"{name} fails ({describe(error)}); pass a module {wanted}"
            ) from error
        shape = tuple(said.shape) if torch.is_tensor(said) else f"a {type(said).__name__}"
        if shape != (_TRIED, size * size):
            raise OthelloError(
                f"{name} returns {shape} for {_TRIED} boards; pass a module {wanted}"
            )
        if not any(weight.requires_grad for weight in self.parameters()):
            raise OthelloError(f"{name} has no weights to learn")


def _build(design: Design) -> nn.Module:
    if design.module is None or arguments.is_policy(design.module):
        return _stock(design)
    try:
        module = design.module()
    except Exception as error:
        raise OthelloError(
            f"{design.name}() fails ({describe(error)}); pass something that builds the network"
            " without arguments, such as a functools.partial"
        ) from error
    if not isinstance(module, nn.Module):
        raise OthelloError(f"{design.name}() gives a {type(module).__name__}, not a torch module")
    return module


def _stock(design: Design) -> nn.Module:
    """CnnPolicy's own extractor cannot take a board this small, so it gets ours."""
    size, policy = design.size, design.module or DQNPolicy
    layers = {k: v for k, v in design.policy_kwargs.items() if not k.startswith("optimizer_")}
    if design.network == "CnnPolicy":
        layers = {"features_extractor_class": BoardCNN, "net_arch": []} | layers
    spaces = gym.spaces.Box(-1, 1, (size, size), np.int8), gym.spaces.Discrete(size * size)
    return policy(*spaces, lambda _: 0.0, **arguments.revived("policy_kwargs", layers)).q_net
