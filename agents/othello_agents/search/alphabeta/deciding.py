"""One move: deeper and deeper searches, or near the end a proof."""

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.midgame import NO_ACTION, SQUARES, searcher_at, stopped
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import array_at, call, on_stack
from othello_gym.engine.policy import REQUEST

PLAN = np.dtype(
    [
        ("searcher", np.int64),
        ("solve", np.int64),  # `exact.best_action`; with 0 the searcher itself goes on to the end
        ("worker", np.int64),  # for that
        ("depth", np.int64),
        ("endings", np.int64, SQUARES + 1),  # by depth, the most empty squares that it solves
    ]
)


@inline
def _next_depth(depth: int, last: int) -> int:
    """Steps of two: a search orders the moves best for one that ends with the same side."""
    return depth + 2 - (last - depth) % 2


@inline
def _decide(address: int, own: int, other: int) -> int:
    """The action by the `PLAN` at an address; if it is stopped, the best that it had found."""
    plan = array_at(address, 1, PLAN)[0]
    searcher, scores = searcher_at(plan.searcher), on_stack(SQUARES, np.int32)
    moves = rules.legal_moves(own, other, searcher.size)
    empties, chosen = count(rules.empty_squares(own, other, searcher.size)), lowest(moves)
    if count(moves) == 1:
        return chosen
    midgame.forget(plan.searcher)
    for action in range(SQUARES):
        scores[action] = 0
    depth = 0
    while depth < plan.depth and not stopped(searcher):
        depth = _next_depth(depth, plan.depth)
        if empties <= plan.endings[depth] and plan.solve:
            proven = call(plan.solve, (plan.worker, own, other), np.int64)
            return chosen if stopped(searcher) else proven
        ahead = empties if empties <= plan.endings[depth] else depth
        found = midgame.best_move(plan.searcher, own, other, ahead, scores)
        if found != NO_ACTION:
            chosen = found
            scores[chosen] += 1  # so that it is searched first, whatever ties with it
        if ahead >= empties:
            break
    return chosen


@kernel
def rate(searcher: int, own: int, other: int, depth: int, values: np.ndarray) -> None:
    """Each legal action's value in discs at a depth. The other entries stay as they are."""
    moves = rules.legal_moves(own, other, searcher_at(searcher).size)
    midgame.forget(searcher)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        values[action] = midgame.move_value(searcher, own, other, action, depth) / UNIT


def choose(address: int, length: int, size: int, arguments: int) -> None:
    """The policy. Its argument is a `PLAN`."""
    plan = array_at(arguments, 1, np.int64)[0]
    for request in array_at(address, length, REQUEST):
        request.action = _decide(plan, request.own, request.other)
