"""Exact values and best moves on one thread. Each `address` is that of a `WORKER`."""

from typing import Any

import numpy as np

from othello_agents.networks.ntuple import UNIT
from othello_agents.search import midgame
from othello_agents.search.midgame import SQUARES
from othello_agents.search.solver.search import prove, worker_at
from othello_gym.engine import rules
from othello_gym.engine.bits import count, lowest
from othello_gym.engine.compiler import inline, kernel
from othello_gym.engine.pointers import on_stack

NO_MOVE = -1
ALL_MOVES: Any = np.int64(-1)
UNKNOWN: Any = np.int64(-1)  # all exact values are even


@inline
def _mtdf(address: int, own: int, other: int, guess: int, alpha: int, beta: int) -> int:
    """The value for `own` in discs; a bound if it is not between `alpha` and `beta`.

    A series of null-window searches narrows it down, starting from a guess (Plaat's MTD(f)).
    """
    worker = worker_at(address)
    upper = worker.size * worker.size
    lower = -upper
    while max(lower, alpha) < min(upper, beta) and not midgame.stopped(worker):
        target = min(max(guess, lower, alpha) + 1, upper, beta)
        guess = prove(address, own, other, target)
        lower, upper = (guess, upper) if guess >= target else (lower, guess)
    return upper if upper <= alpha else lower


def value_between(address: int, own: int, other: int, guess: int, alpha: int, beta: int) -> int:
    """`_mtdf`, for a call by address."""
    return _mtdf(address, own, other, guess, alpha, beta)


@kernel
def _move_value(
    address: int, own: int, other: int, action: int, guess: int, alpha: int, beta: int
) -> int:
    """An action's value in discs; a bound if it is not between `alpha` and `beta`."""
    moved, waiting = rules.place(own, other, 1 << action, worker_at(address).size)
    return -_mtdf(address, waiting, moved, -guess, -beta, -alpha)


@kernel
def _guess_values(address: int, own: int, other: int, guesses: np.ndarray) -> None:
    """Estimate each legal action's value in `UNIT`s."""
    worker = worker_at(address)
    size, moves = worker.size, rules.legal_moves(own, other, worker.size)
    depth = max(1, min(count(rules.empty_squares(own, other, size)) // 2 - 4, 10))
    if worker.searcher:
        midgame.clear(worker.searcher)
    while moves:
        action = lowest(moves)
        moves ^= 1 << action
        if worker.searcher:
            guesses[action] = midgame.move_value(worker.searcher, own, other, action, depth)
        else:
            moved, waiting = rules.place(own, other, 1 << action, size)
            guesses[action] = -count(rules.legal_moves(waiting, moved, size))


@inline
def _in_discs(guess: int) -> int:
    """The nearest even number of discs, since all exact values are even."""
    return (guess + UNIT) // (2 * UNIT) * 2


@kernel
def best_move(address: int, own: int, other: int, allowed: int, known: int) -> tuple[int, int]:
    """A best action of `own`, who has a move, and its value. It depends on the position alone.

    Only the squares of the bitboard `allowed` are tried. `known` is the position's value, which
    halves the work, or `UNKNOWN`.
    """
    size, guesses = worker_at(address).size, on_stack(SQUARES, np.int32)
    _guess_values(address, own, other, guesses)
    moves, chosen = rules.legal_moves(own, other, size) & allowed, NO_MOVE
    best, beta = (-size * size, SQUARES) if known == UNKNOWN else (known - 2, known)
    while moves and best < beta:
        action = midgame.best_scored(guesses, moves)
        moves ^= 1 << action
        if not moves and known != UNKNOWN:
            return action, known
        guess = _in_discs(guesses[action]) if chosen == NO_MOVE else best
        value = _move_value(address, own, other, action, guess, best, beta)
        if chosen == NO_MOVE or value > best:
            chosen, best = action, max(best, value)
    return chosen, best


def best_action(address: int, own: int, other: int) -> int:
    """The action of `best_move`, for a call by address."""
    return best_move(address, own, other, ALL_MOVES, UNKNOWN)[0]


@kernel
def move_values(address: int, own: int, other: int, allowed: int, values: np.ndarray) -> None:
    """Write the value of each legal action in the bitboard `allowed`, in discs."""
    size, guesses = worker_at(address).size, on_stack(SQUARES, np.int32)
    _guess_values(address, own, other, guesses)
    moves = rules.legal_moves(own, other, size) & allowed
    while moves:
        action = midgame.best_scored(guesses, moves)
        moves ^= 1 << action
        guess = _in_discs(guesses[action])
        values[action] = _move_value(address, own, other, action, guess, -SQUARES, SQUARES)


@kernel
def solve_each(
    address: int, own: np.ndarray, other: np.ndarray, values: np.ndarray, actions: np.ndarray
) -> None:
    """Write the value for `own` of each position, and a best action or `NO_MOVE`."""
    size = worker_at(address).size
    for i in range(len(own)):
        actions[i] = NO_MOVE
        passes = not rules.legal_moves(own[i], other[i], size)
        mover, waiter = (other[i], own[i]) if passes else (own[i], other[i])
        if rules.legal_moves(mover, waiter, size):
            action, value = best_move(address, mover, waiter, ALL_MOVES, UNKNOWN)
            actions[i], values[i] = (NO_MOVE, -value) if passes else (action, value)
        else:
            values[i] = rules.final_margin(own[i], other[i], size)
