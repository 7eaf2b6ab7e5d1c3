"""Moves and Q-values for playing, from any kind of network. Nothing here needs torch."""

from typing import Protocol

import numpy as np

from othello_gym.engine import arrays, symmetry


class QFunction(Protocol):
    """All that playing asks of a network."""

    SYMMETRIC: bool
    """Whether it is built to give the same values in all 8 orientations of a board."""

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Q `(n, size * size)` of bitboards `(n,)`, in the reward's units; -inf if illegal."""


def random_actions(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.where(masks, rng.random(masks.shape, np.float32), -1).argmax(axis=1)


def playing_values(q_function: QFunction, boards: np.ndarray, *, symmetric: bool) -> np.ndarray:
    """Q `(n, size * size)` of boards; if `symmetric`, the mean over their 8 orientations."""
    if q_function.SYMMETRIC or not symmetric:
        return q_function.rate(*arrays.to_bitboards(boards))
    images = np.concatenate([symmetry.transform_boards(boards, k) for k in symmetry.ALL])
    values = q_function.rate(*arrays.to_bitboards(images)).reshape(
        len(symmetry.ALL), len(boards), -1
    )
    actions = symmetry.destinations(boards.shape[1])[:, None]
    return np.take_along_axis(values, actions, axis=2).mean(axis=0)
