"""Exact values and best moves on one thread, compiled, for callers with many positions."""

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.midgame import SQUARES
from othello_agents.search.solver.search import WORKER, prove
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import array_at, on_stack

NO_MOVE = -1


@kernel
def guess_values(address: int, own: int, other: int, guesses: np.ndarray) -> None:
    """Estimate each legal action's value in `UNIT`s. `address` is that of a `WORKER`."""
    worker = array_at(address, 1, WORKER)[0]
    size, moves = worker.size, rules.legal_moves(own, other, worker.size)
    depth = max(1, min(count(rules.empty_squares(own, other, size)) // 2 - 4, 10))
    if worker.searcher:
        midgame.forget(worker.searcher)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        if worker.searcher:
            guesses[action] = midgame.move_value(worker.searcher, own, other, action, depth)
        else:
            moved, waiting = rules.place(own, other, 1 << action, size)
            guesses[action] = -count(rules.legal_moves(waiting, moved, size))


@inline
def _close_in(address: int, own: int, other: int, action: int, guess: int, lower: int) -> int:
    """An action's value if that is above `lower`, by proofs from a guess. All values are even."""
    worker = array_at(address, 1, WORKER)[0]
    moved, waiting = rules.place(own, other, 1 << action, worker.size)
    upper = worker.size * worker.size
    while lower < upper and not array_at(worker.stop, 1, np.int64)[0]:
        target = min(max(guess, lower + 2), upper)
        guess = -prove(address, waiting, moved, 1 - target)
        lower, upper = (guess, upper) if guess >= target else (lower, guess)
    return lower


@inline
def _in_discs(guess: int) -> int:
    return (guess + UNIT) // (2 * UNIT) * 2


@inline
def _best_move(address: int, own: int, other: int) -> tuple[int, int]:
    """A best action of `own`, who has a move, and its value. It depends on the position alone."""
    size, guesses = array_at(address, 1, WORKER)[0].size, on_stack(SQUARES, np.int32)
    guess_values(address, own, other, guesses)
    moves, chosen, best = rules.legal_moves(own, other, size), NO_MOVE, -size * size
    while moves:
        action = midgame.take_highest(guesses, moves)
        moves ^= 1 << action
        guess = _in_discs(guesses[action]) if chosen == NO_MOVE else best
        value = _close_in(address, own, other, action, guess, best)
        if chosen == NO_MOVE or value > best:
            chosen, best = action, value
    return chosen, best


def best_action(address: int, own: int, other: int) -> int:
    """For a call by address."""
    return _best_move(address, own, other)[0]


@kernel
def move_values(address: int, own: int, other: int, values: np.ndarray) -> None:
    """The value of each legal action, in discs. The other entries stay as they are."""
    size, guesses = array_at(address, 1, WORKER)[0].size, on_stack(SQUARES, np.int32)
    guess_values(address, own, other, guesses)
    moves = rules.legal_moves(own, other, size)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        guess = _in_discs(guesses[action])
        values[action] = _close_in(address, own, other, action, guess, -size * size)


@kernel
def solve_each(
    address: int, own: np.ndarray, other: np.ndarray, values: np.ndarray, actions: np.ndarray
) -> None:
    """The value for `own` of each position, and a best action or `NO_MOVE`."""
    size = array_at(address, 1, WORKER)[0].size
    for i in range(len(own)):
        actions[i] = NO_MOVE
        passes = not rules.legal_moves(own[i], other[i], size)
        mover, waiter = (other[i], own[i]) if passes else (own[i], other[i])
        if rules.legal_moves(mover, waiter, size):
            action, value = _best_move(address, mover, waiter)
            actions[i], values[i] = (NO_MOVE, -value) if passes else (action, value)
        else:
            values[i] = rules.final_margin(own[i], other[i], size)
