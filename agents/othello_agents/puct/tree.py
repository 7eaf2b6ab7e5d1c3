"""The compiled trees of a batch of searches. They know nothing of any game.

All trees share two arrays, which grow in the order of expansion; node `i` is the root of tree `i`.
One simulation is `descend` in every tree, one call of the model for all the leaves, and `attach`.
"""

from typing import Any

import numpy as np

from othello_agents.puct import gumbel
from othello_agents.puct.records import NONE, branch_indices, proven_outcome, q_value, visits_of
from othello_agents.puct.selection import Edge
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import call


@kernel
def add_roots(control: Any, nodes: Any, branches: Any, priors: Any, values: Any) -> None:
    """Make the roots: expanded, and with one visit each."""
    for tree in range(len(values)):
        root = _add_node(control[0], nodes, branches, priors[tree], NONE)
        root.side, root.visits, root.value, root.mean = 1, 1, values[tree], values[tree]


@kernel
def descend(control: Any, nodes: Any, branches: Any, noise: Any, schedule: Any, leaves: Any) -> int:
    """Walk down each unproven tree. Returns how many `leaves` now wait for their expansion."""
    options, waiting = control[0], 0
    for tree in range(options.trees):
        index = tree
        if nodes[tree].proven:
            continue
        while nodes[index].branches and not nodes[index].proven:
            node = nodes[index]
            if not options.gumbel:
                branch = _select_by_rule(options, nodes, branches, node)
            elif index == tree:
                branch = gumbel.select_at_root(options, nodes, branches, node, noise, schedule)
            else:
                branch = gumbel.select_below_root(options, nodes, branches, node)
            if branches[branch].child == NONE:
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
            node.value = values[i]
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
        for index in branch_indices(nodes[tree]):
            branch = branches[index]
            if branch.child != NONE:
                child, place = nodes[branch.child], (tree, branch.action)
                visits[place], q[place], rewards[place] = child.visits, q_value(child), child.reward
                if child.proven:
                    outcomes[place] = proven_outcome(nodes, branch)


@kernel
def decide(control: Any, nodes: Any, branches: Any, noise: Any, policy: Any, actions: Any) -> None:
    """Fill in each root's policy and its best action, among those that no proof rules out."""
    for tree in range(len(actions)):
        root, best_outcome, visits = nodes[tree], -1, 0
        for index in branch_indices(root):
            best_outcome = max(best_outcome, proven_outcome(nodes, branches[index]))
        for index in branch_indices(root):
            if proven_outcome(nodes, branches[index]) == best_outcome:
                visits += visits_of(nodes, branches[index])
        sigma = gumbel.sigma_of(control[0], nodes, branches, root)
        best, total = (-1.0, 0.0), 0.0
        for index in branch_indices(root):
            branch = branches[index]
            if proven_outcome(nodes, branch) < best_outcome:
                continue
            own_visits = float(visits_of(nodes, branch))
            if control[0].gumbel:
                weight = gumbel.improved_weight(nodes, branch, sigma)
                rank = own_visits, gumbel.root_score(nodes, branch, sigma, noise[index])
            else:
                weight = own_visits if visits else branch.prior
                rank = weight, q_value(nodes[branch.child]) if own_visits else 0.0
            policy[tree, branch.action], total = weight, total + weight
            if rank > best:
                best, actions[tree] = rank, branch.action
        for index in branch_indices(root):
            policy[tree, branches[index].action] /= total


@inline
def _add_node(control: Any, nodes: Any, branches: Any, priors: Any, parent: int) -> Any:
    node, end = nodes[control.nodes], control.branches  # the node is all zeros so far
    for action in range(len(priors)):
        # Writing each one and keeping some is faster than a jump that cannot be predicted.
        branch = branches[end]
        branch.prior, branch.action, branch.child = priors[action], action, NONE
        end += priors[action] > 0
    node.parent, node.first_branch, node.branches = parent, control.branches, end - control.branches
    control.nodes, control.branches = control.nodes + 1, end
    return node


@inline
def _select_by_rule(control: Any, nodes: Any, branches: Any, node: Any) -> int:
    """The branch with the highest score, the first among equals, and never a proven loss."""
    explored = 0.0
    for index in branch_indices(node):
        explored += branches[index].prior * (branches[index].child != NONE)
    first_value = 0.0 if np.isnan(control.fpu) else node.mean - control.fpu * np.sqrt(explored)
    best, choice = -np.inf, NONE
    for index in branch_indices(node):
        branch, visits, reward, discount, mean = branches[index], 0.0, 0.0, 0.0, 0.0
        if proven_outcome(nodes, branch) < 0:
            continue
        if branch.child != NONE:
            child = nodes[branch.child]
            visits, reward, discount, mean = child.visits, child.reward, child.discount, child.mean
        prior, total = np.float64(branch.prior), np.float64(node.visits)
        edge = Edge(prior, visits, total, reward, discount, mean, first_value, control.c_puct)
        score = call(control.rule, (edge,), np.float64)
        if score > best or choice == NONE:
            best, choice = score, index
    return choice


@inline
def _back_up(nodes: Any, index: int, value: float) -> None:
    """Count a value, which is for the player to act at `index`, there and in all nodes above."""
    while index != NONE:
        node = nodes[index]
        node.visits += 1
        if node.proven:
            value = node.mean
        node.mean += (value - node.mean) / node.visits
        value, index = node.reward + node.discount * value, node.parent


@inline
def _prove_upwards(nodes: Any, branches: Any, index: int) -> None:
    """A node is proven once one of its actions is a proven win, or all of them are proven."""
    while index != NONE:
        node, known, outcome, value = nodes[index], 0, -1, -np.inf
        for place in branch_indices(node):
            branch = branches[place]
            if branch.child != NONE and nodes[branch.child].proven:
                known += 1
                outcome = max(outcome, proven_outcome(nodes, branch))
                value = max(value, q_value(nodes[branch.child]))
        if outcome < 1 and known < node.branches:
            return
        node.proven, node.outcome, node.mean = True, outcome, value
        index = node.parent
