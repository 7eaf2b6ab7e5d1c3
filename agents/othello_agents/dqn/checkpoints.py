"""A DQN's training state on disk: JSON and safetensors, and its buffer as plain arrays."""

import json
import math
import numbers
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from othello_agents.dqn.settings import FORMAT, PLAYING_PREFIX, Design
from othello_agents.training import states, weights
from othello_gym import machine, storage
from othello_gym.data.views import RECORDED
from othello_gym.errors import DataError

if TYPE_CHECKING:
    from othello_agents.dqn.model import OthelloDQN

_RUN = storage.Format("dqn-training", 1)
_BUFFER = storage.Format("dqn-buffer", 1)
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones")
_COUNTERS = ("_n_updates", "num_timesteps", "_episode_num", "exploration_rate")
_OF_THE_MACHINE = ("device", "verbose", "tensorboard_log")


def claim(model: "OthelloDQN", folder: Path, schedule: Mapping[str, int]) -> int:
    """Make sure that a folder is new, or belongs to this model, this buffer and this schedule.

    Returns the updates that the model had made when its training in that folder began.
    """
    begun = (folder / "training.json").exists()
    if (folder / weights.MANIFEST).exists() and not begun:
        raise DataError(f"{folder} already holds another model; choose another folder")
    origin = model._origins.get(folder.resolve()) if begun else None
    if origin is None:
        buffer, checksum = model._buffer, 0
        for name in _COLUMNS:
            checksum = zlib.crc32(getattr(buffer, name)[: buffer.size()].ravel().data, checksum)
        origin = {
            "rows": buffer.size() * buffer.n_envs,
            "checksum of the rows": checksum,
            "first update": model._n_updates,
        }
    settings = model.design.to_dict() | _options(model) | origin
    _RUN.claim(folder / "training.json", settings | dict(schedule))
    model._origins[folder.resolve()] = origin
    return origin["first update"]


def save(model: "OthelloDQN", folder: Path, *, with_buffer: bool = False) -> None:
    """The buffer's file is named after the updates, and is there before the manifest names them."""
    if with_buffer:
        save_buffer(model, _buffer_path(model, folder))
    tensors = states.of_module(model.policy) | states.of_optimizer(model.policy.optimizer)
    about = {
        "design": model.design.to_dict(),
        "options": _options(model)
        | {name: getattr(model, name) for name in ("learning_starts", "exploration_initial_eps")},
        "counters": {name: getattr(model, name) for name in _COUNTERS},
        "generator": model._rng.bit_generator.state,
        "history": model.history,
    }
    weights.save(FORMAT, folder, about, tensors)
    if with_buffer:
        for older in set(folder.glob("buffer-*.npz")) - {_buffer_path(model, folder)}:
            older.unlink()


def arguments(folder: Path, changes: Mapping[str, Any]) -> dict[str, Any]:
    """What to call `OthelloDQN` with, for the model in a folder."""
    about, _ = weights.load(FORMAT, folder)
    with storage.reading(folder / weights.MANIFEST):
        design = Design.from_dict(about["design"])
    if isinstance(design.reward, str) and design.reward != RECORDED and "reward" not in changes:
        raise DataError(f"{folder} learned from the function {design.reward}; pass it as reward=")
    return about.get("options", {}) | vars(design) | dict(changes)


def restore(model: "OthelloDQN", folder: Path, *, with_buffer: bool = False) -> None:
    """Load a checkpoint into a model. From a playing-only folder, both networks get its weights."""
    about, tensors = weights.load(FORMAT, folder)
    with storage.reading(folder / weights.MANIFEST):
        states.into_module(model.q_net_target, tensors, PLAYING_PREFIX)
        if "counters" not in about:
            states.into_module(model.q_net, tensors, PLAYING_PREFIX)
            return
        states.into_module(model.q_net, tensors, "q_net.")
        states.into_optimizer(model.policy.optimizer, tensors)
        for name in _COUNTERS:
            setattr(model, name, about["counters"][name])
        model._rng.bit_generator.state = about["generator"]
        model.history = about["history"]
    if with_buffer:
        load_buffer(model, _buffer_path(model, folder))


def save_buffer(model: "OthelloDQN", path: Path) -> None:
    buffer = model._buffer
    about = _BUFFER.stamp({"reward": model.design.to_dict()["reward"], "position": buffer.pos})
    rows = {name: getattr(buffer, name)[: buffer.size()] for name in _COLUMNS}
    storage.write_arrays(path, rows | {"about": json.dumps(about)}, compress=False)


def load_buffer(model: "OthelloDQN", path: Path) -> None:
    """With another number of environments, a few rows are repeated to give each as many."""
    buffer, stored = model._buffer, storage.read_arrays(path, machine.memory())
    with storage.reading(path):
        about = _BUFFER.check(json.loads(stored["about"].item()), path)
        if about["reward"] != model.design.to_dict()["reward"]:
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
        buffer.full = length == buffer.buffer_size
        buffer.pos = (oldest if in_place else length) % buffer.buffer_size


def _buffer_path(model: "OthelloDQN", folder: Path) -> Path:
    return folder / f"buffer-{model._n_updates}.npz"


def _options(model: "OthelloDQN") -> dict[str, Any]:
    """The arguments that JSON can hold. A learning-rate schedule leaves its first value."""
    options = model._options | {"learning_rate": model.lr_schedule(1)}
    return {
        name: np.asarray(value).item()
        for name, value in options.items()
        if isinstance(value, numbers.Real) and name not in _OF_THE_MACHINE
    }
