"""The plain network's values of all legal moves on the CPU, when no gradient is needed.

Most of a DQN's arithmetic goes into these values, for its targets and its play. The moves of one
board share most of their inputs, and most hidden units are zero. The kernel skips that work, which
torch's matrix products cannot. `PlainNetwork.of_actions` defines the result.
"""

from typing import Any, NamedTuple

import numpy as np
import torch

from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import aligned_zeros, at
from othello_gym.engine.simd import FLOATS, load, store, total, where_positive, zeros

# A square's row in the table: 0 to 2 by its content, one for the action, and then those of rays.
ACTION_ROW, FIRST_RAY_ROW = 3, 4
PATTERN_NUMBERS = 8

_BLOCK = 4 * FLOATS  # the units that `_add_rows` keeps in registers


class _Weights(NamedTuple):
    """A matrix is `[input, unit]`, with its units padded to whole blocks."""

    table: np.ndarray
    first: np.ndarray
    first_biases: np.ndarray
    second: np.ndarray
    """Its inputs are the first layer's units, and then the patterns' numbers."""
    second_biases: np.ndarray
    last: np.ndarray
    patterns: np.ndarray
    last_for_patterns: np.ndarray


def legal_values(network: Any, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
    """Q `(n, size * size)` of a `PlainNetwork` in units of its scale; -inf if illegal."""
    (first, _, second, _, last), (patterns, linear) = network.layers, network.patterns
    for_patterns, squares = patterns.gain * linear.weight, masks.shape[1]
    weights = _Weights(
        (network.table.gain * network.table.rows).numpy(),
        _padded(first.weight.T),
        _padded(first.bias),
        _padded(torch.cat([second.weight, for_patterns[1:]], dim=1).T),
        _padded(second.bias),
        _padded(last.weight[0]),
        patterns.rows.detach().numpy(),
        _padded(for_patterns[0]),
    )
    cells = boards.flatten(1)
    unmarked_rows = (cells @ patterns.powers[:squares]).long() + patterns.middles
    marks = patterns.powers[2 * squares :].long()
    length = max(first.in_features, weights.first.shape[1], weights.second.shape[1]) + _BLOCK
    values = np.full(masks.shape, -np.inf, np.float32)
    _legal_values(
        (cells.long() % 3).numpy(),
        masks.contiguous().numpy(),
        network.rays.view(squares, 8, -1).numpy(),
        (unmarked_rows.numpy(), marks.numpy()),
        weights,
        (aligned_zeros((4, length), np.float32), np.zeros(length, np.int64)),
        values,
    )
    return torch.from_numpy(values) + last.bias


def _padded(weights: torch.Tensor) -> np.ndarray:
    *rows, units = weights.shape
    padded = aligned_zeros((*rows, units + -units % _BLOCK), np.float32)
    padded[..., :units] = weights.detach().numpy()
    return padded


@inline
def _add_rows(start: Any, matrix: Any, rows: Any, factors: Any, count: int, result: Any) -> None:
    """`result = start + factors[:count] @ matrix[rows[:count]]`."""
    units = matrix.shape[1]
    for unit in range(0, units, _BLOCK):
        a, b = load(start, unit), load(start, unit + FLOATS)
        c, d = load(start, unit + 2 * FLOATS), load(start, unit + 3 * FLOATS)
        for k in range(count):
            place, factor = at(rows, k) * units + unit, at(factors, k)
            a += load(matrix, place) * factor
            b += load(matrix, place + FLOATS) * factor
            c += load(matrix, place + 2 * FLOATS) * factor
            d += load(matrix, place + 3 * FLOATS) * factor
        store(result, unit, a)
        store(result, unit + FLOATS, b)
        store(result, unit + 2 * FLOATS, c)
        store(result, unit + 3 * FLOATS, d)


@inline
def _put(rows: Any, factors: Any, index: int, row: int, factor: float) -> None:
    rows[np.uint64(index)], factors[np.uint64(index)] = row, factor  # unsigned, so never wrapped


@inline
def _list_board(contents: Any, table: Any, rows: Any, factors: Any) -> int:
    """List the first layer's inputs for a board on which no action is marked."""
    squares, count = len(contents), 0
    for square in range(squares):
        content = contents[square]
        _put(rows, factors, count, 2 * square, at(table, 2 * content))
        _put(rows, factors, count + 1, 2 * square + 1, at(table, 2 * content + 1))
        _put(rows, factors, count + 2, (1 + content) * squares + square, 1)
        count += 2 + (content != 0)
    return count


@inline
def _list_change(
    contents: Any, square: int, row: int, table: Any, rows: Any, factors: Any, count: int
) -> int:
    """List how the inputs change if a square gets this row of the table."""
    for number in range(2):
        change = at(table, 2 * row + number) - at(table, 2 * at(contents, square) + number)
        _put(rows, factors, count + number, 2 * square + number, change)
    return count + 2


@inline
def _list_action(contents: Any, action: int, rays: Any, table: Any, rows: Any, factors: Any) -> int:
    """List how the inputs change for an action."""
    count = _list_change(contents, action, ACTION_ROW, table, rows, factors, 0)
    for ray in rays[action]:
        code = length = 0
        while length < len(ray) and at(ray, length) < len(contents):
            code = 3 * code + 1 + at(contents, at(ray, length))
            length += 1
        for distance in range(length):
            row = FIRST_RAY_ROW + code * len(ray) + distance
            count = _list_change(contents, at(ray, distance), row, table, rows, factors, count)
    return count


@kernel
def _legal_values(
    boards: Any, masks: Any, rays: Any, patterns: Any, weights: Any, scratch: Any, values: Any
) -> None:
    (unmarked_rows, marks), (floats, rows) = patterns, scratch
    shared, units, numbers, factors = floats[0], floats[1], floats[2], floats[3]
    width = len(weights.second) - PATTERN_NUMBERS
    for index in range(len(boards)):
        count = _list_board(boards[index], weights.table, rows, factors)
        _add_rows(weights.first_biases, weights.first, rows, factors, count, shared)
        for action in range(boards.shape[1]):
            if not masks[index, action]:
                continue
            # A vector is two rows long. The second is ignored, and exists: the table's last row
            # would need several marked squares.
            summed = zeros()
            for pattern in range(marks.shape[1]):
                row = unmarked_rows[index, pattern] + marks[action, pattern]
                summed += load(weights.patterns, row * PATTERN_NUMBERS)
            store(numbers, 0, summed)

            count = _list_action(boards[index], action, rays, weights.table, rows, factors)
            _add_rows(shared, weights.first, rows, factors, count, units)
            count = 0
            for unit in range(width):  # the ReLU, without a branch; a NaN passes
                _put(rows, factors, count, unit, at(units, unit))
                count += not at(units, unit) <= 0
            for number in range(PATTERN_NUMBERS):
                _put(rows, factors, count + number, width + number, at(numbers, number))
            _add_rows(
                weights.second_biases, weights.second, rows, factors, count + PATTERN_NUMBERS, units
            )

            result = summed * load(weights.last_for_patterns, 0)
            for unit in range(0, len(weights.last), FLOATS):
                hidden = load(units, unit)
                result += where_positive(hidden, hidden) * load(weights.last, unit)
            values[index, action] = total(result)
