"""Games into a Stable-Baselines3 replay buffer, in bulk."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import DictReplayBuffer, ReplayBuffer

from othello_agents.dqn import buffers
from othello_agents.dqn.model import OthelloDQN
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training.story import Source
from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, Transitions, symmetries_of, transitions
from othello_gym.engine import arrays
from othello_gym.envs import observations
from othello_gym.errors import OthelloError, check_int
from othello_gym.rewards import RewardLike
from othello_gym.system import machine

_GAMES_AT_ONCE = 1000  # bounds the memory that is needed beside the buffer


def buffer_size_for(games: Games, augment: str = "rotations") -> int:
    """A `buffer_size` that holds these games' rows, for any number of environments up to 1,024."""
    return games.move_count * len(symmetries_of(augment)) + 1024


def prefill(
    model: DQN,
    games: Games,
    *,
    augment: str = "rotations",
    reward: RewardLike | None = None,
    illegal_rows: int | None = None,
) -> int:
    """Add the games' transitions to a model's replay buffer, and return how many rows that made.

    An `OthelloDQN` gets after-step rows. A stock DQN gets next-turn rows in its own observation
    form. Its target takes the maximum over illegal moves too, so it also gets rows in which it
    plays one and forfeits, as its environment would emit them. With several environments, a few
    rows are repeated to give each the same number.

    Args:
        reward: the model's own, which is the default. A stock DQN may take "recorded" instead.
        illegal_rows: for a stock DQN; by default one for each real row, or as many as fit.
    """
    buffer = getattr(model, "replay_buffer", None)
    if not isinstance(buffer, ReplayBuffer) or buffer.optimize_memory_usage or model.env is None:
        raise OthelloError("prefill needs a DQN with an environment, without optimize_memory_usage")
    if not isinstance(games, Games) or not len(games):
        raise OthelloError("prefill needs one or more games, from collect() or load_games()")
    terms, size = terms_of(model.env), observations.board_size(model.observation_space)
    if size != games.size:
        raise OthelloError(f"the games are {games.size}x{games.size}, the model {size}x{size}")
    ours = isinstance(model, OthelloDQN)
    if not ours and not terms.has_opponent:
        raise OthelloError("a stock DQN learns wrong signs with opponent=None; give it an opponent")
    paid = _reward(model, reward)

    real = games.move_count * len(symmetries_of(augment))
    room = (buffer.buffer_size - buffer.size()) * buffer.n_envs
    if illegal_rows is None:
        illegal_rows = 0 if ours else max(0, min(real, room - real))
    if check_int("illegal_rows", illegal_rows, 0) and (ours or terms.illegal != "forfeit"):
        raise OthelloError("illegal rows are for a stock DQN under illegal='forfeit'; give 0")
    length = math.ceil((real + illegal_rows) / buffer.n_envs)
    if length * buffer.n_envs > room:
        raise OthelloError(
            f"the buffer has room for {room:,} more rows, and these games need"
            f" {real + illegal_rows:,};"
            f" give buffer_size={(buffer.size() + length) * buffer.n_envs} or more"
        )
    machine.require_memory(
        f"{real + illegal_rows:,} rows", (real + illegal_rows) * (2 * size**2 + 20)
    )

    def chunks() -> Iterator[Transitions]:
        rng, seen, view = (
            np.random.default_rng(model.seed),
            0,
            "after-step" if ours else "next-turn",
        )
        for start in range(0, len(games), _GAMES_AT_ONCE):
            some = games[start : start + _GAMES_AT_ONCE]
            rows = transitions(some, view, reward=paid, augment=augment)
            yield rows
            before, seen = seen, seen + len(rows.dones)
            if count := seen * illegal_rows // real - before * illegal_rows // real:
                yield _forfeits(rows.states, count, terms.illegal_reward, rng)

    _write(buffer, chunks(), length)
    if isinstance(model, OthelloDQN):
        model.story = replace(model.story, holds=(*model.story.holds, Source.of(games, augment)))
    return real + illegal_rows


def _reward(model: Any, asked: RewardLike | None) -> RewardLike:
    ours = isinstance(model, OthelloDQN)
    own = model.design.reward if ours else terms_of(model.env).reward
    if asked is None or (asked == RECORDED and not ours):
        return asked or own
    resolved = RECORDED if asked == RECORDED else rewards.resolve(asked, model.gamma)
    if resolved != own:
        names = (r if isinstance(r, str) else rewards.name_of(r) for r in (resolved, own))
        raise OthelloError("the reward {} is not the model's, {}; leave it out".format(*names))
    return own


def _forfeits(
    states: np.ndarray, count: int, penalty: float, rng: np.random.Generator
) -> Transitions:
    boards = states[rng.integers(len(states), size=count)]
    masks = arrays.legal_masks(boards)
    actions = np.where(masks, -1, rng.random(masks.shape, np.float32)).argmax(axis=1)
    return Transitions(boards, actions, boards, np.full(count, penalty), np.ones(count, np.bool_))


def _write(buffer: ReplayBuffer, chunks: Iterator[Transitions], length: int) -> None:
    """Fill `length` rows of each environment's column in turn, so that episodes stay in order."""
    written, total = 0, length * buffer.n_envs

    def put(rows: Transitions) -> None:
        nonlocal written
        done = 0
        while done < len(rows.dones) and written < total:
            column, offset = divmod(written, length)
            count = min(length - offset, len(rows.dones) - done)
            where = slice(buffer.pos + offset, buffer.pos + offset + count), column
            _assign(buffer, where, Transitions(*(field[done : done + count] for field in rows)))
            done, written = done + count, written + count

    for rows in chunks:
        put(rows)
    while written < total:
        put(rows)
    end = buffer.pos + length
    buffer.timeouts[buffer.pos : end] = 0
    buffer.timeouts[end - 1] = 1 - buffer.dones[end - 1]  # an n-step return stops at a cut episode
    buffer.full, buffer.pos = end == buffer.buffer_size, end % buffer.buffer_size
    buffers.announce(buffer, range(end - length, end))


def _assign(buffer: Any, where: tuple[slice, int], rows: Transitions) -> None:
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
