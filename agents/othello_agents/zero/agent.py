"""The `alphazero` and `muzero` agents. Torch is imported only for a network that needs it."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from othello_agents import isolation
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.puct import SearchAgent, SearchOptions
from othello_agents.puct.agent import Model
from othello_agents.training import labels, saving
from othello_agents.training.story import Story
from othello_agents.zero.afterstate import AfterstateNetwork
from othello_agents.zero.config import LAYERS
from othello_gym.errors import OthelloError, check_choice
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

SIMULATIONS = {"alphazero": 200, "muzero": 50}
PLAYING_SEARCH = SearchOptions(c_puct=0.5, gumbel_scale=0.0)

_SHIPPED_SIZES = (6, 8)  # of alphazero


class ZeroAgent(SearchAgent):
    """Plays by a search over a frozen network. The other arguments are those of `SearchAgent`.

    Attributes:
        story: what the network has learned from.
    """

    def __init__(
        self,
        network: Any,
        config: Mapping[str, Any],
        story: Story,
        simulations: int,
        options: SearchOptions,
        **more: Any,
    ) -> None:
        self._temperature = temperature = config["prior_temperature"] if simulations else 1.0
        fingerprint = None
        if isinstance(config["network"], str):  # one of ours
            fingerprint = digest(
                [story.learner, network.to_arrays(), network.margin_weight, temperature]
            )
        super().__init__(
            network.model(temperature), simulations, options, fingerprint=fingerprint, **more
        )
        self._network, self._config, self.story = network, config, story
        self.size, self.name = story.size, f"{story.learner}:{simulations}"

    def save(self, folder: PathLike) -> None:
        """Store only the story and what playing needs; for our networks, in lower precision."""
        metadata = {"story": self.story.to_dict(), "config": self._config}
        state = {"network": self._network.to_arrays(compact=True)}
        weights.save(folder, weights.Stored(metadata, state))

    def network_for(self, size: int) -> Any:
        """The network with which the agent plays this board size."""
        self._check_size(size)
        return self._network if size == self.story.size else _shipped_network(size)

    def _model_for(self, size: int) -> Model:
        return self.network_for(size).model(self._temperature)


class AlphaZeroAgent(ZeroAgent):
    """A policy-value network trained by self-play, searched over the real rules.

    Args:
        simulations: the simulations per move; with 0 the policy plays alone.
        path: from `othello train alphazero` or a model's `save`; by default the shipped
            networks for 6x6 and 8x8.
        network: the class of your own network, or its MODULE:NAME.
        turn_board: show the network each position in a random orientation.
        **search: options of `SearchOptions`, such as `method`. By default it uses PUCT with
            `c_puct=0.5`, and neither search has any noise.
    """

    def __init__(
        self,
        simulations: int = SIMULATIONS["alphazero"],
        *,
        path: PathLike | None = None,
        network: str | Callable[[], Any] | None = None,
        turn_board: bool = False,
        proofs: bool = True,
        seed: int | None = None,
        **search: Any,
    ) -> None:
        options = _search_options(search | {"proofs": proofs})
        loaded = _load("alphazero", _shipped_folder(6) if path is None else path, network)
        super().__init__(*loaded, simulations, options, turn_board=turn_board, seed=seed)
        if path is None:
            self.size, self._model_fingerprint = None, digest(weights.shipped_files("alphazero"))


class MuZeroAgent(ZeroAgent):
    """Searches a learned model of the game; below the root it never asks the rules.

    The arguments are those of `alphazero`. The shipped network plays 6x6.
    """

    def __init__(
        self,
        simulations: int = SIMULATIONS["muzero"],
        *,
        path: PathLike | None = None,
        network: str | Callable[[], Any] | None = None,
        turn_board: bool = False,
        seed: int | None = None,
        **search: Any,
    ) -> None:
        options = _search_options(search)
        loaded = _load("muzero", weights.SHIPPED / "muzero" if path is None else path, network)
        super().__init__(*loaded, simulations, options, turn_board=turn_board, seed=seed)


def build_network(agent: str, size: int, config: Mapping[str, Any], seed: int | None) -> Any:
    """A new network for the hyperparameters of an AlphaZero or a MuZero."""
    network, margin_weight = config["network"], config["margin_weight"]
    layers = {name: config[name] for name in LAYERS if config.get(name)}
    if network == "afterstate":
        return AfterstateNetwork(size, margin_weight, seed=seed, **layers)
    from othello_agents.networks import module, own
    from othello_agents.zero import learned_model, policy_value, rays

    wrapper = (
        policy_value.PolicyValueNetwork if agent == "alphazero" else learned_model.LearnedModel
    )
    with isolation.building(seed):
        if isinstance(network, str):
            ours = policy_value.Plain if agent == "alphazero" else rays.Rays
            return wrapper(size, margin_weight, ours(size, **layers)).eval()
        built = wrapper(size, margin_weight, own.build_module(network, labels.name_of(network)))
        built.check(labels.name_of(network), built.tensor(module.trial_boards(size)))
    needed = {"network": network, "margin_weight": margin_weight}
    return built.adopt_users_code(functools.partial(build_network, agent, size, needed, 0))


def _search_options(given: Mapping[str, Any]) -> SearchOptions:
    valid = [*vars(PLAYING_SEARCH), "simulations", "path", "network", "turn_board"]
    options = {check_choice("option", name, valid): value for name, value in given.items()}
    return SearchOptions(**options).over(PLAYING_SEARCH)


def _load(agent: str, path: PathLike, network: Any) -> tuple[Any, Any, Story]:
    model = weights.load(path, agent)
    with storage.reading(path):
        config, story = model.metadata["config"], Story.from_dict(model.metadata["story"])
        needed = {name: config.get(name) for name in ("network", "margin_weight", *LAYERS)}
        arguments = saving.decoded(needed, saving.network_argument(network))
        built = build_network(agent, story.size, arguments, 0)
        built.load_arrays(model.state["network"])
    return built, config, story


def _shipped_folder(size: int) -> Path:
    if size not in _SHIPPED_SIZES:
        raise OthelloError(f"the shipped alphazero plays 6x6 and 8x8, not {size}x{size}")
    return weights.SHIPPED / f"alphazero-{size}x{size}"


@functools.cache
def _shipped_network(size: int) -> Any:
    return _load("alphazero", _shipped_folder(size), None)[0]
