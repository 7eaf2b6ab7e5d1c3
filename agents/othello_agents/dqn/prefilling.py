"""Games into a Stable-Baselines3 replay buffer, in bulk."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer

from othello_agents.dqn import buffers
from othello_agents.sb3.vec_env import terms_of
from othello_gym.data.games import Games
from othello_gym.data.views import Transitions, symmetries_of, transitions
from othello_gym.engine import arrays
from othello_gym.envs import observations
from othello_gym.errors import OthelloError, check_int
from othello_gym.rewards import RewardLike
from othello_gym.system import machine

_GAMES_AT_ONCE = 1000  # bounds the memory that is needed beside the buffer


def buffer_size_for(games: Games, augment: str = "rotations") -> int:
    """A DQN's `buffer_size` that holds these games, for any number of environments up to 1,024.

    Args:
        games: from `collect` or `load_games`.
        augment: as in `prefill`.
    """
    return games.move_count * len(symmetries_of(augment)) + 1024


def fill(
    model: Any,
    games: Games,
    augment: str,
    view: str,
    reward: RewardLike,
    illegal_rows: int | None = 0,
    origin: int = 0,
) -> int:
    """Write the games' transitions and `illegal_rows` forfeits; returns how many rows that made.

    With None, there is one forfeit for each real transition, or as many as fit. Rows with an
    `origin` are marked with it, and replace the oldest of the model's own in a full buffer.
    """
    buffer, terms, size = model.replay_buffer, terms_of(model.env), games.size
    real = games.move_count * len(symmetries_of(augment))
    slots = np.roll(np.arange(buffer.buffer_size), -buffer.pos)
    is_own = buffers.origins(buffer)[slots] == 0 if origin else False
    slots = slots[(slots >= buffer.size()) | is_own]
    capacity = len(slots) * buffer.n_envs
    if illegal_rows is None:
        illegal_rows = max(0, min(real, capacity - real))
    if check_int("illegal_rows", illegal_rows, 0) and terms.illegal != "forfeit":
        raise OthelloError("illegal rows are for a stock DQN under illegal='forfeit'; give 0")
    length = math.ceil((real + illegal_rows) / buffer.n_envs)
    if length * buffer.n_envs > capacity:
        raise OthelloError(
            f"the buffer has room for {capacity:,} more rows, and these games need"
            f" {real + illegal_rows:,};"
            f" give buffer_size={buffer.dones.size - capacity + length * buffer.n_envs} or more"
        )
    machine.require_memory(
        f"{real + illegal_rows:,} rows", (real + illegal_rows) * (2 * size**2 + 20)
    )

    def chunks() -> Iterator[Transitions]:
        rng, seen = np.random.default_rng(model.seed), 0
        for start in range(0, len(games), _GAMES_AT_ONCE):
            some = games[start : start + _GAMES_AT_ONCE]
            rows = transitions(some, view, reward=reward, augment=augment)
            yield rows
            before, seen = seen, seen + len(rows.dones)
            if count := seen * illegal_rows // real - before * illegal_rows // real:
                yield _forfeits(rows.states, count, terms.illegal_reward, rng)

    _write(buffer, chunks(), slots[:length])
    buffers.origins(buffer)[slots[:length]] = origin
    return real + illegal_rows


def _forfeits(
    states: np.ndarray, count: int, penalty: float, rng: np.random.Generator
) -> Transitions:
    boards = states[rng.integers(len(states), size=count)]
    masks = arrays.legal_masks(boards)
    actions = np.where(masks, -1, rng.random(masks.shape, np.float32)).argmax(axis=1)
    return Transitions(boards, actions, boards, np.full(count, penalty), np.ones(count, np.bool_))


def _write(buffer: ReplayBuffer, chunks: Iterator[Transitions], slots: np.ndarray) -> None:
    """Fill these slots of each environment's column in turn, so that episodes stay in order."""
    written, length, total = 0, len(slots), len(slots) * buffer.n_envs

    def put(rows: Transitions) -> None:
        nonlocal written
        done = 0
        while done < len(rows.dones) and written < total:
            column, offset = divmod(written, length)
            count = min(length - offset, len(rows.dones) - done)
            where = slots[offset : offset + count], column
            _assign(buffer, where, Transitions(*(field[done : done + count] for field in rows)))
            done, written = done + count, written + count

    for rows in chunks:
        put(rows)
    while written < total:
        put(rows)
    buffer.timeouts[slots], last = 0, int(slots[-1])
    buffer.timeouts[last] = 1 - buffer.dones[last]  # an n-step return stops at a cut episode
    buffer.full |= int(slots.max()) == buffer.buffer_size - 1
    buffer.pos = (last + 1) % buffer.buffer_size
    buffers.announce(buffer, slots.tolist())


def _assign(buffer: Any, where: tuple[np.ndarray, int], rows: Transitions) -> None:
    for store, boards in (
        (buffer.observations, rows.states),
        (buffer.next_observations, rows.next_states),
    ):
        encoded: Any = observations.encode(boards, buffer.observation_space)
        if isinstance(buffer, DictReplayBuffer):
            for key in store:
                store[key][where] = encoded[key]
        else:
            store[where] = encoded
    buffer.actions[where] = rows.actions[:, None]
    buffer.rewards[where], buffer.dones[where] = rows.rewards, rows.dones
