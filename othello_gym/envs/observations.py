"""Observation encodings: the plain board, planes, and either with the action mask."""

from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym.engine import arrays
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError


def observation_type(dtype: Any) -> type[np.int8 | np.float32]:
    """The type that an environment's `dtype` option names."""
    for valid in (np.int8, np.float32):
        if dtype is valid or str(dtype) == valid.__name__:
            return valid
    raise OthelloError(f"unknown dtype {dtype!r}; valid: int8, float32")


def planes(boards: np.ndarray) -> np.ndarray:
    """Boards `(..., size, size)` as 0/1 planes `(..., 2, size, size)`: own discs come first."""
    return np.stack([boards == 1, boards == -1], axis=-3).astype(boards.dtype)


def board_size(space: gym.Space) -> int:
    """The size of the boards that a space describes, if it is one of the forms of `encode`."""
    inner = space.get("observation") if isinstance(space, gym.spaces.Dict) else space
    keys_fit = not isinstance(space, gym.spaces.Dict) or set(space) == {
        "observation",
        "action_mask",
    }
    if isinstance(inner, gym.spaces.Box) and keys_fit:
        for n in SIZES:
            shapes = [(n, n), (n * n,)] if inner.low.min() < 0 else [(2, n, n), (2 * n * n,)]
            if inner.shape in shapes:
                return n
    raise OthelloError(
        f"{' '.join(str(space).split())[:120]} is not one of our observation forms; valid: the"
        " board or its planes, also flattened, or either in a dict with the mask"
    )


def encode(boards: np.ndarray, space: gym.Space) -> np.ndarray | dict[str, np.ndarray]:
    """Boards `(n, size, size)` as a batch of a space that `board_size` accepts."""
    if isinstance(space, gym.spaces.Dict):
        inner = np.asarray(encode(boards, space["observation"]))
        return {"observation": inner, "action_mask": arrays.legal_masks(boards).view(np.int8)}
    assert isinstance(space, gym.spaces.Box)
    cells = boards if space.low.min() < 0 else planes(boards)
    return cells.reshape(len(boards), *space.shape).astype(space.dtype, copy=False)
