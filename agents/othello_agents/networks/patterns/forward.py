"""The forward pass. A kernel takes a network as the address of its `NETWORK` record.

The rows of a position's patterns are summed. The sum goes through a ReLU, a hidden layer and a
second ReLU to the value, and also straight to it. Each phase of the game has its own dense layers.
Values are for the player to act, in units of the network's `scale`.
"""

from typing import Any

import numpy as np

from othello_agents.networks.patterns.features import BITBOARDS, MAX_PATTERNS
from othello_gym import rewards
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest, prefetch, shift_down
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import UNBOUNDED, array_at, at, on_stack
from othello_gym.engine.policy import REQUEST
from othello_gym.engine.simd import CODES, FLOATS, load, store, total, where_positive, zeros

MAX_UNITS = 4096
"""In either layer."""

NETWORK = np.dtype(
    [
        *((name, np.int64) for name in ("size", "patterns", "mirrored", "phases")),
        *((name, np.int64) for name in ("width", "hidden")),  # multiples of FLOATS
        # Addresses: of the `Features`, and of the weights.
        *((name, np.int64) for name in ("codes", "first_rows", "first_folds", "folds")),
        *((name, np.int64) for name in ("table", "dense")),
        # How many dense weights a phase has, and where each part begins after the first matrix.
        *((name, np.int64) for name in ("per_phase", "biases", "outputs", "linear", "offset")),
        ("scale", np.float64),
        ("discount", np.float64),
        *rewards.WEIGHTS.descr,
    ]
)


@inline
def network_at(address: int) -> Any:
    return array_at(address, 1, NETWORK)[0]


@inline
def find_rows(net: Any, own: int, other: int, moves: int, rows: np.ndarray) -> None:
    """Write each pattern's table row into `rows`."""
    size, parts = net.size, array_at(net.codes, UNBOUNDED, np.uint16)
    boards = (own, other, moves, rules.legal_moves(other, own, size))
    first = second = third = load(parts, 0)  # an empty rank adds nothing
    for board in range(BITBOARDS):
        left = boards[board]
        for rank in range(board * size, (board + 1) * size):
            start = ((rank << size) + (left & (1 << size) - 1)) * MAX_PATTERNS
            first += load(parts, start)
            second += load(parts, start + CODES)
            third += load(parts, start + 2 * CODES)
            left = shift_down(left, size)
    codes, folds = on_stack(MAX_PATTERNS, np.uint16), array_at(net.folds, UNBOUNDED, np.uint16)
    store(codes, 0, first)
    store(codes, CODES, second)
    store(codes, 2 * CODES, third)
    first_rows = array_at(net.first_rows, UNBOUNDED, np.uint32)
    first_folds = array_at(net.first_folds, UNBOUNDED, np.uint32)
    for pattern in range(MAX_PATTERNS):  # a constant count makes this a few vector instructions
        rows[pattern] = first_rows[pattern] + codes[pattern]
    for pattern in range(net.mirrored):
        folded = at(folds, at(first_folds, pattern) + at(codes, pattern))
        rows[pattern] = at(first_rows, pattern) + folded


@inline
def prefetch_rows(net: Any, rows: np.ndarray) -> None:
    """Start to bring the rows into the cache, so that they are there when they are summed."""
    table, width = array_at(net.table, UNBOUNDED, np.float32), net.width
    for column in range(0, width, FLOATS):
        for pattern in range(net.patterns):
            prefetch(table, at(rows, pattern) * width + column)


@inline
def sum_rows(net: Any, rows: np.ndarray, summed: np.ndarray, active: np.ndarray) -> None:
    """Write the sum of the rows into `summed`, and the same after the ReLU into `active`."""
    table, width = array_at(net.table, UNBOUNDED, np.float32), net.width
    for column in range(0, width, 2 * FLOATS):
        low = high = zeros()
        step = FLOATS if column + FLOATS < width else 0  # a last vector alone is summed twice
        for pattern in range(net.patterns):
            place = at(rows, pattern) * width + column
            low += load(table, place)
            high += load(table, place + step)
        for start, lanes in ((column, low), (column + step, high)):
            store(summed, start, lanes)
            store(active, start, where_positive(lanes, lanes))


@inline
def phase_start(net: Any, own: int, other: int) -> int:
    """Where the dense weights for a position begin."""
    played, moves = max(count(own | other) - 4, 0), net.size * net.size - 3
    return np.uint32(played * net.phases) // np.uint32(moves) * net.per_phase


@inline
def head(net: Any, start: int, summed: np.ndarray, active: np.ndarray, hidden: np.ndarray) -> Any:
    """The value; `hidden` receives that layer's units."""
    dense, result = array_at(net.dense, UNBOUNDED, np.float32), zeros()
    for unit in range(0, net.hidden, FLOATS):
        even, odd = load(dense, start + net.biases + unit), zeros()
        for pair in range(net.width >> 1):
            weights = start + 2 * pair * net.hidden + unit
            even += load(dense, weights) * at(active, 2 * pair)
            odd += load(dense, weights + net.hidden) * at(active, 2 * pair + 1)
        lanes = where_positive(even + odd, even + odd)
        store(hidden, unit, lanes)
        result += lanes * load(dense, start + net.outputs + unit)
    for column in range(0, net.width, FLOATS):
        result += load(summed, column) * load(dense, start + net.linear + column)
    return total(result) + at(dense, start + net.offset)


@kernel
def value(address: int, own: int, other: int, moves: int) -> float:
    """The value of a position in which `own` has these legal moves."""
    net, rows = network_at(address), on_stack(MAX_PATTERNS, np.uint32)
    summed, active = on_stack(MAX_UNITS, np.float32), on_stack(MAX_UNITS, np.float32)
    find_rows(net, own, other, moves, rows)
    sum_rows(net, rows, summed, active)
    start = phase_start(net, own, other)
    return head(net, start, summed, active, on_stack(MAX_UNITS, np.float32))


@kernel
def move_value(address: int, own: int, other: int, action: int) -> float:
    """Q: the move's reward, less the next turn's value, or plus it if the other side must pass."""
    net = network_at(address)
    size = net.size
    moved, waiting = rules.place(own, other, 1 << action, size)
    next_own, next_other, moves, changed = rules.next_turn(moved, waiting, size)
    reward = rewards.shaping(net, own, moved, waiting, size)
    reward -= rewards.potential(net, own, other, size)
    reward += rewards.arrival(net, moved, waiting, not moves, size)
    later = net.discount * value(address, next_own, next_other, moves) if moves else 0.0
    return reward / net.scale + (-later if changed else later)


@inline
def _best_move(address: int, own: int, other: int, size: int) -> tuple[int, float]:
    """The first legal action with the highest Q, and that Q."""
    moves = rules.legal_moves(own, other, size)
    chosen, best = lowest(moves), -np.inf
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        q = move_value(address, own, other, action)
        chosen, best = action if q > best else chosen, max(best, q)
    return chosen, best


@kernel
def best_moves(address: int, own: Any, other: Any, actions: Any, values: Any) -> None:
    """The best action of each position, and its Q."""
    for i in range(len(own)):
        actions[i], values[i] = _best_move(address, own[i], other[i], network_at(address).size)


@kernel
def move_values(address: int, own: Any, other: Any, values: Any) -> None:
    """Q of each legal action, `[position, action]`. The other entries stay as they are."""
    for i in range(len(own)):
        moves = rules.legal_moves(own[i], other[i], network_at(address).size)
        while moves:
            action = lowest(moves)
            moves ^= 1 << action
            values[i, action] = move_value(address, own[i], other[i], action)


def choose(address: int, length: int, size: int, arguments: int) -> None:
    """The greedy policy. Its argument is the network."""
    network = array_at(arguments, 1, np.int64)[0]
    for request in array_at(address, length, REQUEST):
        request.action = _best_move(network, request.own, request.other, size)[0]
