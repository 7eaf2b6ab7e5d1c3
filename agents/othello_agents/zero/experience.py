"""Games as the rows that the networks learn from.

The sides strictly alternate here. A forced pass is a row with the action `size * size`, and so is
the end of a game, which then follows itself for ever and is worth nothing.
"""

import functools
from typing import NamedTuple

import numpy as np

from othello_gym.data.plies import NO_MOVE, after_plies, plies_of
from othello_gym.engine import arrays, symmetry
from othello_gym.engine.compiler import kernel

_LAMBDA = 0.85


class Rows(NamedTuple):
    """Positions in the order of play. All is in the view of the player to act."""

    boards: np.ndarray
    """int8 `(n, size * size)`."""
    last_boards: np.ndarray
    """How the game ended."""
    policies: np.ndarray
    """float16 `(n, size * size + 1)`."""
    actions: np.ndarray
    rewards: np.ndarray
    """For the action: the result if it ends the game."""
    values: np.ndarray
    ended: np.ndarray


class Searches(NamedTuple):
    """What was found before each move of some games, `(games, moves, ...)`."""

    policies: np.ndarray
    best_values: np.ndarray
    """Q of the most visited action."""
    played_values: np.ndarray
    """Q of the played one; NaN if it was not visited."""


def rows_of(moves: np.ndarray, size: int, searches: Searches | None = None) -> Rows:
    """The rows of finished games. Without searches, the targets are the move and the result."""
    squares, plies = size * size, plies_of(moves, size)
    after = after_plies(plies, size)
    _, _, legal, changed = arrays.next_turns(*after, size)
    over, boards_after = legal == 0, arrays.to_boards(*after, size).reshape(-1, squares)
    colors = 1 - 2 * plies.colors.astype(np.int8)[:, None]
    last_boards = (boards_after * colors)[over][plies.games] * colors
    results = np.sign(last_boards.sum(axis=1)).astype(np.int8)
    one_hot = np.eye(squares + 1, dtype=np.float16)
    if searches is None:
        policies, values = one_hot[plies.actions], results.astype(np.float32)
    else:
        policies = np.pad(searches.policies[moves != NO_MOVE], [(0, 0), (0, 1)]).astype(np.float16)
        values = searches.best_values[moves != NO_MOVE].astype(np.float32)
        of_played = searches.played_values[moves != NO_MOVE]
        _mix_in_later_values(values, of_played, changed, over, results)

    boards = arrays.to_boards(plies.own, plies.other, size).reshape(-1, squares)
    actions = plies.actions.astype(np.int8)
    played = Rows(boards, last_boards, policies, actions, results * over, values, over & False)
    before = np.flatnonzero(over | ~changed)  # the moves that a pass or the end follows
    passes = Rows(
        -boards_after[before],
        -last_boards[before],
        one_hot[squares],
        np.array(squares),
        np.array(0),
        np.where(over, 0, -np.roll(values, -1))[before],
        over[before],
    )
    return Rows(*(np.insert(a, before + 1, b, axis=0) for a, b in zip(played, passes, strict=True)))


def newest(older: Rows | None, newer: Rows, count: int) -> Rows:
    """The last `count` of all these rows."""
    parts = [newer] if older is None else [older, newer]
    return Rows(*(np.concatenate(column)[-count:] for column in zip(*parts, strict=True)))


def sample(rows: Rows, size: int, count: int, unroll: int, rng: np.random.Generator) -> list[Rows]:
    """Random rows, each in a random one of its 8 orientations, and the `unroll` that follow."""
    index, images = rng.integers(len(rows.ended), size=count), rng.integers(8, size=count)
    sources, destinations = _symmetries(size)
    squares, view, found = sources[images], np.ones((count, 1), np.int8), []
    for _ in range(unroll + 1):
        cells = index[:, None] * size**2 + squares[:, :-1]
        found.append(
            Rows(
                view * rows.boards.take(cells),
                view * rows.last_boards.take(cells),
                rows.policies.take(index[:, None] * (size**2 + 1) + squares),
                destinations[images, rows.actions[index]],
                rows.rewards[index],
                rows.values[index],
                ended := rows.ended[index],
            )
        )
        index, view = index + ~ended, np.where(ended[:, None], -view, view)
    return found


@functools.cache
def _symmetries(size: int) -> list[np.ndarray]:
    """Sources and destinations, with the pass staying where it is."""
    tables = symmetry.sources(size), symmetry.destinations(size)
    return [np.pad(table, [(0, 0), (0, 1)], constant_values=size * size) for table in tables]


@kernel
def _mix_in_later_values(
    values: np.ndarray,
    played: np.ndarray,
    changed: np.ndarray,
    over: np.ndarray,
    results: np.ndarray,
) -> None:
    """Correct each value by how much better the played move turned out than the search thought.

    For the best move that is a lambda return, and an exploring move's own cost stays out of it.
    """
    for i in range(len(values) - 1, -1, -1):
        later = results[i] if over[i] else -values[i + 1] if changed[i] else values[i + 1]
        if not np.isnan(played[i]):
            values[i] = min(1.0, max(-1.0, values[i] + _LAMBDA * (later - played[i])))
