"""The rules on many boards at once, for learners and searches of your own.

Boards are observations, `(n, size, size)` with +1 for the player to act.
"""

from typing import Any, NamedTuple

import numpy as np

from othello_gym.board import as_boards
from othello_gym.engine import arrays, symmetry
from othello_gym.engine.rules import SIZES
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice

__all__ = ["Played", "legal_masks", "play", "symmetries"]


class Played(NamedTuple):
    """The result of `play`: the boards after the moves, and after any forced pass."""

    observations: np.ndarray
    """int8 `(n, size, size)`, with +1 for the next player (the last mover if the game ended)."""
    masks: np.ndarray
    """bool `(n, size * size)`: the legal moves of the next player."""
    turn_changed: np.ndarray
    """bool `(n,)`: whether the other player acts next. If so, negate the next board's value."""
    done: np.ndarray
    """bool `(n,)`: whether the game is over."""


def legal_masks(boards: Any) -> np.ndarray:
    """Return the legal moves of boards `(n, size, size)`, as bool `(n, size * size)`."""
    return arrays.legal_masks(as_boards(boards))


def play(boards: Any, actions: Any) -> Played:
    """Play one move on each board, and return the new boards.

    Args:
        boards: `(n, size, size)`, with +1 for the player to act. They are not modified.
        actions: `(n,)`, a legal action for each board.
    """
    boards = as_boards(boards)
    size = boards.shape[1]
    actions = _as_actions(actions, size)
    if len(actions) != len(boards):
        raise OthelloError(f"{len(boards):,} boards need as many actions, not {len(actions):,}")
    own, other = arrays.to_bitboards(boards)
    allowed = (arrays.legal_moves(own, other, size) >> actions) & 1
    if not allowed.all():
        first = allowed.argmin()
        raise IllegalMoveError(f"action {actions[first]} is not legal on board {first}")
    own, other, legal, changed = arrays.next_turns(*arrays.play(own, other, actions, size), size)
    observations, masks = arrays.to_boards(own, other, size), arrays.to_masks(legal, size)
    return Played(observations, masks, changed, legal == 0)


def symmetries(values: Any, size: int | None = None) -> np.ndarray:
    """Return the 8 rotations and reflections `(8, n, ...)`, in the order of `Board.symmetries`.

    Args:
        values: boards `(n, size, size)`; policies, masks or move values `(n, size * size)`; or
            actions `(n,)`.
        size: the board size, which only actions need.
    """
    values = np.asarray(values)
    if values.ndim == 1:
        if size is None:
            raise OthelloError("actions do not show their board's size; give size=")
        size = check_choice("board size", size, SIZES)
        return symmetry.destinations(size)[:, _as_actions(values, size)]
    for n in SIZES if size is None else [check_choice("board size", size, SIZES)]:
        if values.shape[1:] in ((n, n), (n * n,)):
            boards = values.reshape(-1, n, n)
            images = np.stack([symmetry.transform_boards(boards, k) for k in symmetry.ALL])
            return images.reshape(len(images), *values.shape)
    raise OthelloError(
        f"the shape {values.shape} has no symmetries; valid: boards (n, size, size),"
        " policies (n, size * size) and actions (n,)"
    )


def _as_actions(actions: Any, size: int) -> np.ndarray:
    actions = np.asarray(actions)
    is_whole = actions.dtype.kind in "iu" or not actions.size
    if actions.ndim != 1 or not is_whole or ((actions < 0) | (actions >= size * size)).any():
        raise OthelloError(f"actions are whole numbers from 0 to {size * size - 1}, of shape (n,)")
    return actions.astype(np.int64)
