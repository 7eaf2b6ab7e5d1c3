"""The solver's transposition table, which threads share without locks.

An entry stores its whole position, XORed with its data (Hyatt and Mann, 2002). If two threads
write it at once, it then matches no position, and gives a miss rather than a wrong value.
"""

from typing import Any

import numpy as np

from othello_agents.search.hashing import position_hash
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import aligned_zeros

ENTRY = np.dtype([(name, np.int64) for name in ("own", "other", "data", "empties")])
NO_ACTION = 64

_MAX_LEAD = 64


def allocate(entries: int) -> np.ndarray:
    """An empty table. `entries` is a power of two; each bucket of two fills one cache line."""
    return aligned_zeros(entries, ENTRY)


@inline
def bucket_of(table: Any, own: int, other: int) -> int:
    """The index of the first of the two entries that may hold a position."""
    return position_hash(own, other) & (len(table) - 2)


@inline
def look_up(table: Any, own: int, other: int) -> tuple[int, int, int]:
    """The lower and upper bound of a position's value, and the action that proved the lower."""
    first = bucket_of(table, own, other)
    for index in range(first, first + 2):
        entry = table[index]
        data = entry.data
        if entry.own ^ data == own and entry.other ^ data == other:
            return (data & 0xFF) - _MAX_LEAD, (data >> 8 & 0xFF) - _MAX_LEAD, data >> 16
    return -_MAX_LEAD, _MAX_LEAD, NO_ACTION


@inline
def store(table: Any, own: int, other: int, empties: int, bounds: tuple[int, int, int]) -> None:
    """Store what `look_up` will return, replacing the entry that was cheaper to prove."""
    index = bucket_of(table, own, other)
    first, second = table[index], table[index + 1]
    if not _holds(first, own, other):
        if _holds(second, own, other) or first.empties > empties:
            index += 1
        else:
            table[index + 1] = first
    lower, upper, action = bounds
    data = (lower + _MAX_LEAD) | (upper + _MAX_LEAD) << 8 | action << 16
    entry = table[index]
    entry.own, entry.other, entry.data, entry.empties = own ^ data, other ^ data, data, empties


@inline
def _holds(entry: Any, own: int, other: int) -> bool:
    return entry.own ^ entry.data == own and entry.other ^ entry.data == other
