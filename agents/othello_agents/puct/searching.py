"""Many searches side by side, with their leaves expanded in one batch."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from othello_agents.puct import gumbel, records, selection, tree
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.system import machine

MAX_SIMULATIONS = 100_000
METHODS = ("puct", "gumbel")
MIN_PRIOR = float(np.finfo(np.float32).tiny)
"""The smallest prior that the trees can tell from 0, which marks an unavailable action."""


class Nodes(NamedTuple):
    """A batch of roots or of new leaves, as a model describes them."""

    states: np.ndarray
    """`(n, ...)`, of any kind: the search only hands them back. If leaves have a wider dtype than
    the roots, such as floats after integers, all are handed back in that one."""
    priors: np.ndarray
    """`(n, actions)`: probabilities, not logits. An action with 0 is not available. A leaf without
    any ends the game, and the sign of its reward is the result."""
    values: np.ndarray
    """`(n,)`: each state's value, for the player to act in it."""
    rewards: np.ndarray | float = 0.0
    """`(n,)` or one for all: the reward of the player whose action led to the state."""
    changed: np.ndarray | bool = True
    """`(n,)` or one for all: whether the other player now acts. False in a game for one."""


Expand = Callable[[np.ndarray, np.ndarray], Nodes]
"""From states `(n, ...)` and one action `(n,)` in each to what follows."""


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """How to search, and how to choose the action afterwards."""

    method: str = "puct"
    """Either "puct", AlphaZero's search, or "gumbel", which needs fewer simulations to improve on
    the priors. Only PUCT uses `c_puct`, `fpu` and `rule`."""
    considered: int = 16
    """Gumbel search: the most actions that the root samples as candidates."""
    gumbel_scale: float = 1.0
    """Gumbel search: the scale of the noise on the root's logits. With 0 it is deterministic."""
    value_scale: float = 0.1
    """Gumbel search: the weight of the values against the logits; the paper's `c_scale`."""
    c_puct: float = 1.25
    """The weight of the priors against values from -1 to 1."""
    fpu: float | None = 0.0
    """An unvisited action is worth its parent's mean value less
    `fpu * sqrt(the priors of its visited siblings)`. With None it is worth 0."""
    noise: float = 0.0
    """The share of Dirichlet noise in the root's priors."""
    noise_alpha: float = 1.0
    """The Dirichlet noise's concentration: smaller puts it on fewer actions."""
    temperature: float = 0.0
    """With 0 the search plays its best action. Otherwise it draws one in proportion to
    `policy ** (1 / temperature)`."""
    draw_value: float = 0.0
    """What a drawn end is worth to the root's player; to the other it is worth the negative."""
    discount: float = 1.0
    """The factor on a value for each step that it is backed up."""
    proofs: bool = True
    """Carry certain wins, draws and losses up from the ends of the game. A tree whose root is
    proven stops, a proven win is always played, and a proven loss only if all actions are."""
    rule: selection.Rule = selection.puct
    """The selection rule: a function that scores an `Edge`. It is compiled with numba."""

    __slots__ = ("__dict__", "_given")  # so that `vars` shows only the options

    def __new__(cls, **given: Any) -> Self:
        options = super().__new__(cls)
        object.__setattr__(options, "_given", given)
        return options

    def __reduce__(self) -> Any:
        return functools.partial(type(self), **self._given), ()  # type: ignore[attr-defined]

    def over(self, defaults: "SearchOptions") -> "SearchOptions":
        """`defaults`, with the options that these were given. One of PUCT's own selects PUCT."""
        given = self._given  # type: ignore[attr-defined]
        implied = {"method": "puct"} if given.keys() & {"c_puct", "fpu", "rule"} else {}
        return replace(defaults, **implied | given)

    def __post_init__(self) -> None:
        check_choice("search method", self.method, METHODS)
        check_int("considered", self.considered)
        check_float("gumbel_scale", self.gumbel_scale, 0, 1000)
        check_float("value_scale", self.value_scale, 0, 1000)
        check_float("c_puct", self.c_puct, 0, 1000)
        check_float("fpu", 0 if self.fpu is None else self.fpu, -10, 10)
        check_float("noise", self.noise, 0, 1)
        check_float("noise_alpha", self.noise_alpha, 0.01)
        check_float("temperature", self.temperature, 0)
        check_float("draw_value", self.draw_value, -1, 1)
        check_float("discount", self.discount, 0, 1)
        check_choice("proofs", self.proofs, (True, False))
        if self.method == "gumbel" and self.rule is not selection.puct:
            raise OthelloError('Gumbel search takes no selection rule; use method="puct" with one')


functools.update_wrapper(SearchOptions.__new__, SearchOptions.__init__)  # `help` lists the options


class SearchResult(NamedTuple):
    """What the searches found, in the view of each root's player."""

    actions: np.ndarray
    """`(n,)`: the action to play."""
    visits: np.ndarray
    """`(n, actions)`: how often each action was visited."""
    values: np.ndarray
    """`(n, actions)`: Q, the reward plus the discounted mean later value; NaN if unvisited."""
    priors: np.ndarray
    """`(n, actions)`: the root's priors, with any Dirichlet noise."""
    rewards: np.ndarray
    """`(n, actions)`: each action's reward; NaN if unvisited."""
    outcomes: np.ndarray
    """`(n, actions)`: +1, 0 or -1 for a proven win, draw or loss, and else NaN."""
    policy: np.ndarray
    """The target for a policy network: PUCT's shares of the visits, or Gumbel search's improved
    policy. Actions that a proof rules out get 0. After no simulations it is the priors."""


def search(
    roots: Nodes,
    expand: Expand,
    simulations: int,
    options: SearchOptions | None = None,
    *,
    seed: int | np.random.Generator | None = None,
) -> SearchResult:
    """Grow a tree from each root. A simulation calls `expand` once, with the leaves of all trees.

    Args:
        roots: the `n` states to search, as the model describes them.
        expand: the model, from states `(n, ...)` and actions `(n,)` to the `Nodes` that follow.
        simulations: how many times each tree is descended.
        options: by default those of `SearchOptions()`.
        seed: for the noise and the temperature; nothing else is random.

    Returns:
        The statistics of each root's actions, and the action to play.
    """
    options, rng = options or SearchOptions(), np.random.default_rng(seed)
    simulations = check_int("simulations", simulations, 0, MAX_SIMULATIONS)
    if np.ndim(roots.priors) != 2 or not np.shape(roots.priors)[1]:
        raise OthelloError(f"priors have the shape (n, actions), not {np.shape(roots.priors)}")
    count, width = np.shape(roots.priors)
    root_states, priors, values, _, _ = _checked(roots, count, width)
    priors = _with_noise(priors, options, rng)

    capacity = count * (simulations + 1)
    node_bytes = records.NODE.itemsize + width * records.BRANCH.itemsize + root_states[:1].nbytes
    machine.require_memory(
        f"{count:,} searches of {simulations:,} simulations", capacity * node_bytes
    )
    control = _control(options, count, width)
    nodes, branches = np.zeros(capacity, records.NODE), np.empty(capacity * width, records.BRANCH)
    states = np.empty((capacity, *root_states.shape[1:]), root_states.dtype)
    states[:count], used, leaves = root_states, count, np.empty(count, records.LEAF)
    tree.add_roots(control, nodes, branches, priors, values)
    if not nodes["branches"][:count].all():
        raise OthelloError("a root has no action with a prior above 0")
    noise, schedule = np.empty(0), gumbel.halving_schedule(0, 0)
    if options.method == "gumbel":
        noise = options.gumbel_scale * rng.gumbel(size=control["branches"][0])
        schedule = gumbel.halving_schedule(min(options.considered, width), simulations)

    for _ in range(simulations):
        if waiting := tree.descend(control, nodes, branches, noise, schedule, leaves):
            parents = states.take(leaves["parent"][:waiting], axis=0)
            new = _checked(expand(parents, leaves["action"][:waiting].copy()), waiting, width)
            states = _able_to_hold(states, new.states)
            states[used : used + waiting] = new.states
            used += waiting
            tree.attach(control, nodes, branches, leaves, *new[1:])

    visits, policy = np.zeros((count, width), np.int64), np.zeros((count, width))
    q, rewards, outcomes = np.full((3, count, width), np.nan)
    actions = priors.argmax(axis=1)
    tree.summarise(nodes, branches, visits, q, rewards, outcomes)
    tree.decide(control, nodes, branches, noise, policy, actions)
    if options.temperature:
        with np.errstate(divide="ignore"):  # the largest sum is a draw from the tempered policy
            logits = np.log(policy)
        actions = (logits + options.temperature * rng.gumbel(size=policy.shape)).argmax(axis=1)
    return SearchResult(actions, visits, q, priors, rewards, outcomes, policy)


def _control(options: SearchOptions, trees: int, actions: int) -> np.ndarray:
    control = np.zeros(1, records.CONTROL)
    control["trees"], control["actions"] = trees, actions
    control["rule"] = selection.compiled(options.rule).address
    control["gumbel"] = options.method == "gumbel"
    control["fpu"] = np.nan if options.fpu is None else options.fpu
    for name in ("c_puct", "value_scale", "draw_value", "discount", "proofs"):
        control[name] = getattr(options, name)
    return control


def _checked(nodes: Nodes, count: int, width: int) -> Any:
    """The nodes as the arrays that the kernels, which check nothing, are compiled for."""

    def column(name: str, dtype: type, *shape: int) -> np.ndarray:
        given: np.ndarray = np.asarray(getattr(nodes, name), dtype, order="C")
        given = np.full(shape, given) if given.ndim == 0 and len(shape) == 1 else given
        if given.shape != shape:
            raise OthelloError(f"the model's {name} must have the shape {shape}, not {given.shape}")
        if not np.isfinite(given).all():
            raise OthelloError(f"the model's {name} are not finite; has its training diverged?")
        return given

    states, priors = np.asarray(nodes.states), column("priors", np.float32, count, width)
    if states.shape[:1] != (count,):
        raise OthelloError(f"the model must give {count} states, not an array of {states.shape}")
    exact_priors = np.asarray(nodes.priors)
    check_not_negative(exact_priors)
    if exact_priors.dtype != np.float32:  # rounding must not make an action unavailable
        priors = np.maximum(priors, MIN_PRIOR) * (exact_priors > 0)
    return Nodes(
        states,
        priors,
        column("values", np.float64, count),
        column("rewards", np.float64, count),
        column("changed", np.bool_, count),
    )


def check_not_negative(priors: np.ndarray) -> None:
    if priors.min(initial=0) < 0:
        raise OthelloError("priors cannot be negative; take the softmax of logits")


def _able_to_hold(states: np.ndarray, new: np.ndarray) -> np.ndarray:
    """`states`, widened if need be, so that storing the new ones neither casts nor broadcasts."""
    if new.shape[1:] != states.shape[1:]:
        raise OthelloError(
            f"a root's state has the shape {states.shape[1:]} and a leaf's {new.shape[1:]};"
            " give all states one shape, or use an array of objects"
        )
    if new.dtype == states.dtype or states.dtype == object:
        return states
    kinds = {states.dtype.kind, new.dtype.kind}
    if "O" in kinds or kinds in ({"U"}, {"S"}) or kinds <= set("biufc"):
        wider = np.promote_types(states.dtype, new.dtype)
        if not (kinds == {"i", "u"} and wider.kind == "f"):  # that would round large bitboards
            return states.astype(wider, copy=False)
    raise OthelloError(
        f"the roots' states are {states.dtype} and the leaves' {new.dtype}; give them one dtype"
    )


def _with_noise(priors: np.ndarray, options: SearchOptions, rng: np.random.Generator) -> np.ndarray:
    if not options.noise:
        return priors
    available = priors > 0
    draws = np.maximum(rng.gamma(options.noise_alpha, size=priors.shape), np.finfo(float).tiny)
    totals = np.sum(draws, axis=1, keepdims=True, where=available)
    noise = np.divide(draws, totals, np.zeros(priors.shape), where=available)
    mixed = (1 - options.noise) * priors + options.noise * noise
    return (np.maximum(mixed, MIN_PRIOR) * available).astype(np.float32)
