"""The memory in which proofs are found."""

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.patterns import files
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import Searcher
from othello_agents.search.solver import search, transposition

_MAX_TABLE_BITS = 24  # 512 MB
_ORDERING = {4: (0, 0, 0), 6: (9, 17, 400), 8: (14, 18, 400)}
"""By board size, three fields of a `WORKER`. A slower evaluation pays only in larger trees."""


class Workspace:
    """A table of proven bounds, and a `WORKER` for each of the threads that share it.

    Args:
        max_empties: of the positions to come; it only sizes the tables.

    Attributes:
        addresses: of the workers.
        stop: a flag in an array of one. Setting it ends their proofs.
    """

    def __init__(self, size: int, max_empties: int, threads: int = 1) -> None:
        bits = int(np.clip(max_empties - 3, 8, _MAX_TABLE_BITS))
        self._table = transposition.allocate(2**bits)
        self._busy = np.zeros(search.BUSY_SLOTS, np.int64)
        self.stop = np.zeros(1, np.int64)
        guide = _guide(size)
        self._searchers = [
            Searcher(size, guide, self.stop, min(bits, 16)) for _ in range(threads) if guide
        ]
        self._children = np.zeros((threads, size * size + 1, search.MAX_MOVES), search.CHILD)
        # Every fourth record, so that no two threads count nodes in one cache line.
        self._workers = workers = np.zeros(4 * threads, search.WORKER)[::4]
        workers["size"], workers["entries"] = size, len(self._table)
        workers["table"], workers["busy"] = self._table.ctypes.data, self._busy.ctypes.data
        workers["stop"] = self.stop.ctypes.data
        workers["searcher"] = [searcher.address for searcher in self._searchers] or 0
        workers[["evaluate_from", "look_ahead_from", "per_reply"]] = _ORDERING[size]
        workers["children"] = [lists.ctypes.data for lists in self._children]
        self.addresses = [workers[index:].ctypes.data for index in range(threads)]

    @property
    def nodes(self) -> int:
        """The positions searched so far, not counting those of the last five moves."""
        return int(self._workers["nodes"].sum())


def _guide(size: int) -> Evaluation | None:
    """What orders the moves. On 6x6 the n-tuple is good enough, and several times as quick."""
    if size == 6:
        return Evaluation.of(ntuple.shipped_weights())
    return Evaluation.of(files.shipped_network(size)) if size == 8 else None
