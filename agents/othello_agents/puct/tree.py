"""The compiled trees of a batch of searches. They know nothing of any game.

All trees share two arrays, which grow in the order of expansion; node `i` is the root of tree `i`.
One simulation is `descend` in every tree, one expansion of all the leaves in Python, and `attach`.
"""

from typing import Any

import numpy as np

from othello_agents.puct.selection import Edge
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import call

NODE = np.dtype(
    [
        ("mean", np.float64),  # for the player to act here; exact once proven
        ("reward", np.float64),  # of the action that leads here, for the player who chose it
        ("discount", np.float64),  # negative where that was the other player
        ("visits", np.int32),
        ("parent", np.int32),
        ("first_branch", np.int64),
        ("branches", np.int32),
        ("turn", np.int8),  # -1 where the parent's player is the other one, else +1
        ("side", np.int8),  # +1 where the root's player acts, else -1
        ("proven", np.bool_),
        ("outcome", np.int8),  # if proven: +1, 0 or -1, for the player to act here
    ],
    align=True,
)
BRANCH = np.dtype([("prior", np.float32), ("action", np.int32), ("child", np.int32)])
LEAF = np.dtype([(name, np.int64) for name in ("parent", "branch", "action")])
CONTROL = np.dtype(
    [
        *((name, np.int64) for name in ("rule", "trees", "nodes", "branches", "proofs")),
        *((name, np.float64) for name in ("c_puct", "fpu", "draw_value", "discount")),
    ]
)
"""The rule's address, how much of each array is in use, and the options. A NaN `fpu` is none."""

_NONE = -1


@kernel
def plant(control: Any, nodes: Any, branches: Any, priors: Any, values: Any) -> None:
    """Make the roots: expanded, and with one visit each."""
    for tree in range(len(values)):
        root = _add_node(control[0], nodes, branches, priors[tree], _NONE)
        root.side, root.visits, root.mean = 1, 1, values[tree]


@kernel
def descend(control: Any, nodes: Any, branches: Any, leaves: Any) -> int:
    """Walk down each unproven tree. Returns how many `leaves` now wait for their expansion."""
    waiting = 0
    for tree in range(control[0].trees):
        index = tree
        if nodes[tree].proven:
            continue
        while nodes[index].branches and not nodes[index].proven:
            branch = _select(control[0], nodes, branches, nodes[index])
            if branches[branch].child == _NONE:
                leaf = leaves[waiting]
                leaf.parent, leaf.branch, leaf.action = index, branch, branches[branch].action
                waiting += 1
                break
            index = np.int64(branches[branch].child)  # type: ignore[assignment]
        else:  # the value is known without an expansion
            _back_up(nodes, index, nodes[index].mean)
    return waiting


@kernel
def attach(
    control: Any,
    nodes: Any,
    branches: Any,
    leaves: Any,
    priors: Any,
    values: Any,
    rewards: Any,
    changed: Any,
) -> None:
    """Add the expanded leaves to their trees, and back their values up."""
    options = control[0]
    for i in range(len(values)):
        index, parent = options.nodes, nodes[leaves[i].parent]
        branches[leaves[i].branch].child = index
        node = _add_node(options, nodes, branches, priors[i], leaves[i].parent)
        node.turn = -1 if changed[i] else 1
        node.side = node.turn * parent.side
        node.reward, node.discount = rewards[i], node.turn * options.discount
        if node.branches:
            _back_up(nodes, index, values[i])
            continue
        if rewards[i] == 0:
            node.reward = options.draw_value * parent.side
        if options.proofs:
            node.proven, node.outcome = True, node.turn * np.sign(rewards[i])
            _prove_upwards(nodes, branches, leaves[i].parent)
        _back_up(nodes, index, 0.0)


@kernel
def summarise(nodes: Any, branches: Any, visits: Any, q: Any, rewards: Any, outcomes: Any) -> None:
    """Fill in, for the visited actions of each root, what they are worth to its player."""
    for tree in range(len(visits)):
        for branch in branches[_span(nodes[tree])]:
            if branch.child != _NONE:
                child, place = nodes[branch.child], (tree, branch.action)
                visits[place], q[place], rewards[place] = child.visits, _q(child), child.reward
                if child.proven:
                    outcomes[place] = _outcome(child)


@inline
def _span(node: Any) -> slice:
    return slice(node.first_branch, node.first_branch + node.branches)


@inline
def _q(child: Any) -> float:
    return child.reward + child.discount * child.mean


@inline
def _outcome(child: Any) -> int:
    """A proven child's outcome for the player who chooses it."""
    return child.turn * child.outcome


@inline
def _add_node(control: Any, nodes: Any, branches: Any, priors: Any, parent: int) -> Any:
    node = nodes[control.nodes]  # all zeros so far
    node.parent, node.first_branch = parent, control.branches
    for action in range(len(priors)):
        if priors[action] > 0:
            branch = branches[node.first_branch + node.branches]
            branch.prior, branch.action, branch.child = priors[action], action, _NONE
            node.branches += 1
    control.nodes += 1
    control.branches += node.branches
    return node


@inline
def _select(control: Any, nodes: Any, branches: Any, node: Any) -> int:
    """The branch with the highest score, the first among equals, and never a proven loss."""
    explored = 0.0
    for branch in branches[_span(node)]:
        explored += branch.prior * (branch.child != _NONE)
    first_value = 0.0 if np.isnan(control.fpu) else node.mean - control.fpu * np.sqrt(explored)
    best, choice = -np.inf, _NONE
    for index in range(node.first_branch, node.first_branch + node.branches):
        branch, visits, reward, discount, mean = branches[index], 0.0, 0.0, 0.0, 0.0
        if branch.child != _NONE:
            child = nodes[branch.child]
            if child.proven and _outcome(child) < 0:
                continue
            visits, reward, discount, mean = child.visits, child.reward, child.discount, child.mean
        prior, total = np.float64(branch.prior), np.float64(node.visits)
        edge = Edge(prior, visits, total, reward, discount, mean, first_value, control.c_puct)
        points = call(control.rule, (edge,), np.float64)
        if points > best or choice == _NONE:
            best, choice = points, index
    return choice


@inline
def _back_up(nodes: Any, index: int, value: float) -> None:
    """Count a value, which is for the player to act at `index`, there and in all nodes above."""
    while index != _NONE:
        node = nodes[index]
        node.visits += 1
        if node.proven:
            value = node.mean
        node.mean += (value - node.mean) / node.visits
        value, index = node.reward + node.discount * value, node.parent


@inline
def _prove_upwards(nodes: Any, branches: Any, index: int) -> None:
    """A node is proven once one of its actions is a proven win, or all of them are proven."""
    while index != _NONE:
        node, known, outcome, value = nodes[index], 0, -1, -np.inf
        for branch in branches[_span(node)]:
            if branch.child != _NONE and nodes[branch.child].proven:
                child = nodes[branch.child]
                known, outcome, value = (
                    known + 1,
                    max(outcome, _outcome(child)),
                    max(value, _q(child)),
                )
        if outcome < 1 and known < node.branches:
            return
        node.proven, node.outcome, node.mean = True, outcome, value
        index = node.parent
