"""Games as the rows of a replay buffer, and samples of those rows.

For MuZero the sides strictly alternate. A forced pass is then a row with the action `size * size`,
and so is the end of a game, which follows itself for ever and is worth nothing.
"""

import functools
from typing import NamedTuple

import numpy as np

from othello_gym.data.plies import Plies, after_plies
from othello_gym.data.views import AUGMENTATIONS
from othello_gym.engine import arrays, symmetry

ORIENTATIONS = ("symmetries", "rotations", "start-symmetries", "none")
"""The augmentations, by their number in `Rows.symmetries`."""

_IMAGES = np.array([np.resize(AUGMENTATIONS[name], len(symmetry.ALL)) for name in ORIENTATIONS])


class Rows(NamedTuple):
    """Positions in the order of play. Everything is in the view of the player to act."""

    boards: np.ndarray
    """int8 `(n, size * size)`."""
    final_boards: np.ndarray
    """The board at the end of the game."""
    policies: np.ndarray
    """The policy target, float16 `(n, size * size + 1)`."""
    actions: np.ndarray
    rewards: np.ndarray
    """For the action: the final reward if it ends the game, and else 0."""
    values: np.ndarray
    """The value target."""
    ended: np.ndarray
    origins: np.ndarray
    """Which call of `prefill` added the row, from 1; 0 for the model's own games."""
    symmetries: np.ndarray
    """The orientations in which it may be sampled, as an index into `ORIENTATIONS`."""


def rows_of(plies: Plies, size: int, final_rewards: np.ndarray) -> Rows:
    """A row for each move of finished games. Its targets are that move and the game's result.

    Args:
        final_rewards: for each disc difference.
    """
    squares, count, after = size * size, len(plies.actions), after_plies(plies, size)
    over, signs = arrays.next_turns(*after, size)[2] == 0, 1 - 2 * plies.colors.astype(np.int8)
    ends = arrays.to_boards(after[0][over], after[1][over], size).reshape(-1, squares)
    ends *= signs[over, None]  # now in Black's view
    results = final_rewards[ends.sum(axis=1)[plies.games] * signs].astype(np.float32)
    return Rows(
        arrays.to_boards(plies.own, plies.other, size).reshape(-1, squares),
        ends.take(plies.games, axis=0) * signs[:, None],
        np.eye(squares + 1, dtype=np.float16)[plies.actions],
        plies.actions.astype(np.int8),
        results * over,
        results,
        *(np.zeros(count, dtype) for dtype in (np.bool_, np.int16, np.int8)),
    )


def with_passes(rows: Rows, plies: Plies, size: int) -> Rows:
    """The rows of these moves, with one more for each forced pass and for the end of each game."""
    squares, after = size * size, after_plies(plies, size)
    _, _, legal, changed = arrays.next_turns(*after, size)
    before = np.flatnonzero((legal == 0) | ~changed)  # the moves that a pass or the end follows
    added = Rows(
        arrays.to_boards(after[1][before], after[0][before], size).reshape(-1, squares),
        -rows.final_boards[before],
        np.eye(squares + 1, dtype=np.float16)[squares],
        np.array(squares),
        np.array(0),
        np.where(legal == 0, 0, -np.roll(rows.values, -1))[before],
        legal[before] == 0,
        rows.origins[before],
        rows.symmetries[before],
    )
    return Rows(*(np.insert(a, before + 1, b, axis=0) for a, b in zip(rows, added, strict=True)))


def joined(parts: list[Rows], limit: int | None = None) -> Rows:
    """The rows of all parts in order, or only the last `limit` of them."""
    start = 0 if limit is None else -limit
    return Rows(*(np.concatenate(column)[start:] for column in zip(*parts, strict=True)))


def follow(rows: Rows, index: np.ndarray, size: int, unroll: int, rng: np.random.Generator) -> Rows:
    """Some rows, each in a random orientation, and the `unroll` that follow: `(unroll + 1, n)`."""
    images = _IMAGES[rows.symmetries[index], rng.integers(len(symmetry.ALL), size=len(index))]
    sources, destinations = _symmetries(size)
    indices, views = [index], [np.ones(len(index), np.int8)]
    for _ in range(unroll):
        ended = rows.ended[indices[-1]]
        indices.append(indices[-1] + ~ended)
        views.append(np.where(ended, -views[-1], views[-1]))
    index, view, squares = np.stack(indices), np.stack(views)[..., None], sources[images]
    cells = index[..., None] * size**2 + squares[:, :-1]
    return Rows(
        view * rows.boards.take(cells),
        view * rows.final_boards.take(cells),
        rows.policies.take(index[..., None] * (size**2 + 1) + squares),
        destinations[images, rows.actions[index]],
        *(column[index] for column in rows[4:]),
    )


@functools.cache
def _symmetries(size: int) -> list[np.ndarray]:
    """Sources and destinations, with the pass staying where it is."""
    tables = symmetry.sources(size), symmetry.destinations(size)
    return [np.pad(table, [(0, 0), (0, 1)], constant_values=size * size) for table in tables]
