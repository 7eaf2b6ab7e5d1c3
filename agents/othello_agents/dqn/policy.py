"""From a configuration to its Q-network, and that network as a Stable-Baselines3 policy."""

import copy
import re
from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from othello_agents.base import digest
from othello_agents.dqn import arguments, probes
from othello_agents.dqn.afterstate import AfterstateNetwork
from othello_agents.dqn.config import BUILT_IN, NetworkConfig
from othello_agents.dqn.network import DuelingNetwork, ModuleNetwork, QNetwork
from othello_agents.dqn.plain import PlainNetwork, PlainValue
from othello_agents.dqn.values import playing_values
from othello_agents.networks.layers import check_boards
from othello_agents.networks.own import TRIAL_BOARDS, build_module
from othello_agents.networks.patterns.files import PLAYING_PREFIX
from othello_agents.sb3.learning import BoardCNN
from othello_agents.training import isolation, states
from othello_gym import rewards
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError, describe
from othello_gym.rewards import Reward


class MaskedPolicy(DQNPolicy):
    """Greedy among the legal moves, which it works out from the board.

    A deterministic choice is the target network's. Any other is that of the network being trained.
    """

    q_net: Any
    q_net_target: Any

    def __init__(self, *spaces_and_schedule: Any, design: NetworkConfig, weight_decay: float):
        self.design, self.weight_decay = design, weight_decay
        super().__init__(*spaces_and_schedule)

    def load_arrays(self, tensors: Mapping[str, np.ndarray], *, optimizer: bool) -> None:
        """Take stored weights. An agent's folder has one network, which both of ours then get."""
        has_both = any(name.startswith("q_net.") for name in tensors)
        load_weights(self.q_net_target, tensors, PLAYING_PREFIX)
        load_weights(self.q_net, tensors, "q_net." if has_both else PLAYING_PREFIX)
        if optimizer:
            states.into_optimizer(self.optimizer, tensors)

    def _build(self, lr_schedule: Any) -> None:
        self.q_net = build(self.design)
        self.q_net_target = copy.deepcopy(self.q_net)
        given = self.design.policy_kwargs
        options = {"weight_decay": self.weight_decay} if self.weight_decay else {}
        options |= given.get("optimizer_kwargs") or {}
        self.optimizer = self.q_net.make_optimizer(
            given.get("optimizer_class"), lr=lr_schedule(1), **options
        )

    def _predict(self, obs: Any, deterministic: bool = True) -> torch.Tensor:
        boards = check_boards(obs, self.design.size).cpu().numpy()
        if deterministic:
            values = playing_values(self.q_net_target, boards, symmetric=True)
        else:
            values = self.q_net.rate(*arrays.to_bitboards(boards))
        return torch.from_numpy(values.argmax(axis=1))


def build(design: NetworkConfig) -> QNetwork:
    """A new network in evaluation mode, with weights from torch's global generator."""
    if design.network == "afterstate":
        return AfterstateNetwork.new(design)
    network: QNetwork
    if design.network == "plain":
        assert design.width is not None and design.hidden is not None
        reward = design.reward if isinstance(design.reward, Reward) else rewards.BUILT_IN["shaped"]
        scale = max(1.0, abs(reward.win) + abs(reward.margin))
        network = PlainNetwork(design.size, scale, design.width, design.hidden)
        if design.dueling:
            network = DuelingNetwork(network, PlainValue(design.size, design.hidden))
    else:
        network = ModuleNetwork(design.size, _users_module(design))
        if design.dueling:
            network = DuelingNetwork(network, _users_module(design))
    return network.eval()


def load_weights(network: QNetwork, tensors: Mapping[str, np.ndarray], prefix: str) -> None:
    try:
        states.into_module(network, tensors, prefix)
    except RuntimeError as error:
        cause = describe(error).partition(": ")[2].partition(": ")[2][:160]
        raise DataError(
            f"the stored weights do not fit this network ({cause}); pass the one that was trained"
        ) from error


def fingerprint(design: NetworkConfig) -> str | None:
    """Identifies a user's network by its layers, and by its outputs when it is new."""
    if design.network in BUILT_IN:
        return None
    with isolation.building(0):
        network = build(design)
        layers = re.sub("0x[0-9a-fA-F]+", "", repr(network))
        return digest(layers, probes.typical_value(network.rate, design.size))


def _users_module(design: NetworkConfig) -> nn.Module:
    name = design.name or design.network
    if design.module is None or arguments.is_policy(design.module):
        module = _stock_module(design).eval()
    else:
        module = build_module(design.module, name)
    _check_module(module, name, design.size)
    return module


@torch.no_grad()
def _check_module(module: nn.Module, name: str, size: int) -> None:
    wanted = f"pass a module from float32 boards (n, {size}, {size}) to Q-values (n, {size * size})"
    steps = probes.steps(size)
    boards = arrays.to_boards(steps.own[:TRIAL_BOARDS], steps.other[:TRIAL_BOARDS], size)
    try:
        output = module(torch.from_numpy(boards).float())
    except Exception as error:
        raise OthelloError(f"{name} fails ({describe(error)}); {wanted}") from error
    shape = tuple(output.shape) if torch.is_tensor(output) else f"a {type(output).__name__}"
    if shape != (TRIAL_BOARDS, size * size):
        raise OthelloError(f"{name} returns {shape} for {TRIAL_BOARDS} boards; {wanted}")


def _stock_module(design: NetworkConfig) -> nn.Module:
    """CnnPolicy's own features extractor cannot take a board this small, so it gets ours."""
    size, policy_class = design.size, design.module or DQNPolicy
    layers = {k: v for k, v in design.policy_kwargs.items() if not k.startswith("optimizer_")}
    if design.network == "CnnPolicy":
        layers = {"features_extractor_class": BoardCNN, "net_arch": []} | layers
    spaces = gym.spaces.Box(-1, 1, (size, size), np.int8), gym.spaces.Discrete(size * size)
    return policy_class(*spaces, lambda _: 0.0, **arguments.restored("policy_kwargs", layers)).q_net
