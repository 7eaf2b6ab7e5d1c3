"""The baseline for the grid: 6x6 UCT on scalar numba bitboards, one game at a time."""

import numpy as np
from numba import njit

from othello_gym.engine.bits import count, next_random

FULL, INNER = 2**36 - 1, 0b011110 * sum(1 << 6 * row for row in range(6))
AXES = ((1, INNER), (6, FULL), (5, INNER), (7, INNER))
NODE = np.dtype(
    [(name, np.int64) for name in ("own", "other", "untried", "side", "parent", "child", "sibling")]
    + [("visits", np.float64), ("total", np.float64)]
)


@njit(forceinline=True)
def runs(start: int, discs: int, step: int) -> tuple[int, int]:
    up, down = discs & start << step, discs & start >> step
    for _ in range(3):
        up, down = up | discs & up << step, down | discs & down >> step
    return up, down


@njit(forceinline=True)
def legal(own: int, other: int) -> int:
    moves = 0
    for step, mask in AXES:
        up, down = runs(own, other & mask, step)
        moves |= up << step | down >> step
    return moves & FULL & ~(own | other)


@njit(forceinline=True)
def play(own: int, other: int, moves: int, random: int) -> tuple[int, int, int, int, int]:
    """A random move, the next player's position and moves, and -1 if the turn changes sides."""
    for _ in range((random & 0xFFFFFFFF) * count(moves) >> 32):
        moves &= moves - 1
    move, flips = moves & -moves, 0
    for step, mask in AXES:
        up, down = runs(move, other & mask, step)
        flips |= (up if up << step & own else 0) | (down if down >> step & own else 0)
    own, other = own | flips | move, other ^ flips
    replies = legal(other, own)
    return (move, other, own, replies, -1) if replies else (move, own, other, legal(own, other), 1)


@njit(nogil=True, error_model="numpy")
def search(nodes: np.ndarray, simulations: int, state: int) -> tuple[int, int]:
    """The most visited child of node 0, and the generator's state."""
    for free in range(1, simulations + 1):
        at = 0
        while not nodes[at].untried and nodes[at].child:
            urge, best, child = 2 * np.log(nodes[at].visits), -np.inf, nodes[at].child
            while child:
                node = nodes[child]
                score = node.total / node.visits + np.sqrt(urge / node.visits)
                if score > best:
                    best, at = score, child
                child = node.sibling
        if nodes[at].untried:
            parent, node = nodes[at], nodes[free]
            state, random = next_random(state)
            move, node.own, node.other, node.untried, turn = play(
                parent.own, parent.other, parent.untried, random
            )
            node.side, node.parent, node.sibling = parent.side * turn, at, parent.child
            node.child, node.visits, node.total = 0, 0, 0
            parent.untried, parent.child, at = parent.untried ^ move, free, free
        own, other, moves, side = nodes[at].own, nodes[at].other, nodes[at].untried, nodes[at].side
        while moves:
            state, random = next_random(state)
            _, own, other, moves, turn = play(own, other, moves, random)
            side *= turn
        result = np.sign(count(own) - count(other)) * side
        while at:
            nodes[at].visits += 1
            nodes[at].total += result * nodes[nodes[at].parent].side
            at = nodes[at].parent
        nodes[0].visits += 1
    choice = child = nodes[0].child
    while child:
        choice = child if nodes[child].visits > nodes[choice].visits else choice
        child = nodes[child].sibling
    return choice, state


@njit(nogil=True)
def play_games(black: int, white: int, games: int, state: int) -> int:
    """Play games between two budgets, and return Black's wins. A forced move is not searched."""
    nodes, wins = np.zeros(max(black, white) + 1, NODE), 0
    for _ in range(games):
        root = nodes[0]
        root.own, root.other, root.side = 1 << 15 | 1 << 20, 1 << 14 | 1 << 21, 1
        root.untried = legal(root.own, root.other)
        while root.untried:
            root.child, root.visits = 0, 0
            budget = 1 if count(root.untried) == 1 else black if root.side == 1 else white
            choice, state = search(nodes, budget, state)
            root.own, root.other, root.side = (
                nodes[choice].own,
                nodes[choice].other,
                nodes[choice].side,
            )
            root.untried = legal(root.own, root.other)
        wins += (count(root.own) - count(root.other)) * root.side > 0
    return wins
