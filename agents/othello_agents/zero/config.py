"""The hyperparameters of AlphaZero and MuZero, and the description of their networks."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from othello_agents.puct import SearchOptions
from othello_agents.puct.searching import MAX_SIMULATIONS
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.system import storage

OWN = "own"
"""The kind of a user's network."""
SELF_PLAY_SEARCHES = {
    "puct": SearchOptions(noise=0.25, temperature=0.5),
    "gumbel": SearchOptions(method="gumbel"),
}
"""Each method with its usual noise."""


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The hyperparameters, which `AlphaZero` and `MuZero` take as keyword arguments.

    Each network has defaults of its own; `model.config` shows them. All budgets are counts, so
    that a seed repeats a run.
    """

    simulations: int
    """Simulations per move in self-play."""
    search: SearchOptions
    """The search of self-play, with its method, noise and temperature."""
    opening_moves: int = 8
    """A game begins with a random number of random moves, from 0 to this."""
    exploration: float = 0.0
    """The probability that a move after the opening is random."""
    td_lambda: float = 0.85
    """The value target is a lambda-return. 0 gives the search's value, and 1 the game's result."""
    games: int
    """How many games are played in each iteration."""
    games_per_job: int
    """How many games one worker plays side by side. Self-play can use as many cores as there
    are jobs in an iteration; larger jobs are more efficient."""
    interval: int
    """How many gradient updates are made in each iteration."""
    window: int
    """The most positions in the replay buffer during self-play. It keeps the newest."""
    stored_steps: int = 0
    """After `prefill`, self-play begins only once the model has made this many updates."""
    batch_size: int
    """The number of positions in a gradient update."""
    learning_rate: float
    """The learning rate. It warms up briefly, and falls to zero over the second half of a call."""
    unroll: int = 0
    """MuZero only: for how many moves training unrolls the model."""

    def __post_init__(self) -> None:
        if not isinstance(self.search, SearchOptions):
            raise OthelloError(f"search must be a SearchOptions, not {self.search!r}")
        check_int("simulations", self.simulations, 1, MAX_SIMULATIONS)
        for name in ("games", "games_per_job", "interval", "window", "batch_size"):
            check_int(name, getattr(self, name))
        for name in ("opening_moves", "stored_steps", "unroll"):
            check_int(name, getattr(self, name), 0)
        for name in ("exploration", "td_lambda", "learning_rate"):
            check_float(name, getattr(self, name), 0, 1)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With these values in place of its own, except where they are None."""
        names = [option.name for option in fields(self)]
        given = {check_choice("option", k, names): v for k, v in changes.items() if v is not None}
        return replace(self, **given)

    def to_dict(self) -> dict[str, Any]:
        """As JSON can hold it. Of the search it has the options that are not the defaults."""
        search = {k: v for k, v in vars(self.search).items() if v != getattr(SearchOptions, k)}
        if "rule" in search:
            search["rule"] = search["rule"].__name__
        return storage.plain(vars(self) | {"search": search})


@dataclass(frozen=True, kw_only=True)
class NetworkConfig:
    """All that it takes to build a network again."""

    network: str
    """The name of one of our networks, or `OWN`."""
    size: int
    margin_weight: float
    """The share of the final reward that depends on the margin; see `RealRules`."""
    layers: Mapping[str, int] = field(default_factory=dict)
    """The sizes of our network's layers."""
    name: str | None = None
    """The name of a user's network."""
    build: Callable[[], Any] | None = None
    """Builds a user's network. A file cannot hold it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", check_choice("board size", self.size, SIZES))
        check_float("margin_weight", self.margin_weight, 0, 1)
        for name, units in self.layers.items():
            check_int(name, units)

    def to_dict(self) -> dict[str, Any]:
        return storage.plain({k: v for k, v in vars(self).items() if k != "build"})


def search_from_dict(stored: Mapping[str, Any]) -> SearchOptions:
    """The search options that `TrainConfig.to_dict` stored."""
    if "rule" in stored:
        raise OthelloError(
            f"a file cannot hold the selection rule {stored['rule']}; pass the options as search="
        )
    return SearchOptions(**stored)
