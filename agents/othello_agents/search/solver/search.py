"""The solver's null-window search: is a position worth at least some target?

All threads search the same tree. Each postpones a move that another thread is searching, and later
finds its result in the shared table (after Weill's ABDADA, 1996).
"""

from typing import Any

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.hashing import position_hash
from othello_agents.search.midgame import INFINITY
from othello_agents.search.solver import transposition
from othello_agents.search.solver.endgame import WORST, finish
from othello_agents.search.solver.stability import stable_discs
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest, prefetch
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import array_at, call

WORKER = np.dtype(
    [
        ("size", np.int64),
        ("node", np.int64),  # the address of `node`, as the next five are addresses
        ("table", np.int64),
        ("busy", np.int64),  # hashes of the positions that threads are working on
        ("searcher", np.int64),  # orders the moves; 0 on a board for which none is shipped
        ("children", np.int64),  # this thread's move lists, one for each number of empty squares
        ("stop", np.int64),  # a flag that ends the search
        ("entries", np.int64),
        ("evaluate_from", np.int64),  # the fewest empty squares for which the searcher is asked
        ("look_ahead_from", np.int64),  # and for which it looks ahead
        ("per_reply", np.int64),  # what a reply left to the opponent costs a move, in UNITs
        ("nodes", np.int64),
        ("max_nodes", np.int64),  # the search sets the stop flag beyond this count
    ]
)
CHILD = np.dtype([(name, np.int64) for name in ("own", "other", "action", "cost")])
_CHILD_BYTES = CHILD.itemsize
MAX_MOVES = 64
BUSY_SLOTS = 2**12

# The fewest empty squares from which each technique repays its cost.
_SORT_FROM = 6
_TABLE_FROM = 8
_LOOK_UP_CHILDREN_FROM = 11  # enhanced transposition cut-offs
_SHARE_FROM = 13

_DEFERRED = 2**40  # added to a cost; above every other


@inline
def worker_at(address: int) -> Any:
    return array_at(address, 1, WORKER)[0]


@inline
def prove(address: int, own: int, other: int, target: int) -> int:
    """A bound on the value for `own`: a lower one if it is at least `target`, else an upper one.

    `address` is that of a `WORKER`. Once its stop flag is set the result is meaningless.
    """
    return call(worker_at(address).node, (address, own, other, target), np.int64)


def node(address: int, own: int, other: int, target: int) -> int:
    """The body of `prove`. Callers go through its address, so that it is compiled only once."""
    worker = worker_at(address)
    size = worker.size
    empties = count(rules.empty_squares(own, other, size))
    if empties < _SORT_FROM:
        return finish(own, other, target, size)
    worker.nodes += 1
    if size * size - 2 * count(other) < target - 2 * empties:  # else it seldom pays
        ceiling = size * size - 2 * count(stable_discs(other, own, size))
        if ceiling < target:
            return ceiling
    moves = rules.legal_moves(own, other, size)
    if not moves:
        if not rules.legal_moves(other, own, size):
            return rules.final_margin(own, other, size)
        return -prove(address, other, own, 1 - target)

    table = array_at(worker.table, worker.entries, transposition.ENTRY)
    lower, upper, proven = WORST, -WORST, transposition.NO_ACTION
    if empties >= _TABLE_FROM:
        lower, upper, proven = transposition.look_up(table, own, other)
        if lower >= target or upper < target:
            return lower if lower >= target else upper
    children_address = worker.children + empties * MAX_MOVES * _CHILD_BYTES
    children = array_at(children_address, count(moves), CHILD)
    _list_children(children, table, own, other, moves, empties, size)
    if empties >= _LOOK_UP_CHILDREN_FROM:
        for child in children:
            known = -transposition.look_up(table, child.own, child.other)[1]
            if known >= target:
                return known
    if len(children) > 1:
        for child in children:
            is_proven = child.action == proven
            child.cost = -INFINITY if is_proven else _cost(worker, child, empties, target)

    busy, stop = array_at(worker.busy, BUSY_SLOTS, np.int64), array_at(worker.stop, 1, np.int64)
    if worker.nodes > worker.max_nodes:
        stop[0] = 1
    best, searched = WORST, 0
    while searched < len(children) and best < target:
        child = _take_cheapest(children, searched)
        shared = empties >= _SHARE_FROM and searched > 0
        key = position_hash(child.own, child.other) if shared else 0
        if shared:
            if busy[key % BUSY_SLOTS] == key and child.cost < _DEFERRED // 2:
                child.cost += _DEFERRED
                continue
            busy[key % BUSY_SLOTS] = key
        best = max(best, -prove(address, child.own, child.other, 1 - target))
        if shared:
            busy[key % BUSY_SLOTS] = 0
        if stop[0]:
            return 0
        searched += 1
    if empties >= _TABLE_FROM:
        if best >= target:
            lower, proven = best, children[searched - 1].action
        else:
            upper = best
        transposition.store(table, own, other, empties, (lower, upper, proven))
    return best


@inline
def _list_children(
    children: Any, table: Any, own: int, other: int, moves: int, empties: int, size: int
) -> None:
    for child in children:
        move = moves & -moves
        moves ^= move
        child.other, child.own = rules.place(own, other, move, size)
        child.action, child.cost = lowest(move), 0
        if empties > _TABLE_FROM:
            prefetch(table, transposition.bucket_of(table, child.own, child.other))


@inline
def _cost(worker: Any, child: Any, empties: int, target: int) -> int:
    """The sort key: lower for moves that are likely to reach the target and quick to prove."""
    size = worker.size
    replies = rules.legal_moves(child.own, child.other, size)
    mobility = count(replies) + count(replies & rules.CORNERS[size])
    if empties < worker.evaluate_from or not worker.searcher:
        frontier = count(rules.neighbours(child.other, size) & ~(child.own | child.other))
        return 8 * mobility + frontier - 6 * (rules.CORNERS[size] >> child.action & 1)
    depth, margin = max(0, (empties - worker.look_ahead_from) // 2 + 1), 12 * UNIT
    alpha, beta = -target * UNIT - margin, -target * UNIT + margin // 2
    value = midgame.search(worker.searcher, child.own, child.other, depth, alpha, beta)
    return value + worker.per_reply * mobility


@inline
def _take_cheapest(children: Any, place: int) -> Any:
    """Swap the cheapest of the children from `place` on into that place."""
    cheapest = place
    for index in range(place + 1, len(children)):
        cheapest = index if children[index].cost < children[cheapest].cost else cheapest
    a, b = children[place], children[cheapest]
    a.own, b.own = b.own, a.own
    a.other, b.other = b.other, a.other
    a.action, b.action = b.action, a.action
    a.cost, b.cost = b.cost, a.cost
    return a
