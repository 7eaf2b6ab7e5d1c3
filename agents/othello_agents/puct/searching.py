"""Many searches side by side, with their leaves expanded in one batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from othello_agents.puct import selection, tree
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.system import machine

MAX_SIMULATIONS = 100_000


class Nodes(NamedTuple):
    """A batch of roots or of new leaves, as a model describes them."""

    states: np.ndarray
    """`(n, ...)`, of any kind: the search only hands them back. If leaves have a wider dtype than
    the roots, such as floats after integers, all are handed back in that one."""
    priors: np.ndarray
    """`(n, actions)`. An action with 0 is not available. A leaf without any ends the game, and
    the sign of its reward is the result."""
    values: np.ndarray
    """`(n,)`, for the player to act in that state."""
    rewards: np.ndarray | float = 0.0
    """`(n,)` or one for all, for the player whose action led there."""
    changed: np.ndarray | bool = True
    """`(n,)` or one for all: whether the other player now acts. False in a game for one."""


Expand = Callable[[np.ndarray, np.ndarray], Nodes]
"""From states `(n, ...)` and one action `(n,)` in each to what follows."""


@dataclass(frozen=True, kw_only=True)
class SearchOptions:
    """How to search, and how to choose afterwards."""

    c_puct: float = 1.25
    """The weight of the priors against values from -1 to 1."""
    fpu: float | None = 0.0
    """An unvisited action is worth its parent's mean value less
    `fpu * sqrt(the priors of its visited siblings)`. With None it is worth 0."""
    noise: float = 0.0
    """The share of Dirichlet noise in the root's priors."""
    noise_alpha: float = 1.0
    """That noise's concentration: smaller puts it on fewer actions."""
    temperature: float = 0.0
    """The action is drawn by `visits ** (1 / temperature)`; 0 takes the most visited."""
    draw_value: float = 0.0
    """What a drawn end is worth to the root's player; to the other it is worth the negative."""
    discount: float = 1.0
    proofs: bool = True
    """Carry certain wins, draws and losses up from the ends of the game. A tree whose root is
    proven stops, a proven win is always played, and a proven loss only if all actions are."""
    rule: selection.Rule = selection.puct
    """Scores an `Edge`. It is compiled with numba."""

    def __post_init__(self) -> None:
        check_float("c_puct", self.c_puct, 0, 1000)
        check_float("fpu", 0 if self.fpu is None else self.fpu, -10, 10)
        check_float("noise", self.noise, 0, 1)
        check_float("noise_alpha", self.noise_alpha, 0.01)
        check_float("temperature", self.temperature, 0)
        check_float("draw_value", self.draw_value, -1, 1)
        check_float("discount", self.discount, 0, 1)
        check_choice("proofs", self.proofs, (True, False))


class SearchResult(NamedTuple):
    """What the searches found, in the view of each root's player."""

    actions: np.ndarray
    """`(n,)`, chosen from `policy` at the temperature."""
    visits: np.ndarray
    """`(n, actions)`, as are all that follow."""
    values: np.ndarray
    """Q: the reward, and the discounted mean value of what follows. NaN if unvisited."""
    priors: np.ndarray
    """Noise included."""
    rewards: np.ndarray
    """NaN if unvisited."""
    outcomes: np.ndarray
    """+1, 0 or -1 where proven, else NaN."""
    policy: np.ndarray
    """The shares of the visits, among the actions that no proof rules out. After no simulations
    it is the priors."""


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
        seed: for the noise and the temperature; nothing else is random.
    """
    options, rng = options or SearchOptions(), np.random.default_rng(seed)
    simulations = check_int("simulations", simulations, 0, MAX_SIMULATIONS)
    if np.ndim(roots.priors) != 2:
        raise OthelloError(f"priors have the shape (n, actions), not {np.shape(roots.priors)}")
    count, width = np.shape(roots.priors)
    first, priors, values, _, _ = _checked(roots, count, width)
    if not priors.any(axis=1).all():
        raise OthelloError("a root has no action with a prior above 0")
    priors = _with_noise(priors, options, rng)

    room = count * (simulations + 1)
    each = tree.NODE.itemsize + width * tree.BRANCH.itemsize + first[:1].nbytes
    machine.require_memory(f"{count:,} searches of {simulations:,} simulations", room * each)
    control = _control(options, count)
    nodes, branches = np.zeros(room, tree.NODE), np.empty(room * width, tree.BRANCH)
    states, leaves = np.empty((room, *first.shape[1:]), first.dtype), np.empty(count, tree.LEAF)
    states[:count], used = first, count
    tree.plant(control, nodes, branches, priors, values)
    for _ in range(simulations):
        if waiting := tree.descend(control, nodes, branches, leaves):
            found = expand(states[leaves["parent"][:waiting]], leaves["action"][:waiting].copy())
            found = _checked(found, waiting, width)
            states = _able_to_hold(states, found.states)
            states[used : used + waiting] = found.states
            used += waiting
            tree.attach(control, nodes, branches, leaves, *found[1:])

    visits = np.zeros((count, width), np.int64)
    q, rewards, outcomes = np.full((3, count, width), np.nan)
    tree.summarise(nodes, branches, visits, q, rewards, outcomes)
    policy = _policy(visits, priors, outcomes)
    actions = _choose(policy, q, options.temperature, rng)
    return SearchResult(actions, visits, q, priors, rewards, outcomes, policy)


def _control(options: SearchOptions, trees: int) -> np.ndarray:
    control = np.zeros(1, tree.CONTROL)
    control["rule"], control["trees"] = selection.compiled(options.rule).address, trees
    control["fpu"] = np.nan if options.fpu is None else options.fpu
    for name in ("c_puct", "draw_value", "discount", "proofs"):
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

    states = np.asarray(nodes.states)
    if states.shape[:1] != (count,):
        raise OthelloError(f"the model must give {count} states, not an array of {states.shape}")
    return Nodes(
        states,
        column("priors", np.float32, count, width),
        column("values", np.float64, count),
        column("rewards", np.float64, count),
        column("changed", np.bool_, count),
    )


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
    draws = (rng.gamma(options.noise_alpha, size=priors.shape) + 1e-20) * (priors > 0)
    noise = draws / draws.sum(axis=1, keepdims=True)
    return ((1 - options.noise) * priors + options.noise * noise).astype(np.float32)


def _policy(visits: np.ndarray, priors: np.ndarray, outcomes: np.ndarray) -> np.ndarray:
    ranks = np.where(priors > 0, np.nan_to_num(outcomes), -np.inf)  # unproven counts as a draw
    allowed = ranks == ranks.max(axis=1, keepdims=True)
    weights = np.where((visits * allowed).any(axis=1, keepdims=True), visits, priors) * allowed
    return weights / weights.sum(axis=1, keepdims=True)


def _choose(
    policy: np.ndarray, q: np.ndarray, temperature: float, rng: np.random.Generator
) -> np.ndarray:
    if not temperature:  # among the most visited, the best
        most = policy == policy.max(axis=1, keepdims=True)
        return np.where(most, np.nan_to_num(q), -np.inf).argmax(axis=1)
    with np.errstate(divide="ignore"):  # the largest of these is a draw from the tempered policy
        return (np.log(policy) + temperature * rng.gumbel(size=policy.shape)).argmax(axis=1)
