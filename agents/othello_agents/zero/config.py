"""The hyperparameters of AlphaZero and MuZero."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from othello_agents.puct import SearchOptions
from othello_agents.puct.searching import MAX_SIMULATIONS
from othello_agents.puct.selection import puct
from othello_agents.training import labels
from othello_gym.errors import OthelloError, check_choice, check_float, check_int

OWN = "own"
"""The kind of a user's network."""
LAYERS = ("width", "hidden", "channels", "along")
PUCT = SearchOptions(noise=0.25, temperature=0.5)
GUMBEL = SearchOptions(method="gumbel", gumbel_scale=0.3, proofs=False)
"""The two searches with the options that suit self-play."""

_SIMULATIONS = {"puct": 24, "gumbel": 4}  # for a search that is not the network's usual one

labels.register(puct)


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The hyperparameters, which `AlphaZero` and `MuZero` take as keyword arguments.

    Each network has defaults of its own; `model.config` shows them. All budgets are counts, so
    that a seed repeats a run.
    """

    network: Any
    """The name of one of our networks, or your module, its class or a function that builds it."""
    simulations: int
    """Simulations per move in self-play."""
    search: SearchOptions
    """The search of self-play. An option that you leave out keeps the learner's default."""
    opening_moves: int = 8
    """A game begins with a random number of random moves, from 0 to this."""
    exploration: float = 0.0
    """The probability that a move after the opening is random."""
    td_lambda: float = 0.85
    """The value target is a lambda-return. 0 gives the search's value, and 1 the game's result."""
    margin_weight: float = 0.0
    """The share of the final reward that depends on the disc difference; see `RealRules`."""
    prior_temperature: float = 1.0
    """A torch network's agent divides the logits by this when it searches. Gumbel search teaches a
    sharp policy, with which a longer search would try too few moves."""
    games: int
    """How many games are played in each iteration."""
    games_per_job: int
    """How many games one worker plays at once. Self-play can use as many cores as an iteration has
    such batches; larger batches are more efficient."""
    interval: int
    """How many gradient updates are made in each iteration."""
    window: int
    """The most positions in the replay buffer during self-play. It keeps the newest: those of four
    iterations at first, and of one more for every two iterations played."""
    batch_size: int
    """The number of positions in a gradient update."""
    learning_rate: float | Callable[[float], float]
    """A number warms up briefly, and falls to zero over the second half of a call. A function is
    given the share of the call that remains, from 1 to 0."""
    optimizer_class: Any = None
    """A torch optimiser in place of AdamW with `betas=(0.8, 0.98)` and `weight_decay=0.1`."""
    optimizer_kwargs: Mapping[str, Any] = field(default_factory=dict)
    """Its arguments, other than the learning rate."""
    max_grad_norm: float | None = None
    """The limit for gradient clipping."""
    unroll: int = 0
    """MuZero only: for how many moves training unrolls the model."""
    width: int | None = None
    """Our networks only: the size of the patterns' vectors."""
    hidden: int | None = None
    """Our networks only: the units in a dense layer."""
    channels: int | None = None
    """MuZero's "rays" only: the numbers in a square's state."""
    along: int | None = None
    """MuZero's "rays" only: the units of the layer that reads a line of squares."""

    def __post_init__(self) -> None:
        check_int("simulations", self.simulations, 1, MAX_SIMULATIONS)
        for name in ("games", "games_per_job", "interval", "window", "batch_size"):
            check_int(name, getattr(self, name))
        for name in ("opening_moves", "unroll"):
            check_int(name, getattr(self, name), 0)
        for name in ("exploration", "td_lambda", "margin_weight"):
            check_float(name, getattr(self, name), 0, 1)
        check_float("prior_temperature", self.prior_temperature, 0.1, 10)
        if self.prior_temperature != 1 and self.network == "afterstate":
            raise OthelloError("the afterstate network has no prior_temperature; leave it out")
        if not callable(self.learning_rate):
            check_float("learning_rate", self.learning_rate, 0, 1)
        check_float("max_grad_norm", self.max_grad_norm or 0, 0)

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With these values in place of its own, except where they are None."""
        names = [option.name for option in fields(self)]
        given = {check_choice("option", k, names): v for k, v in changes.items() if v is not None}
        for name in (*LAYERS, "unroll"):
            if given.get(name) and not getattr(self, name):
                raise OthelloError(f"this network has no {name}; leave it out")
            if name in given and getattr(self, name):
                check_int(name, given[name])
        if isinstance(search := given.get("search", self.search), Mapping):  # as in a file
            search = SearchOptions(**search)
        if not isinstance(search, SearchOptions):
            raise OthelloError(f"search must be a SearchOptions, not {search!r}")
        usual = self.search
        if (method := search.over(usual).method) != usual.method:
            usual = PUCT if method == "puct" else GUMBEL
            given.setdefault("simulations", _SIMULATIONS[method])
        given["search"] = search.over(usual)
        return replace(self, **given)


def defaults_for(network: Any, defaults: Mapping[str, TrainConfig]) -> TrainConfig:
    """The default hyperparameters for a network. None stands for the first of ours."""
    if callable(network):
        return replace(defaults[OWN], network=network)
    ours = [kind for kind in defaults if kind != OWN]
    return defaults[check_choice("network", ours[0] if network is None else network, ours)]
