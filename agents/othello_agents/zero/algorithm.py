"""What sets AlphaZero and MuZero apart: their networks, their defaults and their files."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from othello_agents.networks import weights
from othello_agents.puct import SearchOptions
from othello_agents.training.story import Story
from othello_agents.zero.config import OWN, NetworkConfig, TrainConfig
from othello_agents.zero.network import ZeroNetwork
from othello_gym.agent_api import plugins
from othello_gym.errors import OthelloError, check_choice
from othello_gym.system import storage

NetworkLike = str | Callable[[], Any] | None
"""The name of one of our networks, what builds a torch module, or that as "MODULE:NAME"."""


@dataclass(frozen=True)
class Defaults:
    """Of one kind of network."""

    config: TrainConfig
    margin_weight: float
    layers: Mapping[str, int]


@dataclass(frozen=True, kw_only=True)
class Algorithm:
    """The description of AlphaZero or of MuZero, which their shared code works from."""

    title: str
    format: storage.Format
    """Of a stored model. The format's name is also the agent's."""
    build: Callable[[NetworkConfig, int | None], ZeroNetwork]
    """From a network's description and a seed to a new network."""
    defaults: Mapping[str, Defaults]
    """For each kind of network; the first is the default one."""
    simulations: int
    """Of the agent, by default."""
    search: SearchOptions
    """Of the agent, by default."""

    def network_config(
        self, network: NetworkLike, size: int, options: Mapping[str, Any]
    ) -> tuple[NetworkConfig, dict[str, Any]]:
        """A new network's description, and those of the options that are not about it."""
        network, rest = _imported(network), dict(options)
        ours = [kind for kind in self.defaults if kind != OWN]
        own: dict[str, Any] = {}
        if hasattr(network, "state_dict") and not isinstance(network, type):
            raise OthelloError("pass the network's class, or a function that builds it")
        if callable(network):
            function = getattr(network, "func", network)
            own = {"name": getattr(function, "__name__", type(function).__name__), "build": network}
        kind = (
            OWN if own else check_choice("network", ours[0] if network is None else network, ours)
        )
        defaults = self.defaults[kind]
        values: dict[str, Any] = {"margin_weight": defaults.margin_weight, **defaults.layers}
        given = {name: rest.pop(name) for name in values if name in rest}
        values |= {name: value for name, value in given.items() if value is not None}
        margin_weight, layers = values.pop("margin_weight"), values
        return NetworkConfig(
            network=kind, size=size, margin_weight=margin_weight, layers=layers, **own
        ), rest

    def stored_config(self, design: Mapping[str, Any], network: NetworkLike) -> NetworkConfig:
        """A stored network's description, with the user's class that a file cannot hold."""
        config, network = NetworkConfig(**design, build=None), _imported(network)
        if check_choice("network", config.network, self.defaults) != OWN:
            if network not in (None, config.network):
                raise OthelloError(
                    f"the model has the {config.network} network; leave out network="
                )
            return config
        if not callable(network):
            raise OthelloError(
                f"a file cannot hold the model's network, {config.name}; pass it as network=, in a"
                " spec as network=MODULE:NAME"
            )
        return replace(config, build=network)

    def load_network(self, path: Any, network: NetworkLike = None) -> tuple[ZeroNetwork, Story]:
        """The network of a stored model or agent, and its story."""
        about, arrays = weights.load(self.format, path)
        with storage.reading(weights.place(path) / weights.MANIFEST):
            built = self.build(self.stored_config(about["design"], network), 0)
            built.load_arrays(without_training_state(arrays))
            return built, Story.from_dict(about["story"])


def without_training_state(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """The network's weights among the arrays of a stored agent, model or checkpoint."""
    names = (name for name in arrays if not name.startswith(("optimizer.", "rows.")))
    return {name.removeprefix("network."): arrays[name] for name in names}


def _imported(network: NetworkLike) -> Any:
    return plugins.load_python(network) if isinstance(network, str) and ":" in network else network
