"""A policy and a value for a position, from the pattern network's view of each legal move.

The network values the position after each move, which gives the move's Q from -1 to 1. The policy
head maps that Q and the network's hidden layer to the move's logit; each phase of the game has its
own head weights. The value of the position is the mean Q under that policy.

The kernels take `head_weights`, float32 `[phase, hidden units + 1]` with Q's weight last, and
`rewards`, which holds the reward at the end of a game for each lead in discs.
"""

from typing import Any

import numpy as np

from othello_agents.networks.patterns.backward import squashed
from othello_agents.networks.patterns.features import MAX_PATTERNS
from othello_agents.networks.patterns.forward import (
    MAX_UNITS,
    find_rows,
    head,
    network_at,
    phase_start,
    prefetch_rows,
    sum_rows,
)
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import on_stack
from othello_gym.engine.simd import FLOATS, load, total, zeros

_MAX_MOVES = 64
_MAX_ROWS = _MAX_MOVES * MAX_PATTERNS
_MIN_LOGIT = -60.0  # below the highest, so that every legal move keeps a prior above 0

_AFTERSTATE = np.dtype(
    [
        ("action", np.int64),
        ("start", np.int64),  # of its phase's dense weights
        ("sign", np.float64),  # -1 if the other player acts there, +1 after a pass, 0 at the end
        ("reward", np.float64),  # if the game has ended
    ]
)


@inline
def _phase(net: Any, own: int, other: int) -> int:
    return phase_start(net, own, other) // net.per_phase


@inline
def _find_afterstates(
    net: Any, rewards: Any, own: int, other: int, afterstates: Any, rows: Any
) -> int:
    """Play each legal move and find its table rows; returns the number of moves.

    Fetching the rows of all moves before summing any of them hides most of the wait for memory.
    """
    moves = rules.legal_moves(own, other, net.size)
    choices = count(moves)
    for k in range(choices):
        after, move = afterstates[k], moves & -moves  # the lowest bit
        moves ^= move
        moved, waiting = rules.place(own, other, move, net.size)
        next_own, next_other, replies, changed = rules.next_turn(moved, waiting, net.size)
        after.action, after.start = lowest(move), phase_start(net, moved, waiting)
        after.sign = -1.0 if changed else 1.0 if replies else 0.0
        after.reward = rewards[count(moved) - count(waiting)]
        find_rows(net, next_own, next_other, replies, rows[k * MAX_PATTERNS :])
        prefetch_rows(net, rows[k * MAX_PATTERNS :])
    return choices


@inline
def _q_value(net: Any, after: Any, rows: Any, hidden: Any) -> float:
    """Q of the move that leads to an afterstate; `hidden` receives that layer's units."""
    summed, active = on_stack(MAX_UNITS, np.float32), on_stack(MAX_UNITS, np.float32)
    sum_rows(net, rows, summed, active)
    value = squashed(head(net, after.start, summed, active, hidden), 1.0)
    return after.sign * value if after.sign else after.reward


@kernel
def evaluate(
    address: int, head_weights: Any, rewards: Any, own: Any, other: Any, priors: Any, values: Any
) -> None:
    """Fill in the priors of the legal moves, `[position, action]`, and each position's value.

    The value of a finished game is its reward.
    """
    net, afterstates = network_at(address), on_stack(_MAX_MOVES, _AFTERSTATE)
    rows, hidden = on_stack(_MAX_ROWS, np.uint32), on_stack(MAX_UNITS, np.float32)
    logits, q_values = on_stack(_MAX_MOVES, np.float32), on_stack(_MAX_MOVES, np.float32)
    for i in range(len(own)):
        choices = _find_afterstates(net, rewards, own[i], other[i], afterstates, rows)
        weights = head_weights[_phase(net, own[i], other[i])]
        value, highest, exp_sum = 0.0, -np.inf, 0.0
        for k in range(choices):
            q, lanes = _q_value(net, afterstates[k], rows[k * MAX_PATTERNS :], hidden), zeros()
            for unit in range(0, net.hidden, FLOATS):
                lanes += load(hidden, unit) * load(weights, unit)
            logits[k] = q * weights[net.hidden] + afterstates[k].sign * total(lanes)
            q_values[k], highest = q, max(highest, logits[k])
        for k in range(choices):
            logits[k] = np.exp(np.float32(max(logits[k] - highest, _MIN_LOGIT)))
            exp_sum += logits[k]
        for k in range(choices):
            priors[i, afterstates[k].action] = logits[k] / exp_sum
            value += q_values[k] * logits[k] / exp_sum
        values[i] = value if choices else rewards[count(own[i]) - count(other[i])]


@kernel
def add_gradient(
    address: int, rewards: Any, own: Any, other: Any, errors: Any, gradient: Any
) -> None:
    """Add the gradient of the head's weights, given that of the logits, `[position, action]`."""
    net, afterstates = network_at(address), on_stack(_MAX_MOVES, _AFTERSTATE)
    rows, hidden = on_stack(_MAX_ROWS, np.uint32), on_stack(MAX_UNITS, np.float32)
    for i in range(len(own)):
        phase = _phase(net, own[i], other[i])
        for k in range(_find_afterstates(net, rewards, own[i], other[i], afterstates, rows)):
            after = afterstates[k]
            error = errors[i, after.action]
            gradient[phase, net.hidden] += error * _q_value(
                net, after, rows[k * MAX_PATTERNS :], hidden
            )
            for unit in range(net.hidden):
                gradient[phase, unit] += error * after.sign * hidden[unit]
