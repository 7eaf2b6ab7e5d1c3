"""Games as the rows of a replay buffer, with their training targets.

For MuZero the sides strictly alternate. A forced pass is then a row with the action `size * size`,
and so is the end of a game, which follows itself for ever and is worth nothing.
"""

import functools
from typing import NamedTuple

import numpy as np

from othello_gym.data.plies import after_plies, plies_of
from othello_gym.engine import arrays, symmetry
from othello_gym.engine.compiler import kernel


class Rows(NamedTuple):
    """Positions in the order of play. Everything is in the view of the player to act."""

    boards: np.ndarray
    """int8 `(n, size * size)`."""
    last_boards: np.ndarray
    """The board at the end of the game."""
    policies: np.ndarray
    """The policy target, float16 `(n, size * size + 1)`."""
    actions: np.ndarray
    rewards: np.ndarray
    """For the action: the final reward if it ends the game, and else 0."""
    values: np.ndarray
    """The value target."""
    ended: np.ndarray


class Searches(NamedTuple):
    """What the search found before each move of some games, game after game."""

    policies: np.ndarray
    """float16 `(n, size * size + 1)`."""
    best_values: np.ndarray
    """Q of the action that the search prefers."""
    played_values: np.ndarray
    """Q of the action that was played; NaN if the search did not visit it."""


def rows_of(
    moves: np.ndarray,
    size: int,
    final_rewards: np.ndarray,
    *,
    passes: bool,
    searches: Searches | None = None,
    td_lambda: float = 1.0,
) -> Rows:
    """The rows of finished games. Without searches, the targets are the move and the result.

    Args:
        final_rewards: for each lead in discs.
        passes: whether forced passes and the ends of games get rows too.
    """
    squares, plies = size * size, plies_of(moves, size)
    after = after_plies(plies, size)
    _, _, legal, changed = arrays.next_turns(*after, size)
    over, signs = legal == 0, 1 - 2 * plies.colors.astype(np.int8)
    ends = arrays.to_boards(after[0][over], after[1][over], size).reshape(-1, squares)
    ends *= signs[over, None]  # now in Black's view
    last_boards = ends.take(plies.games, axis=0) * signs[:, None]
    results = final_rewards[ends.sum(axis=1)[plies.games] * signs].astype(np.float32)
    one_hot = np.eye(squares + 1, dtype=np.float16)
    if searches is None:
        policies, values = one_hot[plies.actions], results
    else:
        policies, values = searches.policies, searches.best_values.astype(np.float32)
        _lambda_returns(values, searches.played_values, changed, over, results, float(td_lambda))
    boards = arrays.to_boards(plies.own, plies.other, size).reshape(-1, squares)
    actions = plies.actions.astype(np.int8)
    rows = Rows(boards, last_boards, policies, actions, results * over, values, np.zeros_like(over))
    if not passes:
        return rows

    before = np.flatnonzero(over | ~changed)  # the moves that a pass or the end follows
    added = Rows(
        arrays.to_boards(after[1][before], after[0][before], size).reshape(-1, squares),
        -last_boards[before],
        one_hot[squares],
        np.array(squares),
        np.array(0),
        np.where(over, 0, -np.roll(values, -1))[before],
        over[before],
    )
    return Rows(*(np.insert(a, before + 1, b, axis=0) for a, b in zip(rows, added, strict=True)))


def joined(parts: list[Rows], limit: int | None = None) -> Rows:
    """The rows of all parts in order, or only the last `limit` of them."""
    start = 0 if limit is None else -limit
    return Rows(*(np.concatenate(column)[start:] for column in zip(*parts, strict=True)))


def sample(rows: Rows, size: int, count: int, unroll: int, rng: np.random.Generator) -> list[Rows]:
    """Random rows, each in a random one of its 8 orientations, and the `unroll` that follow."""
    index, images = rng.integers(len(rows.ended), size=count), rng.integers(8, size=count)
    sources, destinations = _symmetries(size)
    squares, view, steps = sources[images], np.ones((count, 1), np.int8), []
    for _ in range(unroll + 1):
        cells = index[:, None] * size**2 + squares[:, :-1]
        steps.append(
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
    return steps


@functools.cache
def _symmetries(size: int) -> list[np.ndarray]:
    """Sources and destinations, with the pass staying where it is."""
    tables = symmetry.sources(size), symmetry.destinations(size)
    return [np.pad(table, [(0, 0), (0, 1)], constant_values=size * size) for table in tables]


@kernel
def _lambda_returns(
    values: np.ndarray,
    played: np.ndarray,
    changed: np.ndarray,
    over: np.ndarray,
    results: np.ndarray,
    td_lambda: float,
) -> None:
    """Correct each value by how much better the played move turned out than the search expected.

    For the best move this is the lambda-return. The cost of an exploring move stays out of it.
    """
    for i in range(len(values) - 1, -1, -1):
        later = results[i] if over[i] else -values[i + 1] if changed[i] else values[i + 1]
        if not np.isnan(played[i]):
            values[i] = min(1.0, max(-1.0, values[i] + td_lambda * (later - played[i])))
