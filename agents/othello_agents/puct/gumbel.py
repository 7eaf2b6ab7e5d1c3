"""Gumbel search (Danihelka et al., 2022), with the defaults of mctx's `gumbel_muzero_policy`.

The root samples a few actions without replacement and shares the simulations among them by
sequential halving. Below the root, visits follow the improved policy
`softmax(logits + sigma(completed Q))`.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from othello_agents.puct.records import NONE, branch_indices, proven_outcome, q_value, visits_of
from othello_gym.engine.compiler import inline

MAXVISIT_INIT = 50.0
_MIN_RANGE = 1e-8


class Sigma(NamedTuple):
    """The transform of one node's Q-values into bonuses on their logits."""

    mixed_value: float
    """Stands in for the Q-value of an unvisited action."""
    highest: float
    scale: float


@functools.lru_cache(maxsize=16)
def halving_schedule(considered: int, simulations: int) -> np.ndarray:
    """`[candidates, simulation]`: how many visits the root action to visit next has had so far."""
    schedule = np.tile(np.arange(simulations, dtype=np.int32), (considered + 1, 1))
    for candidates in range(2, considered + 1):
        phases, remaining, visits, done = math.ceil(math.log2(candidates)), candidates, 0, 0
        while done < simulations:
            for _ in range(max(1, simulations // (phases * remaining))):
                schedule[candidates, done : done + remaining] = visits
                visits, done = visits + 1, done + remaining
            remaining = max(2, remaining // 2)
    return schedule


@inline
def sigma_of(control: Any, nodes: Any, branches: Any, node: Any) -> Sigma:
    """Complete the node's Q-values with its mixed value, and rescale them to a range of 1."""
    visits = most_visits = visited = 0
    prior_sum, weighted_sum, lowest, highest = 0.0, 0.0, np.inf, -np.inf
    for index in branch_indices(node):
        branch = branches[index]
        if branch.child != NONE:
            child = nodes[branch.child]
            q = q_value(child)
            visited, visits = visited + 1, visits + child.visits
            most_visits = max(most_visits, child.visits)
            prior_sum, weighted_sum = prior_sum + branch.prior, weighted_sum + branch.prior * q
            lowest, highest = min(lowest, q), max(highest, q)
    mixed = (
        (node.value + visits * weighted_sum / prior_sum) / (1 + visits) if visits else node.value
    )
    if visited < control.actions:  # as in mctx, unavailable actions count as unvisited ones
        lowest, highest = min(lowest, mixed), max(highest, mixed)
    scale = (MAXVISIT_INIT + most_visits) * control.value_scale / max(highest - lowest, _MIN_RANGE)
    return Sigma(mixed, highest, scale)


@inline
def _bonus(nodes: Any, branch: Any, sigma: Sigma) -> float:
    """Shifted so that the largest is 0, which keeps its exponential finite."""
    q = sigma.mixed_value if branch.child == NONE else q_value(nodes[branch.child])
    return sigma.scale * (q - sigma.highest)


@inline
def improved_weight(nodes: Any, branch: Any, sigma: Sigma) -> float:
    """The branch's share of the improved policy, before normalising."""
    return branch.prior * np.exp(max(_bonus(nodes, branch, sigma), -500.0))


@inline
def root_score(nodes: Any, branch: Any, sigma: Sigma, noise: float) -> float:
    return noise + np.log(branch.prior) + _bonus(nodes, branch, sigma)


@inline
def select_at_root(
    control: Any, nodes: Any, branches: Any, root: Any, noise: Any, schedule: Any
) -> int:
    """The best of the candidates whose turn it is. `noise` has an entry for each root branch."""
    sigma = sigma_of(control, nodes, branches, root)
    due = schedule[min(root.branches, len(schedule) - 1), root.visits - 1]
    best, choice = -np.inf, root.first_branch
    for index in branch_indices(root):
        if visits_of(nodes, branches[index]) == due:
            score = root_score(nodes, branches[index], sigma, noise[index])
            if score > best:
                best, choice = score, index
    return choice


@inline
def select_below_root(control: Any, nodes: Any, branches: Any, node: Any) -> int:
    """The branch whose visits lag most behind the improved policy; never a proven loss."""
    sigma, total = sigma_of(control, nodes, branches, node), 0.0
    for index in branch_indices(node):
        total += improved_weight(nodes, branches[index], sigma)
    best, choice = -np.inf, node.first_branch
    for index in branch_indices(node):
        branch = branches[index]
        lag = improved_weight(nodes, branch, sigma) / total - visits_of(nodes, branch) / node.visits
        if lag > best and proven_outcome(nodes, branch) >= 0:
            best, choice = lag, index
    return choice
