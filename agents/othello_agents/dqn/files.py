"""The afterstate network of a DQN's folder, without torch."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from othello_agents.dqn.settings import FORMAT, PLAYING_PREFIX, Design
from othello_agents.networks.patterns import stored
from othello_agents.networks.patterns.features import EDITION
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.training import weights
from othello_gym import storage
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward
from othello_gym.storage import PathLike

SHIPPED_SIZES = (6, 8)

_LOADED: dict[int, PatternNetwork] = {}


def new_network(design: Design) -> PatternNetwork:
    """With all weights zero."""
    if design.network != "afterstate":
        raise OthelloError(f"this needs the afterstate network, not the {design.network} one")
    if not isinstance(design.reward, Reward):
        raise OthelloError(
            "the afterstate network works out rewards itself, so it needs a built-in reward or"
            " weights; the plain network learns from any"
        )
    assert design.width is not None and design.hidden is not None
    layers = design.width, design.hidden, design.edition or EDITION
    return PatternNetwork(design.size, design.reward, design.gamma, *layers)


def playing_network(design: Design, tensors: Mapping[str, np.ndarray]) -> PatternNetwork:
    """The network that plays, of a model's or an agent's tensors."""
    network, names = new_network(design), [k for k in tensors if k.startswith(PLAYING_PREFIX)]
    stored.fill(network, {name.removeprefix(PLAYING_PREFIX): tensors[name] for name in names})
    network.require_finite()
    return network


def load_network(folder: PathLike) -> PatternNetwork:
    about, tensors = weights.load(FORMAT, Path(folder).expanduser())
    with storage.reading(folder):
        return playing_network(Design.from_dict(about["design"]), tensors)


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
