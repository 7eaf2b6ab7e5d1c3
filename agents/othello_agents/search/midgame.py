"""Depth-limited alpha-beta search over any `Evaluation`, with a transposition table.

Values are integers, `UNIT` to a disc. Passes do not count as depth. Without pruning and without a
solver, the values are exactly those of minimax.
"""

from typing import Any

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.hashing import position_hash
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline
from othello_gym.engine.pointers import address_of, array_at, call, on_stack

INFINITY = 1000 * UNIT
SQUARES = 64
NO_ACTION = SQUARES
NO_LIMIT = 2**62

SEARCHER = np.dtype(
    [
        ("size", np.int64),
        ("node", np.int64),  # the address of `_node`, for the recursion
        ("function", np.int64),  # with `weights`, the `Evaluation`
        ("weights", np.int64),
        ("table", np.int64),  # the address of the transposition table
        ("entries", np.int64),
        ("cache", np.int64),  # the address of the evaluation cache, or 0
        ("generation", np.int64),  # marks the entries of the current search
        ("oldest", np.int64),  # entries of earlier generations are ignored
        ("stop", np.int64),  # the address of a flag; once it is set, results are meaningless
        ("nodes_left", np.int64),  # the search sets that flag when they run out
        ("pruning", np.float64),  # ProbCut's threshold in standard errors; 0 for none
        ("solve", np.int64),  # the address of `exact.value_between`, or 0
        ("worker", np.int64),  # its first argument
        ("history", np.int32, 2 * SQUARES),  # how well each square has done, for either side
    ]
)
ENTRY = np.dtype(
    [
        *((name, np.int64) for name in ("own", "other")),
        *((name, np.int32) for name in ("generation", "lower", "upper")),
        *((name, np.int16) for name in ("depth", "action")),
    ]
)
_CACHED = np.dtype([(name, np.int64) for name in ("own", "other", "value")])
_CACHE_ENTRIES = 2**13  # small enough to stay in the processor's cache

SOLVED_AT_LEAVES = 6
"""With a solver, a node is solved if it has at most this many empty squares plus half its depth."""

# The least depth from which each way of ordering moves repays its cost.
_EVALUATE_MOVES_FROM = 3
_SEARCH_MOVES_FROM = 7
_PER_REPLY = UNIT // 2  # a move that leaves fewer replies is quicker to search


class Searcher:
    """The memory of one thread's searches.

    Args:
        size: The board size.
        evaluation: Values the leaves.
        stop: An int64 array of one flag. Setting it ends the search.
        table_bits: The transposition table has `2 ** table_bits` entries.
        pruning: ProbCut's threshold; 0 searches every line.

    Attributes:
        record: The `SEARCHER`, in an array of one.
        address: The record's address, which is what kernels take.
    """

    def __init__(
        self,
        size: int,
        evaluation: Evaluation,
        stop: np.ndarray,
        table_bits: int,
        pruning: float = 0.0,
    ) -> None:
        table, cache = np.zeros(2**table_bits, ENTRY), np.zeros(_CACHE_ENTRIES, _CACHED)
        self._keep_alive = evaluation, stop, table, cache
        self.record = record = np.zeros(1, SEARCHER)
        record["size"], record["stop"], record["pruning"] = size, stop.ctypes.data, pruning
        record["function"], record["weights"] = evaluation.function, evaluation.weights
        record["table"], record["entries"] = table.ctypes.data, len(table)
        record["cache"] = cache.ctypes.data if pruning else 0  # ProbCut repeats many evaluations
        record["node"], record["nodes_left"] = address_of(_node), NO_LIMIT
        self.address: int = record.ctypes.data


@inline
def searcher_at(address: int) -> Any:
    return array_at(address, 1, SEARCHER)[0]


@inline
def stopped(searcher: Any) -> bool:
    return array_at(searcher.stop, 1, np.int64)[0] != 0


@inline
def clear(address: int) -> None:
    """Forget earlier searches, so that the next result depends on the position alone."""
    searcher = searcher_at(address)
    searcher.oldest = searcher.generation = searcher.generation % (2**31 - 1) + 1
    for square in range(2 * SQUARES):
        searcher.history[square] = 0


@inline
def search(address: int, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    """The value for `own`, to act or to pass; a bound if it is not between `alpha` and `beta`."""
    return call(searcher_at(address).node, (address, own, other, depth, alpha, beta), np.int64)


@inline
def best_scored(scores: np.ndarray, moves: int) -> int:
    """The action in the bitboard `moves` with the highest score; the lowest one among equals."""
    best = lowest(moves)
    highest = scores[best]
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        best, highest = action if scores[action] > highest else best, max(highest, scores[action])
    return best


@inline
def _history_start(own: int, other: int) -> int:
    """Where the mover's half of `history` begins, if nobody has passed."""
    return (count(own | other) & 1) * SQUARES


def _node(address: int, own: int, other: int, depth: int, alpha: int, beta: int) -> int:
    """The body of `search`."""
    searcher = searcher_at(address)
    empties = searcher.size * searcher.size - count(own | other)
    if searcher.solve and empties <= SOLVED_AT_LEAVES + depth // 2:
        window = alpha // UNIT, -(-beta // UNIT)
        return call(searcher.solve, (searcher.worker, own, other, 0, *window), np.int64) * UNIT
    moves = rules.legal_moves(own, other, searcher.size)
    if not moves:
        if not rules.legal_moves(other, own, searcher.size):
            return rules.final_margin(own, other, searcher.size) * UNIT
        return -search(address, other, own, depth, -beta, -alpha)
    if depth == 0:
        return _evaluate(searcher, own, other, moves)
    if depth == 1:
        return _search_depth_one(address, own, other, moves, alpha, beta)
    if searcher.nodes_left < 0:
        array_at(searcher.stop, 1, np.int64)[0] = 1

    table = array_at(searcher.table, searcher.entries, ENTRY)
    entry = table[position_hash(own, other) & len(table) - 1]
    is_known = entry.own == own and entry.other == other and entry.generation >= searcher.oldest
    if is_known and entry.depth >= depth:
        if entry.lower >= beta or entry.lower == entry.upper:
            return entry.lower
        if entry.upper <= alpha:
            return entry.upper
    first = entry.action if is_known else NO_ACTION
    if searcher.pruning and beta == alpha + 1:
        side = _probcut(address, own, other, depth, beta)
        if side:
            return beta if side > 0 else alpha

    best, action = _search_moves(address, own, other, moves, first, depth, alpha, beta)
    if not stopped(searcher) and (entry.generation != searcher.generation or entry.depth <= depth):
        entry.own, entry.other, entry.generation = own, other, searcher.generation
        entry.lower = best if best > alpha else -INFINITY
        entry.upper = best if best < beta else INFINITY
        entry.depth, entry.action = depth, action
    return best


@inline
def _evaluate(searcher: Any, own: int, other: int, moves: int) -> int:
    searcher.nodes_left -= 1
    arguments = searcher.weights, own, other, moves
    if not searcher.cache:
        return call(searcher.function, arguments, np.int64)
    cache = array_at(searcher.cache, _CACHE_ENTRIES, _CACHED)
    entry = cache[position_hash(own, other) & _CACHE_ENTRIES - 1]
    if entry.own != own or entry.other != other:
        entry.own, entry.other = own, other
        entry.value = call(searcher.function, arguments, np.int64)
    return entry.value


@inline
def _search_depth_one(address: int, own: int, other: int, moves: int, alpha: int, beta: int) -> int:
    """Squares that did well elsewhere in the tree go first (the history heuristic)."""
    searcher, best, best_action = searcher_at(address), -INFINITY, 0
    history = searcher.history[_history_start(own, other) :]
    while moves and best < beta:
        action = best_scored(history, moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        history[action] -= history[action] >> 3
        value = -search(address, waiting, moved, 0, -beta, -alpha)
        if value > best:
            best, best_action = value, action
    history[best_action] += 128
    return best


@inline
def _probcut(address: int, own: int, other: int, depth: int, beta: int) -> int:
    """1 or -1 if a shallow search ends far above or below `beta`, else 0 (Buro, 1995)."""
    shallow = 2 * (depth // 4) + depth % 2 if depth > 3 else 0
    standard_error = UNIT * (2.4 + 0.25 * (depth - shallow) - 0.12 * shallow)
    margin = int(searcher_at(address).pruning * standard_error)
    estimate = search(address, own, other, 0, -INFINITY, INFINITY)
    side = 1 if estimate >= beta else -1
    bound = beta + side * margin
    if shallow and 2 * abs(estimate - beta) > margin:
        estimate = search(address, own, other, shallow, bound - 1, bound)
    return side if (estimate >= bound) == (side > 0) else 0


@inline
def _search_moves(
    address: int, own: int, other: int, moves: int, first: int, depth: int, alpha: int, beta: int
) -> tuple[int, int]:
    """The best value and its action. The rest are only ordered if `first` gives no cut-off."""
    searcher, scores, scored = searcher_at(address), on_stack(SQUARES, np.int32), False
    best, best_action, action = -INFINITY, first, first
    while moves and best < beta and not stopped(searcher):
        if action == NO_ACTION:
            if not scored and count(moves) > 1:
                _score_moves(address, own, other, moves, depth, alpha, beta, scores)
            action, scored = best_scored(scores, moves), True
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        # Later moves only have to be shown worse, which a null window does fastest.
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
    """Score moves for ordering. The larger the tree below, the more effort this is worth."""
    searcher, lookahead = searcher_at(address), max(0, (depth - _SEARCH_MOVES_FROM) // 2 + 1)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        if depth < _EVALUATE_MOVES_FROM:
            score = searcher.history[_history_start(own, other) + action]
        else:
            score = -search(address, waiting, moved, lookahead, -beta - 6 * UNIT, 6 * UNIT - alpha)
        replies = count(rules.legal_moves(waiting, moved, searcher.size))
        scores[action] = score - _PER_REPLY * replies


@inline
def move_value(address: int, own: int, other: int, action: int, depth: int) -> int:
    """An action's value by iterative deepening. The action itself counts as one of `depth`."""
    moved, waiting = rules.place(own, other, 1 << action, searcher_at(address).size)
    value = 0
    for lookahead in range((depth - 1) % 2, depth, 2):
        value = -search(address, waiting, moved, lookahead, -INFINITY, INFINITY)
    return value
