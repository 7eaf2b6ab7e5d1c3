"""Batches from the replay buffer, with the signs that two players need.

The buffer holds after-step transitions: both boards and the reward are in the mover's view, and
each environment's column has its games move by move.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.dqn import buffers
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError


class Batch(NamedTuple):
    """Sampled transitions, as tensors on the model's device."""

    observations: torch.Tensor
    """float32 `(n, size, size)`, with +1 for the player who moved."""
    actions: torch.Tensor
    rewards: torch.Tensor
    """With `n_steps`, the discounted sum of the mover's rewards less that of the opponent's."""
    next_observations: torch.Tensor
    """The position after those moves, with +1 for the player who acts there."""
    next_masks: torch.Tensor
    """The legal moves there, `(n, size * size)`."""
    discounts: torch.Tensor
    """What that position's value counts for the mover: negative if it is the opponent's."""
    weights: torch.Tensor
    """The importance weights of prioritized replay, or else 1."""
    indices: np.ndarray
    """Where the transitions lie in the buffer; empty with a custom buffer."""


class Drawn(NamedTuple):
    """Sampled transitions, with the `indices` and `weights` of a `Batch`."""

    rows: Transitions
    indices: np.ndarray
    weights: np.ndarray


def draw(
    buffer: ReplayBuffer, count: int, rng: np.random.Generator, stored: int | None = None
) -> Drawn:
    """Uniformly random or prioritized transitions, or those that a custom buffer chooses.

    Args:
        stored: how many of them must be pre-filled ones, if that matters.
    """
    indices, weights = np.empty(0, np.int64), np.ones(count)
    if buffers.is_custom(buffer):
        got = buffer.sample(count, env=None)
        fields: Any = got.observations, got.actions, got.next_observations, got.rewards, got.dones
        states, actions, next_states, rewards, dones = (field.cpu().numpy() for field in fields)
        rows = Transitions(
            states, actions.ravel(), next_states, rewards.ravel(), dones.ravel() != 0
        )
        return Drawn(_checked(rows), indices, weights)
    if isinstance(buffer, PrioritizedBuffer):
        indices, weights = buffer.draw(count, rng)
    elif stored is not None:
        is_stored = buffers.origins(buffer)[: buffer.size()] != 0
        kinds = (np.flatnonzero(is_stored), stored), (np.flatnonzero(~is_stored), count - stored)
        slots = np.concatenate([rng.choice(among, wanted) for among, wanted in kinds])
        indices = slots * buffer.n_envs + rng.integers(buffer.n_envs, size=count)
    else:
        indices = rng.integers(buffer.size() * buffer.n_envs, size=count)
    return Drawn(_rows_at(buffer, indices), indices, weights)


def to_batch(buffer: ReplayBuffer, drawn: Drawn, gamma: float, n_steps: int) -> Batch:
    """Follow each transition for up to `n_steps` moves."""
    first, indices, weights = drawn
    returns = first.rewards.astype(np.float64)
    boards, masks, discounts = _next_turns(first, gamma)
    follows = np.ones(len(weights), np.bool_)
    for step in range(1, n_steps):
        later = _rows_at(buffer, (indices + step * buffer.n_envs) % buffer.dones.size)
        # The next row belongs to another game after a cut or an overwrite.
        follows &= (discounts != 0) & _is_same_position(later.states, boards)
        later_boards, later_masks, later_discounts = _next_turns(later, gamma)
        returns[follows] += (discounts * later.rewards)[follows]
        boards[follows], masks[follows] = later_boards[follows], later_masks[follows]
        discounts[follows] *= later_discounts[follows]

    def tensor(array: np.ndarray, dtype: Any = np.float32) -> torch.Tensor:
        return torch.from_numpy(array.astype(dtype)).to(buffer.device)

    return Batch(
        tensor(first.states),
        tensor(first.actions, np.int64),
        tensor(returns),
        tensor(boards),
        tensor(masks, np.bool_),
        tensor(discounts),
        tensor(weights),
        indices,
    )


def _rows_at(buffer: ReplayBuffer, indices: np.ndarray) -> Transitions:
    def take(column: np.ndarray) -> np.ndarray:
        return column.reshape(-1, *column.shape[2:]).take(indices, axis=0)

    ended = take(buffer.dones) > take(buffer.timeouts)  # a game that was cut short has not ended
    states, next_states = take(buffer.observations), take(buffer.next_observations)
    return _checked(
        Transitions(states, take(buffer.actions)[:, 0], next_states, take(buffer.rewards), ended)
    )


def _checked(rows: Transitions) -> Transitions:
    """Anyone can write to the buffer, and the kernels check no bounds."""
    squares = rows.states.shape[1] ** 2
    if ((rows.actions < 0) | (rows.actions >= squares)).any():
        raise OthelloError(f"the replay buffer holds an action outside 0 to {squares - 1}")
    if any((boards != np.sign(boards)).any() for boards in (rows.states, rows.next_states)):
        raise OthelloError("the replay buffer holds a board with other values than -1, 0 and +1")
    return rows


def _next_turns(rows: Transitions, gamma: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The boards, legal moves and signed discounts of the decisions that follow these moves."""
    size = rows.states.shape[1]
    own, other, moves, changed = arrays.next_turns(*arrays.to_bitboards(rows.next_states), size)
    discounts = np.where(rows.dones | (moves == 0), 0.0, np.where(changed, -gamma, gamma))
    return arrays.to_boards(own, other, size), arrays.to_masks(moves, size), discounts


def _is_same_position(boards: np.ndarray, others: np.ndarray) -> np.ndarray:
    """In any orientation, since self-play stores each transition in a random one."""
    images = np.stack([symmetry.transform_boards(others, k) for k in symmetry.ALL])
    return (images == boards).all(axis=(2, 3)).any(axis=0)
