"""The solver's memory."""

import numpy as np

from othello_agents.networks import ntuple
from othello_agents.networks.patterns import files
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import NO_LIMIT, Searcher
from othello_agents.search.solver import search, transposition
from othello_gym.engine.pointers import address_of

_MAX_TABLE_BITS = 24  # 512 MB
_ORDERING = {4: (0, 0, 0), 6: (9, 17, 400), 8: (14, 18, 400)}
"""By board size: `evaluate_from`, `look_ahead_from` and `per_reply` of a `WORKER`."""


class Workspace:
    """A transposition table, and a `WORKER` for each of the threads that share it.

    Args:
        size: The board size.
        max_empties: The most empty squares of the positions to solve. It only sizes the tables.
        threads: The number of workers.
        stop: The stop flag, if it is shared with another search.

    Attributes:
        addresses: The workers' addresses.
        stop: An int64 array of one flag. Setting it ends the workers' searches.
    """

    def __init__(
        self, size: int, max_empties: int, threads: int = 1, stop: np.ndarray | None = None
    ) -> None:
        bits = int(np.clip(max_empties - 3, 8, _MAX_TABLE_BITS))
        self._table = transposition.allocate(2**bits)
        self._busy = np.zeros(search.BUSY_SLOTS, np.int64)
        self.stop = np.zeros(1, np.int64) if stop is None else stop
        ordering = _move_ordering(size)
        self._searchers = [
            Searcher(size, ordering, self.stop, min(bits, 16)) for _ in range(threads) if ordering
        ]
        self._children = np.zeros((threads, size * size + 1, search.MAX_MOVES), search.CHILD)
        # Every fourth record, so that no two threads count nodes in one cache line.
        self._workers = workers = np.zeros(4 * threads, search.WORKER)[::4]
        workers["size"], workers["entries"] = size, len(self._table)
        workers["table"], workers["busy"] = self._table.ctypes.data, self._busy.ctypes.data
        workers["stop"], workers["max_nodes"] = self.stop.ctypes.data, NO_LIMIT
        workers["node"] = address_of(search.node)
        workers["searcher"] = [searcher.address for searcher in self._searchers] or 0
        workers[["evaluate_from", "look_ahead_from", "per_reply"]] = _ORDERING[size]
        workers["children"] = [lists.ctypes.data for lists in self._children]
        self.addresses = [workers[index:].ctypes.data for index in range(threads)]

    @property
    def nodes(self) -> int:
        """The positions searched so far, not counting those of the last five moves."""
        return int(self._workers["nodes"].sum())


def _move_ordering(size: int) -> Evaluation | None:
    """On 6x6 the n-tuple evaluation is good enough, and several times as fast as the network."""
    if size == 6:
        return Evaluation.of(ntuple.shipped_weights())
    return Evaluation.of(files.shipped_network(size)) if size == 8 else None
