"""Observation encodings: the plain board, planes, and either with the action mask."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.engine import arrays
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError

DTYPES = (np.int8, np.float32)

_KEYS = {"observation", "action_mask"}


def observation_type(dtype: Any) -> type[np.int8 | np.float32]:
    """The type that an environment's `dtype` option names."""
    for valid in DTYPES:
        if dtype is valid or str(dtype) == valid.__name__:
            return valid
    raise OthelloError(f"unknown dtype {dtype!r}; valid: int8, float32")


def planes(boards: np.ndarray, axis: int = -3) -> np.ndarray:
    """Boards `(..., size, size)` as 0/1 planes `(..., 2, size, size)`: own discs come first."""
    return np.stack([boards == 1, boards == -1], axis).astype(boards.dtype)


def without_mask(observed: Any) -> Any:
    """The board's part of an observation or of its space, which may be a dict with the mask."""
    return observed.get("observation") if isinstance(observed, dict | gym.spaces.Dict) else observed


def board_size(space: gym.Space, planes_last: bool = False) -> int:
    """The size of the boards that a space describes, if it is one of the forms of `encode`."""
    box = without_mask(space)
    keys_fit = not isinstance(space, gym.spaces.Dict) or set(space) == _KEYS
    if isinstance(box, gym.spaces.Box) and keys_fit:
        for n in SIZES:
            shape = (n, n) if box.low.min() < 0 else (n, n, 2) if planes_last else (2, n, n)
            if box.shape in (shape, (math.prod(shape),)):
                return n
    raise OthelloError(
        f"{' '.join(str(space).split())[:120]} is not one of our observation forms; valid: the"
        " board or its planes, also flattened, or either in a dict with the mask"
    )


def encode(boards: np.ndarray, space: gym.Space, planes_last: bool = False) -> Any:
    """Boards `(n, size, size)` as a batch of a space that `board_size` accepts.

    With `planes_last`, the planes are on the last axis, as in PettingZoo.
    """
    box = without_mask(space)
    cells = boards if box.low.min() < 0 else planes(boards, -1 if planes_last else -3)
    cells = cells.reshape(len(boards), *box.shape).astype(box.dtype, copy=False)
    if box is space:
        return cells
    return {"observation": cells, "action_mask": arrays.legal_masks(boards).view(np.int8)}
