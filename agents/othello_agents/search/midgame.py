"""Alpha-beta to a depth, over any `Evaluation`. Values are in `UNIT`s of a disc.

Passes do not count as depth. Without pruning the values are exactly those of minimax.
"""

from typing import Any

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.solver.transposition import fingerprint
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import address_of, array_at, call, on_stack

INFINITY = 1000 * UNIT
SQUARES = 64
NO_ACTION = SQUARES

SEARCHER = np.dtype(
    [
        *((name, np.int64) for name in ("size", "node", "function", "weights", "table", "entries")),
        ("stop", np.int64),  # the address of a flag; once that is set, results mean nothing
        ("pruning", np.float64),  # by how many deviations a shallow value must miss; 0 for none
        ("stamp", np.int64),  # marks the entries of the current search
        ("cutoffs", np.int32, 2 * SQUARES),  # how well each square has done, for either side
    ]
)
ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("own", "other")),
        *((name, np.int32) for name in ("stamp", "lower", "upper")),
        *((name, np.int16) for name in ("depth", "action")),
    ]
)

# The least depth from which each technique repays its cost.
_EVALUATE_MOVES_FROM = 3
_SEARCH_MOVES_FROM = 7
_PER_REPLY = UNIT // 2  # a move that leaves fewer replies is quicker to search


class Searcher:
    """The memory of one thread's searches. Kernels take its `address`."""

    def __init__(
        self, size: int, evaluation: Evaluation, stop: np.ndarray, bits: int, pruning: float = 0.0
    ) -> None:
        self._held = evaluation, stop, (table := np.zeros(2**bits, ENTRY))
        self._record = record = np.zeros(1, SEARCHER)
        record["size"], record["stop"], record["pruning"] = size, stop.ctypes.data, pruning
        record["function"], record["weights"] = evaluation.function, evaluation.weights
        record["table"], record["entries"] = table.ctypes.data, len(table)
        record["node"] = address_of(_node)
        self.address: int = record.ctypes.data


@inline
def searcher_at(address: int) -> Any:
    return array_at(address, 1, SEARCHER)[0]


@inline
def stopped(searcher: Any) -> bool:
    return array_at(searcher.stop, 1, np.int64)[0] != 0


@inline
def forget(address: int) -> None:
    """Begin afresh, so that what is found depends on the position alone."""
    searcher = searcher_at(address)
    searcher.stamp = searcher.stamp % (2**31 - 1) + 1
    for square in range(2 * SQUARES):
        searcher.cutoffs[square] = 0


@inline
def search(address: int, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    """The value for `own`, to act or to pass; a bound if it is not between `alpha` and `beta`."""
    return call(searcher_at(address).node, (address, own, other, depth, alpha, beta), np.int64)


@inline
def take_highest(scores: np.ndarray, moves: int) -> int:
    """The action of `moves` with the highest score, and the lowest such action."""
    best = lowest(moves)
    highest = scores[best]
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        best, highest = action if scores[action] > highest else best, max(highest, scores[action])
    return best


@inline
def _side(own: int, other: int) -> int:
    """Where the mover's `cutoffs` begin, if nobody has passed."""
    return (count(own | other) & 1) * SQUARES


def _node(address: int, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    """What `search` does."""
    searcher = searcher_at(address)
    moves = rules.legal_moves(own, other, searcher.size)
    if not moves:
        if not rules.legal_moves(other, own, searcher.size):
            return rules.final_margin(own, other, searcher.size) * UNIT
        return -search(address, other, own, depth, -beta, -alpha)
    if depth == 0:
        return call(searcher.function, (searcher.weights, own, other, moves), np.int64)
    if depth == 1:
        return _last_move(address, own, other, moves, beta)

    table = array_at(searcher.table, searcher.entries, ENTRY)
    entry = table[fingerprint(own, other) & len(table) - 1]
    first = entry.action if _holds(searcher, entry, own, other) else NO_ACTION
    if first != NO_ACTION and entry.depth >= depth:
        if entry.lower >= beta or entry.lower == entry.upper:
            return entry.lower
        if entry.upper <= alpha:
            return entry.upper
    if searcher.pruning and beta == alpha + 1:
        side = _likely_side(address, own, other, depth, beta)
        if side:
            return beta if side > 0 else alpha

    best, action = _try_moves(address, own, other, moves, first, depth, alpha, beta)
    if not stopped(searcher) and (entry.stamp != searcher.stamp or entry.depth <= depth):
        entry.own, entry.other, entry.stamp, entry.depth = own, other, searcher.stamp, depth
        entry.lower = best if best > alpha else -INFINITY
        entry.upper = best if best < beta else INFINITY
        entry.action = action
    return best


@inline
def _last_move(address: int, own: int, other: int, moves: int, beta: int) -> int:
    """A search of depth 1. Squares that did well elsewhere in the tree go first."""
    searcher, best, best_action = searcher_at(address), -INFINITY, 0
    cutoffs = searcher.cutoffs[_side(own, other) :]
    while moves and best < beta:
        action = take_highest(cutoffs, moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        cutoffs[action] -= cutoffs[action] >> 3
        value = -search(address, waiting, moved, 0, 0, 0)
        if value > best:
            best, best_action = value, action
    cutoffs[best_action] += 128
    return best


@inline
def _likely_side(address: int, own: int, other: int, depth: int, beta: int) -> int:
    """1 or -1 if a shallow search ends far above or below `beta`, else 0 (Buro's ProbCut, 1995)."""
    shallow = 2 * (depth // 4) + depth % 2 if depth > 3 else 0
    typical_error = UNIT * (2.4 + 0.25 * (depth - shallow) - 0.12 * shallow)
    margin = int(searcher_at(address).pruning * typical_error)
    glance = search(address, own, other, 0, 0, 0)
    side = 1 if glance >= beta else -1
    bound = beta + side * margin
    if shallow and 2 * abs(glance - beta) > margin:
        glance = search(address, own, other, shallow, bound - 1, bound)
    return side if (glance >= bound) == (side > 0) else 0


@inline
def _try_moves(
    address: int, own: int, other: int, moves: int, first: int, depth: int, alpha: int, beta: int
) -> tuple[int, int]:
    """The best value and its action. The `first` action often makes ordering the rest needless."""
    searcher, scores, scored = searcher_at(address), on_stack(SQUARES, np.int32), False
    best, best_action, action = -INFINITY, first, first
    while moves and best < beta and not stopped(searcher):
        if action == NO_ACTION:
            if not scored and count(moves) > 1:
                _score_moves(address, own, other, moves, depth, alpha, beta, scores)
            action, scored = take_highest(scores, moves), True
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        # Later moves only have to be shown worse, which a null window does quickest.
        floor = max(alpha, best)
        ceiling = beta if best == -INFINITY else floor + 1
        value = -search(address, waiting, moved, depth - 1, -ceiling, -floor)
        if ceiling <= value < beta:
            value = -search(address, waiting, moved, depth - 1, -beta, -floor)
        if value > best:
            best, best_action = value, action
        action = NO_ACTION
    return best, best_action


@inline
def _score_moves(
    address: int, own: int, other: int, moves: int, depth: int, alpha: int, beta: int, scores: Any
) -> None:
    """The larger the tree below, the more it pays to look before choosing what to try first."""
    searcher, ahead = searcher_at(address), max(0, (depth - _SEARCH_MOVES_FROM) // 2 + 1)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        if depth < _EVALUATE_MOVES_FROM:
            worth = searcher.cutoffs[_side(own, other) + action]
        else:
            worth = -search(address, waiting, moved, ahead, -beta - 6 * UNIT, 6 * UNIT - alpha)
        replies = count(rules.legal_moves(waiting, moved, searcher.size))
        scores[action] = worth - _PER_REPLY * replies


@inline
def _holds(searcher: Any, entry: Any, own: int, other: int) -> bool:
    return entry.own == own and entry.other == other and entry.stamp == searcher.stamp


@inline
def best_move(address: int, own: int, other: int, depth: int, scores: np.ndarray) -> int:
    """The lowest action with the highest value, or `NO_ACTION` if stopped before any was valued.

    `scores`, by action, give the order of the moves. They receive the best move's value, and upper
    bounds of the others'.
    """
    searcher, best, chosen = searcher_at(address), -INFINITY, NO_ACTION
    moves = rules.legal_moves(own, other, searcher.size)
    while moves:
        action = take_highest(scores, moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        floor = best - 1 if action < chosen else best
        ceiling = INFINITY if chosen == NO_ACTION or depth == 1 else floor + 1
        value = -search(address, waiting, moved, depth - 1, -ceiling, -floor)
        if value >= ceiling:
            value = -search(address, waiting, moved, depth - 1, -INFINITY, -floor)
        if stopped(searcher):
            break
        scores[action] = value
        if value > floor:
            best, chosen = value, action
    return chosen


@inline
def move_value(address: int, own: int, other: int, action: int, depth: int) -> int:
    """An action's value, itself being the first of `depth` moves."""
    moved, waiting = rules.place(own, other, 1 << action, searcher_at(address).size)
    value = 0
    for ahead in range((depth - 1) % 2, depth, 2):
        value = -search(address, waiting, moved, ahead, -INFINITY, INFINITY)
    return value
