"""A replay buffer's transitions: adding them, where they came from, and their form in a file."""

import io
import json
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents import upgrades
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.networks import weights
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import machine, storage

_FORMAT = storage.Format("dqn-buffer", 2)
_CHUNK = 4096  # boards, whose work then stays in the cache
_COLUMNS = ("observations", "next_observations", "actions", "rewards", "dones")


def is_custom(buffer: ReplayBuffer) -> bool:
    """Whether the user's code chooses the samples."""
    return type(buffer) not in (ReplayBuffer, PrioritizedBuffer) or "sample" in vars(buffer)


def origins(buffer: ReplayBuffer) -> np.ndarray:
    """For each slot, which call of `prefill` wrote it, from 1; 0 for the model's own games.

    A slot holds one transition for each environment.
    """
    if "origins" not in vars(buffer):
        vars(buffer)["origins"] = np.zeros(buffer.buffer_size, np.int16)
    return vars(buffer)["origins"]


def add(buffer: ReplayBuffer, rows: Transitions, infos: Any = None, *, keep_stored: bool) -> None:
    """One row of the model's own games for each environment."""
    if keep_stored and origins(buffer)[buffer.pos]:
        if not len(free := np.flatnonzero(origins(buffer) == 0)):
            raise OthelloError("the pre-filled rows leave no room to play; raise buffer_size")
        buffer.pos = int(free[np.searchsorted(free, buffer.pos) % len(free)])
    origins(buffer)[buffer.pos] = 0
    columns = rows.states, rows.next_states, rows.actions[:, None], rows.rewards, rows.dones
    if infos or type(buffer) is not ReplayBuffer or "add" in vars(buffer):
        buffer.add(*columns[:2], rows.actions, *columns[3:], infos or [{}] * buffer.n_envs)
        return
    for name, column in zip((*_COLUMNS, "timeouts"), (*columns, 0), strict=True):  # twice as fast
        getattr(buffer, name)[buffer.pos] = column
    buffer.pos = (buffer.pos + 1) % buffer.buffer_size
    buffer.full |= buffer.pos == 0


def announce(buffer: ReplayBuffer, slots: Iterable[int]) -> None:
    """Pass rows that were written straight into a buffer through its own `add`, if it has one."""
    if type(buffer).add.__module__ == ReplayBuffer.__module__:
        return
    after, buffer.full = (buffer.pos, buffer.full), False
    for slot in slots:
        buffer.pos = slot
        infos = [{"TimeLimit.truncated": bool(cut)} for cut in buffer.timeouts[slot]]
        row: Any = [*(_row(getattr(buffer, name), slot) for name in _COLUMNS), infos]
        buffer.add(*row)
    buffer.pos, buffer.full = after


def state_of(buffer: ReplayBuffer) -> dict[str, Any]:
    """The transitions in about a sixth of their memory. A board is two bits for each square."""
    filled, size = buffer.size(), buffer.observations.shape[-1]
    boards, after = (
        arrays.to_bitboards(column[:filled].reshape(-1, size, size))
        for column in (buffer.observations, buffer.next_observations)
    )
    state = {
        "size": size,
        "position": buffer.pos,
        "origins": origins(buffer)[:filled],
        "observations": _packed(buffer.observations[:filled]),
        "actions": buffer.actions[:filled].astype(np.int8),
        "rewards": buffer.rewards[:filled],
        "dones": buffer.dones[:filled] > buffer.timeouts[:filled],
    }
    if not np.array_equal(after, arrays.play(*boards, state["actions"].ravel(), size)):
        state["next_observations"] = _packed(buffer.next_observations[:filled])
    if isinstance(buffer, PrioritizedBuffer):
        state |= {"priorities": buffer.priorities[:filled], "highest": buffer.highest}
    return state


def load_state(buffer: ReplayBuffer, state: Mapping[str, Any]) -> None:
    """Replace a buffer's rows. With another number of environments, a few may be repeated."""
    size, shape = state["size"], state["dones"].shape
    if (size, size) != buffer.obs_shape:
        raise DataError("the stored replay buffer holds boards of another size than the model's")
    if math.prod(shape) // buffer.n_envs > buffer.buffer_size:
        raise DataError(f"the stored transitions need a buffer_size of {math.prod(shape)} or more")
    length = min(math.ceil(math.prod(shape) / buffer.n_envs), buffer.buffer_size)
    in_place = shape == buffer.dones.shape

    def arranged(column: np.ndarray) -> np.ndarray:
        column = column if in_place else np.roll(column, -state["position"], axis=0)
        return np.resize(column, (length, buffer.n_envs, *column.shape[2:]))

    buffer.reset()
    for name in ("actions", "rewards", "dones"):
        getattr(buffer, name)[:length] = arranged(state[name])
    buffer.observations[:length] = boards = _unpacked(arranged(state["observations"]), size)
    if "next_observations" in state:
        after = _unpacked(arranged(state["next_observations"]), size)
    else:  # they follow from the rules
        before = arrays.to_bitboards(boards.reshape(-1, size, size))
        after = arrays.to_boards(*arrays.play(*before, buffer.actions[:length].ravel(), size), size)
    buffer.next_observations[:length], buffer.timeouts[:length] = after.reshape(boards.shape), 0
    origins(buffer)[:] = 0
    origins(buffer)[:length] = arranged(np.broadcast_to(state["origins"][:, None], shape))[:, 0]
    buffer.full = length == buffer.buffer_size
    buffer.pos = (state["position"] if in_place else length) % buffer.buffer_size
    announce(buffer, range(length))
    if isinstance(buffer, PrioritizedBuffer) and "priorities" in state:
        priorities = arranged(state["priorities"]).ravel()
        buffer.set_priorities(np.arange(len(priorities)), priorities)
        buffer.highest = state.get("highest", priorities.max(initial=1))


def write(path: Any, state: Mapping[str, Any]) -> None:
    """Store a buffer's state in one .npz file."""
    columns: dict[str, Any] = {k: v for k, v in state.items() if isinstance(v, np.ndarray)}
    columns["about"] = json.dumps(_FORMAT.stamp({k: state[k] for k in state if k not in columns}))
    if isinstance(path, io.IOBase):
        np.savez(path, **columns)
    else:
        storage.write_arrays(path, columns, compress=False)


def read(path: Any) -> dict[str, Any]:
    name = weights.place(path)
    if not isinstance(path, io.IOBase):
        pkl = Path(f"{name}.pkl")  # as CheckpointCallback calls it
        path = name = pkl if pkl.exists() and not name.exists() else name
    columns = storage.read_arrays(path, machine.memory())
    with storage.reading(name):
        stamped = json.loads(str(columns["about"]))
        metadata = _FORMAT.check(stamped, name)
        return upgrades.dqn_buffer(columns) if stamped["version"] == 1 else columns | metadata


def _packed(boards: np.ndarray) -> np.ndarray:
    cells = boards.reshape(-1, boards.shape[2] ** 2)
    parts = np.split(cells, range(_CHUNK, len(cells), _CHUNK))
    packed = [np.packbits(np.hstack([part == 1, part == -1])) for part in parts]
    return np.concatenate(packed).reshape(*boards.shape[:2], cells.shape[1] // 4)


def _unpacked(packed: np.ndarray, size: int) -> np.ndarray:
    bits = np.unpackbits(packed.ravel()).view(np.int8).reshape(*packed.shape[:2], 2, size, size)
    return bits[:, :, 0] - bits[:, :, 1]


def _row(column: Any, slot: int) -> Any:
    if isinstance(column, dict):
        return {key: part[slot].copy() for key, part in column.items()}
    return column[slot].copy()
