"""The afterstate network of a DQN's folder, without torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.networks import weights
from othello_agents.networks.patterns import stored
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("dqn", 3)
PLAYING_PREFIX = "q_net_target."
"""The tensors that play: the target network is a moving average, and the stronger of the two."""
SHIPPED_SIZES = (6, 8)

_LOADED: dict[int, PatternNetwork] = {}


def new_network(config: Mapping[str, Any]) -> PatternNetwork:
    """A network with all weights zero, from the "design" entry of a DQN's manifest."""
    if config["network"] != "afterstate":
        raise OthelloError(f"this needs the afterstate network, not the {config['network']} one")
    if isinstance(config["reward"], str):
        raise OthelloError(
            "the afterstate network works out rewards itself, so it needs a built-in reward or"
            " weights; the plain network learns from any"
        )
    layers = config["width"], config["hidden"], config["edition"]
    return PatternNetwork(config["size"], Reward(**config["reward"]), config["gamma"], *layers)


def playing_network(config: Mapping[str, Any], tensors: Mapping[str, np.ndarray]) -> PatternNetwork:
    """The network that plays, of a model's or an agent's tensors."""
    network, names = new_network(config), [k for k in tensors if k.startswith(PLAYING_PREFIX)]
    stored.fill(network, {name.removeprefix(PLAYING_PREFIX): tensors[name] for name in names})
    network.require_finite()
    return network


def load_network(folder: PathLike) -> PatternNetwork:
    about, tensors = weights.load(FORMAT, folder)
    with storage.reading(folder):
        return playing_network(about["design"], tensors)


def shipped_folder(size: int) -> Path:
    if size not in SHIPPED_SIZES:
        raise OthelloError(f"the shipped networks play 6x6 and 8x8, not {size}x{size}")
    return weights.SHIPPED / f"dqn-{size}x{size}"


def shipped_names() -> list[str]:
    """Of the shipped weights' files, which are named after their content."""
    manifests = (shipped_folder(size) / weights.MANIFEST for size in SHIPPED_SIZES)
    return [FORMAT.read(manifest)["weights"] for manifest in manifests]


def shipped_network(size: int) -> PatternNetwork:
    """It lives as long as the process, even if threads ask at once: policies hold its address."""
    return _LOADED.get(size) or _LOADED.setdefault(size, load_network(shipped_folder(size)))
