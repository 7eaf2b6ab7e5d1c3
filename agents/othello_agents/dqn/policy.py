"""From a configuration to its Q-network, and that network as a Stable-Baselines3 policy."""

import functools
from dataclasses import fields
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from othello_agents import isolation
from othello_agents.dqn import arguments
from othello_agents.dqn.afterstate import AfterstateNetwork
from othello_agents.dqn.config import STOCK, NetworkConfig
from othello_agents.dqn.network import DuelingNetwork, ModuleNetwork, QNetwork
from othello_agents.dqn.plain import PlainNetwork, PlainValue
from othello_agents.dqn.values import playing_values
from othello_agents.networks import own
from othello_agents.networks.layers import check_boards
from othello_agents.networks.module import trial_boards
from othello_agents.networks.weights import Stored
from othello_agents.sb3.learning import BoardCNN
from othello_agents.training import saving
from othello_gym import rewards
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward


class MaskedPolicy(DQNPolicy):
    """Greedy among the legal moves, which it works out from the board.

    A deterministic choice is the target network's. Any other is that of the network being trained.
    """

    q_net: Any
    q_net_target: Any

    def __init__(self, *spaces_and_schedule: Any, config: NetworkConfig, weight_decay: float):
        self.config, self.weight_decay = config, weight_decay
        super().__init__(*spaces_and_schedule)

    def save(self, path: str) -> None:
        raise OthelloError(
            "a policy cannot be saved alone; use model.save or model.as_agent().save"
        )

    def _build(self, lr_schedule: Any) -> None:
        self.q_net = build(self.config)
        self.q_net_target = self.q_net.copy()
        given = self.config.policy_kwargs
        options = {"weight_decay": self.weight_decay} if self.weight_decay else {}
        options |= given.get("optimizer_kwargs") or {}
        self.optimizer = self.q_net.make_optimizer(
            given.get("optimizer_class"), lr=lr_schedule(1), **options
        )

    def _predict(self, obs: Any, deterministic: bool = True) -> torch.Tensor:
        boards = check_boards(obs, self.config.size).cpu().numpy()
        if deterministic:
            values = playing_values(self.q_net_target, boards, symmetric=True)
        else:
            values = self.q_net.rate(*arrays.to_bitboards(boards))
        return torch.from_numpy(values.argmax(axis=1))


def build(config: NetworkConfig) -> QNetwork:
    """A new network in evaluation mode, with weights from torch's global generator."""
    if config.network == "afterstate":
        return AfterstateNetwork.new(config)
    network: QNetwork
    if config.network == "plain":
        assert config.width is not None and config.hidden is not None
        reward = config.reward if isinstance(config.reward, Reward) else rewards.BUILT_IN["shaped"]
        scale = max(1.0, abs(reward.win) + abs(reward.margin))
        network = PlainNetwork(config.size, scale, config.width, config.hidden)
        if config.dueling:
            network = DuelingNetwork(network, PlainValue(config.size, config.hidden))
    else:
        network = ModuleNetwork(config.size, _users_module(config))
        if config.dueling:
            network = DuelingNetwork(network, _users_module(config))
        network.adopt_users_code(functools.partial(build, config))
    return network.eval()


def stored_network(model: Stored, network: Any, policy_kwargs: Any) -> QNetwork:
    """The torch network that plays, of a stored model. It needs no reward function or optimiser."""
    config = {"dueling": False, "pattern_version": None} | model.metadata["config"]
    layers = config.get("policy_kwargs", {}).items()
    config["policy_kwargs"] = {k: v for k, v in layers if not k.startswith("optimizer_")}
    reward, size = config["reward"], model.metadata["story"]["size"]
    changes = arguments.network_changes(config, network, policy_kwargs)
    changes |= {"size": size, "reward": Reward(**reward) if "win" in reward else None}
    needed = {field.name: config.get(field.name) for field in fields(NetworkConfig)}
    with isolation.building(0):
        built = build(NetworkConfig(**saving.decoded(needed, changes)))
    built.load_arrays(model.state["network"])
    return built.requires_grad_(False)


def _users_module(config: NetworkConfig) -> nn.Module:
    is_stock = config.network in STOCK or arguments.is_policy(config.network)
    module = _stock_module(config) if is_stock else own.build_module(config.network, config.name)
    boards = torch.from_numpy(trial_boards(config.size))
    own.check_method(
        module.eval(), config.name, "forward", [boards], {"Q-values": (config.size**2,)}
    )
    return module


def _stock_module(config: NetworkConfig) -> nn.Module:
    """CnnPolicy's own features extractor cannot take a board this small, so it gets ours."""
    size, policy_class = config.size, DQNPolicy if config.network in STOCK else config.network
    layers = {k: v for k, v in config.policy_kwargs.items() if not k.startswith("optimizer_")}
    if config.network == "CnnPolicy":
        layers = {"features_extractor_class": BoardCNN, "net_arch": []} | layers
    spaces = gym.spaces.Box(-1, 1, (size, size), np.int8), gym.spaces.Discrete(size * size)
    return policy_class(*spaces, lambda _: 0.0, **layers).q_net
