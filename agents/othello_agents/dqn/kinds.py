"""From a design to its network."""

import re
from collections.abc import Mapping

import numpy as np

from othello_agents.base import digest
from othello_agents.dqn import probes
from othello_agents.dqn.afterstate import AfterstateNetwork
from othello_agents.dqn.network import QNetwork
from othello_agents.dqn.own import ModuleNetwork
from othello_agents.dqn.plain import PlainNetwork
from othello_agents.dqn.settings import BUILT_IN, Design
from othello_agents.training import isolation, states
from othello_gym import rewards
from othello_gym.errors import DataError, describe
from othello_gym.rewards import Reward


def build(design: Design) -> QNetwork:
    """A new network, with weights from torch's global generator."""
    if design.network not in BUILT_IN:
        return ModuleNetwork(design)
    if design.network == "afterstate":
        return AfterstateNetwork.new(design)
    reward, size, width, hidden = design.reward, design.size, design.width, design.hidden
    assert width is not None and hidden is not None
    weights = reward if isinstance(reward, Reward) else rewards.BUILT_IN["shaped"]
    scale = max(1.0, abs(weights.win) + abs(weights.margin))
    return PlainNetwork(size, scale, width, hidden)


def fill(network: QNetwork, tensors: Mapping[str, np.ndarray], prefix: str) -> None:
    """Give a network stored weights."""
    try:
        states.into_module(network, tensors, prefix)
    except RuntimeError as error:
        cause = describe(error).partition(": ")[2].partition(": ")[2][:160]
        raise DataError(
            f"the stored weights do not fit this network ({cause}); pass the one that was trained"
        ) from error


def fingerprint(design: Design) -> str | None:
    """Tells users' networks apart, whatever their names, by what they are and do when new."""
    if design.network in BUILT_IN:
        return None
    with isolation.building(0):
        network = build(design)
        layers = re.sub("0x[0-9a-fA-F]+", "", repr(network))
        return digest(layers, probes.typical_value(network.rate, design.size))
