"""The pattern network's value from an int16 copy of its table, for searches under a time limit.

Reading the table rows takes most of an evaluation's time. These rows are half as large, and an
evaluation differs from the float32 one by a few hundredths of a disc.
"""

import numpy as np

from othello_agents.networks.patterns import forward
from othello_agents.networks.patterns.features import MAX_PATTERNS, features
from othello_agents.networks.patterns.forward import MAX_UNITS
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import UNBOUNDED, aligned_zeros, array_at, at, on_stack
from othello_gym.engine.simd import CODES, load, store

QUANTIZED = np.dtype(
    [
        ("network", np.int64),  # the address of the `forward.NETWORK`
        ("table", np.int64),
        ("width", np.int64),  # of a row; a multiple of CODES
        ("step", np.float64),  # what a weight of 1 stands for
    ]
)


class QuantizedNetwork:
    """A network's table in int16. The patterns and the dense layers remain the network's.

    The caller must keep the network alive.

    Attributes:
        address: Of the `QUANTIZED` record, which `value` takes.
    """

    def __init__(self, network: PatternNetwork) -> None:
        rows, width = network.table.shape
        patterns = features(network.size, network.pattern_version)
        starts, images = np.unique(patterns.first_rows[: patterns.patterns], return_counts=True)
        parts = np.split(network.table, starts[1:])
        # No sum of one row from each pattern can exceed this, so none overflows.
        largest_sum = images @ [np.abs(part).max(axis=0) for part in parts]
        step = float(largest_sum.max()) / (np.iinfo(np.int16).max - MAX_PATTERNS) or 1.0
        self._table = aligned_zeros((rows, -(-width // CODES) * CODES), np.int16)
        for start, part in zip(starts, parts, strict=True):
            self._table[start : start + len(part), :width] = np.rint(part / step)
        fields = network.address, self._table.ctypes.data, self._table.shape[1], step
        self._record = np.array([fields], QUANTIZED)
        self.address: int = self._record.ctypes.data


@inline
def value(address: int, own: int, other: int, moves: int) -> float:
    """As `forward.value`."""
    quantized = array_at(address, 1, QUANTIZED)[0]
    net = forward.network_at(quantized.network)
    table = array_at(quantized.table, UNBOUNDED, np.int16)
    rows, sums = on_stack(MAX_PATTERNS, np.uint32), on_stack(CODES, np.int16)
    summed, active = on_stack(MAX_UNITS, np.float32), on_stack(MAX_UNITS, np.float32)
    forward.find_rows(net, own, other, moves, rows)
    for column in range(0, quantized.width, CODES):
        lanes = load(table, at(rows, 0) * quantized.width + column)
        for pattern in range(1, net.patterns):
            lanes += load(table, at(rows, pattern) * quantized.width + column)
        store(sums, 0, lanes)
        for lane in range(CODES):
            total = np.float32(sums[lane]) * np.float32(quantized.step)
            summed[np.uint32(column + lane)] = total
            active[np.uint32(column + lane)] = max(total, np.float32(0))
    start = forward.phase_start(net, own, other)
    return forward.head(net, start, summed, active, on_stack(MAX_UNITS, np.float32))
