"""The backward pass. It updates table rows after each sample, and sums the dense gradient."""

from typing import Any

import numpy as np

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
from othello_gym.engine.bits import prefetch
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import UNBOUNDED, array_at, on_stack
from othello_gym.engine.simd import FLOATS, load, store, total, where_positive, zeros

STEP = np.dtype([(name, np.float64) for name in ("rate", "damping", "saturation", "max_norm")])
"""The rows' learning rate; what is added to a row's sum of squares before it divides the step;
the value beyond which errors count less; and the longest gradient that one sample may give a row.
"""


@inline
def squashed(value: float, saturation: float) -> float:
    """About `value` near zero, and never as far from zero as `saturation`."""
    return value / np.sqrt(1 + (value / saturation) ** 2)


@inline
def _dense_gradient(
    net: Any, start: int, error: Any, layers: Any, gradient: np.ndarray, row_gradient: np.ndarray
) -> None:
    """Add a sample's share to `gradient`, and write that of the summed rows into `row_gradient`."""
    summed, active, hidden = layers
    dense = array_at(net.dense, UNBOUNDED, np.float32)
    gradient[start + net.offset] += error
    for unit in range(0, net.hidden, FLOATS):
        outputs, biases = start + net.outputs + unit, start + net.biases + unit
        store(gradient, outputs, load(gradient, outputs) + load(hidden, unit) * error)
        delta = where_positive(load(hidden, unit), load(dense, outputs) * error)
        store(gradient, biases, load(gradient, biases) + delta)
        store(hidden, unit, delta)  # the unit's own value is no longer needed
    for column in range(net.width):
        through = zeros()
        for unit in range(0, net.hidden, FLOATS):
            weights, delta = start + column * net.hidden + unit, load(hidden, unit)
            store(gradient, weights, load(gradient, weights) + delta * active[column])
            through += delta * load(dense, weights)
        row_gradient[column] = total(through)
    for column in range(0, net.width, FLOATS):
        linear, lanes = start + net.linear + column, load(summed, column)
        store(gradient, linear, load(gradient, linear) + lanes * error)
        store(
            row_gradient,
            column,
            where_positive(lanes, load(row_gradient, column)) + load(dense, linear) * error,
        )


@inline
def _move_rows(
    net: Any, step: Any, rows: np.ndarray, row_gradient: np.ndarray, squares: Any
) -> None:
    """Adagrad with one number for each row, so that rare rows learn in long steps."""
    table, lanes = array_at(net.table, UNBOUNDED, np.float32), zeros()
    for column in range(0, net.width, FLOATS):
        lanes += load(row_gradient, column) * load(row_gradient, column)
    norm = np.sqrt(total(lanes))
    clip = step.max_norm / norm if norm > step.max_norm else 1.0
    square, rate = np.float32((clip * norm) ** 2), np.float32(clip * step.rate)
    for pattern in range(net.patterns):
        row = rows[pattern]
        squares[row] += square
        row_rate = rate / np.sqrt(squares[row] + np.float32(step.damping))
        for column in range(0, net.width, FLOATS):
            place = np.int64(row) * net.width + column
            store(table, place, load(table, place) - load(row_gradient, column) * row_rate)


@inline
def _fetch(net: Any, own: int, other: int, rows: np.ndarray, squares: Any) -> None:
    """Find a position's rows, and start to load them while the position before it is trained."""
    find_rows(net, own, other, rules.legal_moves(own, other, net.size), rows)
    prefetch_rows(net, rows)
    for pattern in range(net.patterns):
        prefetch(squares, rows[pattern])


@kernel
def fit(
    address: int, own: Any, other: Any, targets: Any, steps: Any, squares: Any, gradient: Any
) -> float:
    """Move the values of positions towards targets; returns the sum of the squared errors.

    An error is the difference after squashing. It is backpropagated without the squashing's
    derivative, as with a sigmoid under a cross-entropy loss.
    """
    net, step, loss = network_at(address), steps[0], 0.0
    rows, row_gradient = on_stack(MAX_PATTERNS, np.uint32), on_stack(MAX_UNITS, np.float32)
    summed, active = on_stack(MAX_UNITS, np.float32), on_stack(MAX_UNITS, np.float32)
    hidden = on_stack(MAX_UNITS, np.float32)
    next_rows = on_stack(MAX_PATTERNS, np.uint32)
    if len(own):
        _fetch(net, own[0], other[0], next_rows, squares)
    for i in range(len(own)):
        rows, next_rows = next_rows, rows
        if i + 1 < len(own):
            _fetch(net, own[i + 1], other[i + 1], next_rows, squares)
        sum_rows(net, rows, summed, active)
        start = phase_start(net, own[i], other[i])
        prediction = head(net, start, summed, active, hidden)
        error = np.float32(
            squashed(prediction, step.saturation) - squashed(targets[i], step.saturation)
        )
        _dense_gradient(net, start, error, (summed, active, hidden), gradient, row_gradient)
        _move_rows(net, step, rows, row_gradient, squares)
        loss += float(error) ** 2
    return loss


@kernel
def follow(table: Any, target: Any, squares: Any, share: float) -> None:
    """Move the target's rows a share of the way to the table's. Most rows are never reached."""
    width = table.shape[1]
    for row in range(len(squares)):
        if squares[row]:
            for place in range(row * width, (row + 1) * width, FLOATS):
                old = load(target, place)
                store(target, place, old + (load(table, place) - old) * share)
