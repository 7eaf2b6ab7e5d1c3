"""Plain UCT (Kocsis and Szepesvari, 2006), compiled.

A simulation descends by `mean + c * sqrt(ln(parent visits) / visits)`, adds one untried move
chosen at random, plays one uniformly random game from there, and backs up +1, 0 or -1.

Up to `LANES` positions are searched side by side, each in a tree of its own with a generator of
its own, so that their playouts share vector instructions and nothing else.
"""

from typing import Any, NamedTuple

import numpy as np

from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest, next_random, random_bit
from othello_gym.engine.compiler import inline
from othello_gym.engine.playouts import LANES, blank_lanes, playout, playouts_in_lanes
from othello_gym.engine.pointers import array_at
from othello_gym.engine.policy import REQUEST, Policy
from othello_gym.engine.simd import FLOAT_LANES, best_score, lane, with_lane

NODE = np.dtype(
    [
        ("own", np.int64),
        ("other", np.int64),
        ("untried", np.int64),  # legal moves without a child yet
        ("visits", np.int32),
        ("total", np.int32),  # the sum of results, for the player who chose this node
        ("parent", np.int32),
        ("first_child", np.int32),  # siblings lie side by side, so one load scores eight
        ("children", np.int8),
        ("action", np.int8),
        ("side", np.int8),  # +1 where `own` is the root's player, else -1
        ("chooser", np.int8),  # the parent's side, which after a pass is this node's too
    ],
    align=True,
)
TREE = np.dtype([(name, np.int64) for name in ("request", "root", "free", "leaf", "random")])

_NONE = -1
_MAX_NODES = 2**25  # for all trees together, unless one alone needs more
_SIMULATIONS_PER_CALL = 2_000_000  # about a second, so that Ctrl-C is noticed
_FEWEST_FOR_LOCKSTEP = 3  # fewer playouts are quicker one after the other


class _Forest(NamedTuple):
    """The nodes of all trees. The two terms of a node's score have arrays of their own."""

    nodes: Any
    mean: Any  # plus one, since `best_score` takes no negative numbers
    inverse_root: Any  # 1 / sqrt(visits)
    exploration: Any  # c * sqrt(ln(visits)), by the parent's visits


def make_policy(simulations: int, c: float, size: int) -> Policy:
    """The compiled search, with all its memory allocated."""
    # A simulation makes room for one node's children at most. Pages that the search does not
    # reach are never touched, and cost nothing.
    capacity = 1 + simulations * rules.longest_game(size)
    lanes = min(LANES, max(1, _MAX_NODES // capacity))
    nodes = np.empty(lanes * capacity, NODE)
    mean, inverse_root = np.zeros((2, lanes * capacity + FLOAT_LANES), np.float32)
    exploration = (c * np.sqrt(np.log(np.arange(simulations + 1).clip(1)))).astype(np.float32)
    trees = np.zeros(lanes, TREE)
    arguments = (nodes, mean, inverse_root, exploration, trees, lanes, capacity, simulations)
    return Policy(_choose, *arguments, max_batch=max(1, _SIMULATIONS_PER_CALL // simulations))


def trees_at_once(policy: Policy) -> int:
    """The largest batch after which every position still has its tree."""
    return min(len(policy.arguments[4]), policy.max_batch)


def root_children(policy: Policy, tree: int = 0) -> np.ndarray:
    """A root's children, as the last search left them."""
    nodes, trees = policy.arguments[0], policy.arguments[4]
    root = nodes[trees[tree]["root"]]
    return nodes[root["first_child"] :][: root["children"]].copy()


def _choose(address: int, length: int, size: int, arguments_address: int) -> None:
    arguments = array_at(arguments_address, 8, np.int64)
    lanes, capacity, simulations = arguments[5], arguments[6], arguments[7]
    forest = _Forest(
        array_at(arguments[0], lanes * capacity, NODE),
        array_at(arguments[1], lanes * capacity, np.float32),
        array_at(arguments[2], lanes * capacity, np.float32),
        array_at(arguments[3], simulations + 1, np.float32),
    )
    trees = array_at(arguments[4], lanes, TREE)
    requests = array_at(address, length, REQUEST)
    active = 0
    for index in range(length):
        request = requests[index]
        moves = rules.legal_moves(request.own, request.other, size)
        if count(moves) == 1:
            request.action = lowest(moves)
        else:
            tree = trees[active]
            tree.request, tree.random = index, request.seed
            tree.root, tree.free = active * capacity, active * capacity + 1
            _make_node(forest.nodes[tree.root], request.own, request.other, _NONE, 1)
            active += 1
        if active == lanes or (active and index == length - 1):
            _search(forest, trees[:active], simulations, size)
            for tree in trees[:active]:
                requests[tree.request].action = _most_visited(forest.nodes, tree.root)
            active = 0


@inline
def _search(forest: _Forest, trees: Any, simulations: int, size: int) -> None:
    for _ in range(simulations):
        own = other = seeds = blank_lanes()
        for index, tree in enumerate(trees):
            tree.leaf = _descend(forest, tree, size)
            tree.random, seed = next_random(tree.random)
            leaf = forest.nodes[tree.leaf]
            if len(trees) < _FEWEST_FOR_LOCKSTEP:
                mine, theirs = playout(leaf.own, leaf.other, seed, size)
                _back_up(forest, tree.leaf, count(mine) - count(theirs))
            else:
                own = with_lane(own, leaf.own, index)
                other = with_lane(other, leaf.other, index)
                seeds = with_lane(seeds, seed, index)
        if len(trees) >= _FEWEST_FOR_LOCKSTEP:
            own, other = playouts_in_lanes(own, other, seeds, size)
            for index, tree in enumerate(trees):
                _back_up(forest, tree.leaf, count(lane(own, index)) - count(lane(other, index)))


@inline
def _descend(forest: _Forest, tree: Any, size: int) -> int:
    """Walk down to a new node, or to the end of a game."""
    index = tree.root
    node = forest.nodes[index]
    while node.children and not node.untried:
        index = _select(forest, node)
        node = forest.nodes[index]
    if node.first_child == _NONE:
        _expand(node, tree, size)
    if not node.untried:
        return index
    tree.random, random = next_random(tree.random)
    move = random_bit(node.untried, random)
    child = node.first_child + node.children
    node.untried ^= move
    node.children += 1
    mover, waiter = rules.place(node.own, node.other, move, size)
    _make_node(forest.nodes[child], waiter, mover, index, -node.side)
    forest.nodes[child].action = lowest(move)
    return child


@inline
def _select(forest: _Forest, node: Any) -> int:
    exploration, start, left = forest.exploration[node.visits], node.first_child, node.children
    best, choice = best_score(forest.mean, forest.inverse_root, exploration, start, left)
    while left > FLOAT_LANES:
        start, left = start + FLOAT_LANES, left - FLOAT_LANES
        score, index = best_score(forest.mean, forest.inverse_root, exploration, start, left)
        choice = index if score > best else choice
        best = max(best, score)
    return choice


@inline
def _make_node(node: Any, own: int, other: int, parent: int, side: int) -> None:
    node.own, node.other, node.parent = own, other, parent
    node.side, node.chooser = side, -side
    node.untried = node.visits = node.total = node.children = 0
    node.first_child = _NONE


@inline
def _expand(node: Any, tree: Any, size: int) -> None:
    """Find a node's moves, after a forced pass if need be, and make room for its children."""
    node.untried = rules.legal_moves(node.own, node.other, size)
    if not node.untried:
        node.own, node.other, node.side = node.other, node.own, -node.side
        node.untried = rules.legal_moves(node.own, node.other, size)
    node.first_child = tree.free
    tree.free += count(node.untried)


@inline
def _back_up(forest: _Forest, index: int, lead: int) -> None:
    """Count a game that the leaf's player ended with this lead in discs."""
    result = rules.sign(lead) * forest.nodes[index].side
    while index != _NONE:
        node = forest.nodes[index]
        node.visits += 1
        node.total += result * node.chooser
        share = np.float32(1) / np.float32(node.visits)
        forest.mean[index] = np.float32(node.total + node.visits) * share
        forest.inverse_root[index] = np.sqrt(share)
        index = node.parent


@inline
def _most_visited(nodes: Any, root: int) -> int:
    """The action with the most visits; among equals the best, and then the first tried."""
    first = nodes[root].first_child
    best = nodes[first]
    for index in range(first + 1, first + nodes[root].children):
        node = nodes[index]
        if (node.visits, node.total) > (best.visits, best.total):
            best = node
    return best.action
