"""A replay buffer's transitions: adding them, their checksum, and their form in a file."""

import json
import math
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.training.story import Source
from othello_gym.data.views import Transitions
from othello_gym.errors import DataError
from othello_gym.system import storage

_FORMAT = storage.Format("dqn-buffer", 1)
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones")


def is_custom(buffer: ReplayBuffer) -> bool:
    """Whether the user's code chooses the samples."""
    return type(buffer) not in (ReplayBuffer, PrioritizedBuffer) or "sample" in vars(buffer)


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
    crc = 0
    for column in _columns(buffer).values():
        crc = zlib.crc32(column.ravel().data, crc)
    return crc


def to_arrays(buffer: ReplayBuffer, reward: Any, sources: Sequence[Source]) -> dict[str, Any]:
    """The transitions, with the kind of their reward and the stored games that they came from."""
    about = {"reward": reward, "position": buffer.pos, "sources": list(map(asdict, sources))}
    columns: dict[str, Any] = _columns(buffer) | {"about": json.dumps(_FORMAT.stamp(about))}
    if isinstance(buffer, PrioritizedBuffer):
        columns["priorities"] = buffer.priorities[: buffer.size()]
    return columns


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

        def arranged(name: str, shape: tuple[int, ...]) -> np.ndarray:
            return np.resize(stored[name] if in_place else np.roll(stored[name], -oldest, 0), shape)

        buffer.reset()
        for name in _COLUMNS:
            column = getattr(buffer, name)[:length]
            column[:] = arranged(name, column.shape)
        buffer.timeouts[:length] = 0
        buffer.full = length == buffer.buffer_size
        buffer.pos = (oldest if in_place else length) % buffer.buffer_size
        announce(buffer, range(length))
        if isinstance(buffer, PrioritizedBuffer) and "priorities" in stored:
            count = length * buffer.n_envs
            buffer.set_priorities(np.arange(count), arranged("priorities", (count,)))
        return tuple(Source(**source) for source in about.get("sources", ()))


def _columns(buffer: ReplayBuffer) -> dict[str, np.ndarray]:
    columns = {name: getattr(buffer, name)[: buffer.size()] for name in _COLUMNS}
    return columns | {"dones": columns["dones"] * (1 - buffer.timeouts[: buffer.size()])}


def _row(column: Any, place: int) -> Any:
    if isinstance(column, dict):
        return {key: part[place].copy() for key, part in column.items()}
    return column[place].copy()
