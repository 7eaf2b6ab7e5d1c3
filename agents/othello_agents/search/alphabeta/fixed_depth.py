"""The search to a fixed depth, whose result depends on the position alone."""

import functools

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import INFINITY, NO_ACTION, SQUARES, Searcher, searcher_at
from othello_agents.search.solver import exact
from othello_agents.search.solver.workspace import Workspace
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import address_of, array_at, call, on_stack
from othello_gym.engine.policy import REQUEST, Policy

_CONFIG = np.dtype(
    [
        ("searcher", np.int64),
        ("solve", np.int64),  # the address of `exact.best_action`; 0 to search to the end instead
        ("worker", np.int64),  # its first argument
        ("depth", np.int64),
        ("endings", np.int64, SQUARES + 1),
    ]
)
_MAX_TABLE_BITS = 21  # 64 MB


class FixedDepthSearch:
    """One thread's search, and its memory.

    The solver is only set up, and compiled, when it is first needed.

    Args:
        size: The board size.
        evaluation: Values the leaves.
        depth: How many moves to look ahead.
        pruning: ProbCut's threshold; 0 searches every line.
        endings: For each depth, the most empty squares with which it searches to the end.
        use_solver: Whether the solver does that, instead of this search.

    Attributes:
        stop: An array of one flag. Setting it ends the search.
    """

    def __init__(
        self,
        size: int,
        evaluation: Evaluation,
        depth: int,
        pruning: float,
        endings: list[int],
        use_solver: bool,
    ) -> None:
        self._size, self._depth, self._endings, self._use_solver = size, depth, endings, use_solver
        self.stop = np.zeros(1, np.int64)
        table_bits = min(2 * depth, depth + 8, _MAX_TABLE_BITS)
        self._searcher = Searcher(size, evaluation, self.stop, table_bits, pruning)
        self._workspace: Workspace | None = None

    @functools.cached_property
    def policy(self) -> Policy:
        """The compiled player, which shares this search's memory."""
        solver = (address_of(exact.best_action), self._worker()) if self._use_solver else (0, 0)
        config = np.array([(self._searcher.address, *solver, self._depth, self._endings)], _CONFIG)
        moves_per_second = max(1, 1_000_000 // 5**self._depth)
        policy = Policy(_choose, config, max_batch=moves_per_second)
        policy.arguments += (self._searcher, self._workspace)  # it may outlive this object
        return policy

    def move_values(self, own: int, other: int, values: np.ndarray) -> None:
        """Write each legal action's value in discs into `values`, of shape `(size * size,)`."""
        empties = len(values) - (int(own | other) % 2**64).bit_count()
        if empties > self._endings[self._depth]:
            _move_values(self._searcher.address, own, other, self._depth, values)
        elif self._use_solver:
            exact.move_values(self._worker(), own, other, exact.ALL_MOVES, values)
        else:
            _move_values(self._searcher.address, own, other, empties, values)

    def _worker(self) -> int:
        if self._workspace is None:
            self._workspace = Workspace(self._size, self._endings[self._depth], stop=self.stop)
        return self._workspace.addresses[0]


@inline
def _best_move(address: int, own: int, other: int, depth: int, scores: np.ndarray) -> int:
    """The lowest action with the highest value.

    `scores`, by action, give the order of the moves. They receive the best move's value, and upper
    bounds on the values of the others.
    """
    searcher, best, chosen = searcher_at(address), -INFINITY, NO_ACTION
    moves = rules.legal_moves(own, other, searcher.size)
    while moves:
        action = midgame.best_scored(scores, moves)
        moves ^= 1 << action
        moved, waiting = rules.place(own, other, 1 << action, searcher.size)
        floor = best - 1 if action < chosen else best
        ceiling = INFINITY if chosen == NO_ACTION or depth == 1 else floor + 1
        value = -midgame.search(address, waiting, moved, depth - 1, -ceiling, -floor)
        if value >= ceiling:
            value = -midgame.search(address, waiting, moved, depth - 1, -INFINITY, -floor)
        if midgame.stopped(searcher):
            return action
        scores[action] = value
        if value > floor:
            best, chosen = value, action
    return chosen


@inline
def _deepen(address: int, own: int, other: int) -> int:
    """Choose an action by iterative deepening. `address` is that of a `_CONFIG`."""
    config = array_at(address, 1, _CONFIG)[0]
    searcher, scores = searcher_at(config.searcher), on_stack(SQUARES, np.int32)
    moves = rules.legal_moves(own, other, searcher.size)
    empties, chosen = count(rules.empty_squares(own, other, searcher.size)), lowest(moves)
    if count(moves) == 1:
        return chosen
    midgame.clear(config.searcher)
    for action in range(SQUARES):
        scores[action] = 0
    # Steps of two: a search orders the moves best for one that ends with the same side.
    for depth in range(2 - config.depth % 2, config.depth + 1, 2):
        if empties <= config.endings[depth] and config.solve:
            return call(config.solve, (config.worker, own, other), np.int64)
        lookahead = empties if empties <= config.endings[depth] else depth
        chosen = _best_move(config.searcher, own, other, lookahead, scores)
        scores[chosen] += 1  # so that it is searched first, whatever ties with it
        if lookahead >= empties:
            break
    return chosen


def _choose(address: int, length: int, size: int, arguments: int) -> None:
    """The policy. Its argument is a `_CONFIG`."""
    config = array_at(arguments, 1, np.int64)[0]
    for request in array_at(address, length, REQUEST):
        request.action = _deepen(config, request.own, request.other)


@kernel
def _move_values(searcher: int, own: int, other: int, depth: int, values: np.ndarray) -> None:
    moves = rules.legal_moves(own, other, searcher_at(searcher).size)
    midgame.clear(searcher)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        values[action] = midgame.move_value(searcher, own, other, action, depth) / UNIT
