"""The search under a time limit: iterative deepening that ends in the exact solver.

Near the end of the game the deepest nodes go to the solver (see `midgame.SOLVED_AT_LEAVES`). Later
iterations give it larger subtrees, so the search goes from estimates through a selective endgame
search to a proof. The tables are kept from move to move.
"""

import contextlib
import math
from collections.abc import Iterator

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.alphabeta.clock import TimeLimit
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import INFINITY, SOLVED_AT_LEAVES, Searcher
from othello_agents.search.solver import exact
from othello_agents.search.solver.search import WORKER
from othello_agents.search.solver.workspace import Workspace
from othello_gym.engine import arrays, rules
from othello_gym.engine.compiler import kernel
from othello_gym.engine.pointers import address_of, array_at

_ASPIRATION = 3 * UNIT // 4  # half the width of the first window around the previous value
_UNFINISHED = 2 * INFINITY

# A search returns to Python after a number of nodes, to check the time and notice Ctrl-C. When it
# is called again, the tables bring it back quickly to where it was.
_NODES_PER_SECOND = 1e6  # a low guess
_MIN_NODES, _MAX_NODES = 500, 300_000


class _OutOfTimeError(Exception):
    pass


class TimedSearch:
    """One thread's search, and its memory.

    Args:
        size: The board size.
        evaluation: Values the leaves.
        max_depth: The depth at which it stops even if time is left.
        max_solved: With at most this many empty squares, `max_depth` does not apply.
        pruning: ProbCut's threshold; 0 searches every line.
        seconds: A typical move's time, which sizes the tables.
    """

    def __init__(
        self,
        size: int,
        evaluation: Evaluation,
        max_depth: int,
        max_solved: int,
        pruning: float,
        seconds: float,
    ) -> None:
        self._size, self._max_depth, self._max_solved = size, max_depth, max_solved
        self._pruning = pruning
        table_bits = int(np.clip(22 + math.log2(seconds), 14, 21))
        self._workspace = Workspace(size, table_bits + 4)
        self._searcher = Searcher(size, evaluation, self._workspace.stop, table_bits, pruning)
        self._searcher.record["solve"] = address_of(exact.value_between)
        self._searcher.record["worker"] = self._workspace.addresses[0]
        own, other = rules.BLACK_START[size], rules.WHITE_START[size]
        self.best_action(int(own), int(other), TimeLimit(0, 0, float))  # compiles, off the clock

    def best_action(self, own: int, other: int, limit: TimeLimit) -> int:
        """The best action found in the time, for the bitboards of a player who has a move."""
        scores = self._begin(own, other, limit)
        self._best = max(scores, key=scores.__getitem__)
        if len(scores) > 1:
            with contextlib.suppress(_OutOfTimeError):
                for depth, bound in self._iterations():
                    self._search_root(scores, depth, bound)
        return self._best

    def move_values(self, own: int, other: int, limit: TimeLimit) -> dict[int, float]:
        """Each legal action's value in discs, from the deepest iteration that was finished."""
        scores = self._begin(own, other, limit)
        with contextlib.suppress(_OutOfTimeError):
            for depth, _ in self._iterations():
                scores = {a: self._value(a, depth, -INFINITY, INFINITY) for a in scores}
        return {action: score / UNIT for action, score in scores.items()}

    def _begin(self, own: int, other: int, limit: TimeLimit) -> dict[int, int]:
        """Start the time, and return the actions' values at depth 1."""
        self._limit, self._began, self._position = limit, limit.timer(), (own, other)
        self._searcher.record["generation"] += 1
        moves = int(arrays.legal_moves([own], [other], self._size)[0])
        actions = [action for action in range(self._size**2) if moves >> action & 1]
        arguments = 1, -INFINITY, INFINITY, midgame.NO_LIMIT
        return {a: _search_move(self._searcher.address, own, other, a, *arguments) for a in actions}

    def _iterations(self) -> Iterator[tuple[int, int]]:
        """Each iteration's depth, and the value beyond which it need not tell moves apart.

        Once the search sees the end of the game, it only asks for a win, a draw or a loss, which
        is several times faster, and it prunes less each time. The exact margin comes last.
        """
        own, other = self._position
        empties = self._size**2 - ((own | other) % 2**64).bit_count()
        sees_end = empties - SOLVED_AT_LEAVES
        solves = max(1, 2 * sees_end - 1)
        last = self._max_depth if empties > self._max_solved else sees_end - 3
        iterations = [(depth, INFINITY, 1.0) for depth in range(2 - last % 2, last + 1, 2)]
        if empties <= self._max_solved:
            iterations += [(sees_end + 2 * k, UNIT, 1.2 + k) for k in range((empties - 10) // 4)]
            iterations += [(solves, UNIT, 1.0), (solves, INFINITY, 1.0)]
        for depth, bound, caution in iterations:
            if self._limit.timer() - self._began < self._limit.soft:
                self._searcher.record["pruning"] = self._pruning * caution
                yield depth, bound

    def _search_root(self, scores: dict[int, int], depth: int, bound: int) -> None:
        """Principal variation search. `_best` changes as soon as a better move is found."""
        first = self._best
        guess = max(-bound, min(scores[first], bound))
        alpha, beta = max(-bound, guess - _ASPIRATION), min(bound, guess + _ASPIRATION)
        best = self._value(first, depth, alpha, beta)
        if -bound < best <= alpha:
            best = self._value(first, depth, -bound, best + 1)
        elif beta <= best < bound:
            best = self._value(first, depth, best - 1, bound)
        scores[first] = best
        for action in sorted(scores.keys() - {first}, key=scores.__getitem__, reverse=True):
            if best >= bound:
                return
            alpha = max(best, -bound)
            scores[action] = self._value(action, depth, alpha, alpha + 1)
            if scores[action] > alpha:
                self._best = action
                best = scores[action] = max(alpha + 1, self._value(action, depth, alpha, bound))

    def _value(self, action: int, depth: int, alpha: int, beta: int) -> int:
        while (left := self._began + self._limit.hard - self._limit.timer()) > 0:
            nodes = min(_MIN_NODES + int(left * _NODES_PER_SECOND), _MAX_NODES)
            address = self._searcher.address
            value = _search_move(address, *self._position, action, depth, alpha, beta, nodes)
            if value != _UNFINISHED:
                return value
        raise _OutOfTimeError


@kernel
def _search_move(
    address: int, own: int, other: int, action: int, depth: int, alpha: int, beta: int, nodes: int
) -> int:
    """An action's value or a bound on it, or `_UNFINISHED` if that needs more than `nodes`."""
    searcher = midgame.searcher_at(address)
    worker = array_at(searcher.worker, 1, WORKER)[0]
    searcher.nodes_left, worker.max_nodes = nodes, worker.nodes + nodes
    array_at(searcher.stop, 1, np.int64)[0] = 0
    moved, waiting = rules.place(own, other, 1 << action, searcher.size)
    value = -midgame.search(address, waiting, moved, depth - 1, -beta, -alpha)
    return _UNFINISHED if midgame.stopped(searcher) else value
