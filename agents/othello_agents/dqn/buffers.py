"""A replay buffer of after-step rows: sampled, told apart, and as plain arrays."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.training.story import Source
from othello_gym.data.views import Transitions
from othello_gym.errors import DataError
from othello_gym.system import storage

_FORMAT = storage.Format("dqn-buffer", 1)
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones")


def is_custom(buffer: ReplayBuffer) -> bool:
    return type(buffer) is not ReplayBuffer or "sample" in vars(buffer)


def sample(buffer: ReplayBuffer, count: int, rng: np.random.Generator) -> Transitions:
    """Random rows. A game that was cut short has not ended."""
    if is_custom(buffer):
        got = buffer.sample(count, env=None)
        fields: Any = got.observations, got.actions, got.next_observations, got.rewards, got.dones
        states, actions, following, paid, dones = (field.cpu().numpy() for field in fields)
        return Transitions(states, actions.ravel(), following, paid.ravel(), dones.ravel() != 0)
    at = np.divmod(rng.integers(buffer.size() * buffer.n_envs, size=count), buffer.n_envs)
    return Transitions(
        buffer.observations[at],
        buffer.actions[at][:, 0],
        buffer.next_observations[at],
        buffer.rewards[at],
        buffer.dones[at] > buffer.timeouts[at],
    )


def add(buffer: ReplayBuffer, rows: Transitions, infos: list[dict[str, Any]] | None = None) -> None:
    """One row for each environment."""
    infos = infos or [{}] * buffer.n_envs
    buffer.add(rows.states, rows.next_states, rows.actions, rows.rewards, rows.dones, infos)


def announce(buffer: ReplayBuffer, places: Sequence[int]) -> None:
    """Pass rows that were written straight into a buffer through its own `add`, if it has one."""
    if type(buffer).add.__module__ == ReplayBuffer.__module__:
        return
    after, buffer.full = (buffer.pos, buffer.full), False
    for place in places:
        buffer.pos = place
        infos = [{"TimeLimit.truncated": bool(cut)} for cut in buffer.timeouts[place]]
        row: Any = [*(_row(getattr(buffer, name), place) for name in _COLUMNS), infos]
        buffer.add(*row)
    buffer.pos, buffer.full = after


def checksum(buffer: ReplayBuffer) -> int:
    found = 0
    for column in _columns(buffer).values():
        found = zlib.crc32(column.ravel().data, found)
    return found


def to_arrays(buffer: ReplayBuffer, reward: Any, sources: Sequence[Source]) -> dict[str, Any]:
    """The rows, with the reward that they pay, as a design stores it, and their stored games."""
    about = {"reward": reward, "position": buffer.pos, "sources": list(map(asdict, sources))}
    return _columns(buffer) | {"about": json.dumps(_FORMAT.stamp(about))}


def from_arrays(
    buffer: ReplayBuffer, stored: Mapping[str, Any], reward: Any, path: Path
) -> tuple[Source, ...]:
    """Replace a buffer's rows; returns their stored games.

    With another number of environments, a few rows are repeated to give each as many.
    """
    with storage.reading(path):
        about = _FORMAT.check(json.loads(str(stored["about"])), path)
        if about["reward"] != reward:
            raise DataError(f"{path} holds another reward than the model learns")
        if stored["observations"].shape[2:] != buffer.obs_shape:
            raise DataError(f"{path} holds boards of another size than the model's")
        length, oldest = math.ceil(stored["dones"].size / buffer.n_envs), about["position"]
        if length > buffer.buffer_size:
            raise DataError(f"{path} needs a buffer_size of {length * buffer.n_envs} or more")
        in_place = stored["dones"].shape == buffer.dones.shape
        for name in _COLUMNS:
            room = getattr(buffer, name)[:length]
            rows = stored[name] if in_place else np.roll(stored[name], -oldest, axis=0)
            room[:] = np.resize(rows, room.shape)
        buffer.timeouts[:length] = 0
        buffer.full = length == buffer.buffer_size
        buffer.pos = (oldest if in_place else length) % buffer.buffer_size
        sources = tuple(Source(**source) for source in about.get("sources", ()))
    announce(buffer, range(length))
    return sources


def _columns(buffer: ReplayBuffer) -> dict[str, np.ndarray]:
    columns = {name: getattr(buffer, name)[: buffer.size()] for name in _COLUMNS}
    return columns | {"dones": columns["dones"] * (1 - buffer.timeouts[: buffer.size()])}


def _row(column: Any, place: int) -> Any:
    if isinstance(column, dict):
        return {key: part[place].copy() for key, part in column.items()}
    return column[place].copy()
