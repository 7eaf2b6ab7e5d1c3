"""The afterstate network of a DQN's folder, without torch."""

from pathlib import Path

from othello_agents.networks import weights
from othello_agents.networks.patterns import stored
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

SHIPPED_SIZES = (6, 8)

_LOADED: dict[int, PatternNetwork] = {}


def playing_network(model: weights.Stored) -> PatternNetwork:
    """The network that plays, of a stored DQN."""
    config, size = model.metadata["config"], model.metadata["story"]["size"]
    if config["network"] != "afterstate":
        raise OthelloError("this needs a DQN with the afterstate network")
    layers = config["width"], config["hidden"], config["pattern_version"]
    network = PatternNetwork(size, Reward(**config["reward"]), config["gamma"], *layers)
    stored.fill(network, model.state["network"])
    network.require_finite()
    return network


def load_network(folder: PathLike) -> PatternNetwork:
    model = weights.load(folder, "dqn")
    with storage.reading(folder):
        return playing_network(model)


def shipped_folder(size: int) -> Path:
    if size not in SHIPPED_SIZES:
        raise OthelloError(f"the shipped networks play 6x6 and 8x8, not {size}x{size}")
    return weights.SHIPPED / f"dqn-{size}x{size}"


def shipped_names() -> list[str]:
    """Of the shipped weights' files, which are named after their content."""
    return weights.shipped_files("dqn")


def shipped_network(size: int) -> PatternNetwork:
    """It lives as long as the process, even if threads ask at once: policies hold its address."""
    return _LOADED.get(size) or _LOADED.setdefault(size, load_network(shipped_folder(size)))
