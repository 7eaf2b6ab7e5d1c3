"""History rows as a plain pickle, written in bulk.

`pickle.dumps` needs an object for every board and remembers each one: gigabytes for a large data
set. Here every row has the same opcodes, so that rows are a table of bytes, filled in by columns.
"""

import pickle
from collections.abc import Sequence

import numpy as np

from othello_gym.data.views import Transitions

END = pickle.STOP

# What all rows share is stored once, in these slots of the unpickler's memo.
_NEW_ARRAY, _EMPTY_ARRAY, _SHAPE, _INT8, _NEW_NUMBER, _FLOAT64 = range(6)


def beginning(size: int) -> bytes:
    """The bytes before the rows. They use numpy 1's names, which numpy 2 reads too."""
    shared = {
        _NEW_ARRAY: _named("numpy.core.multiarray", "_reconstruct"),
        _EMPTY_ARRAY: _tuple(_named("numpy", "ndarray"), _tuple(_small(0)), _bytes(b"b")),
        _SHAPE: _tuple(_small(size), _small(size)),
        _INT8: _dtype("i1", "|"),
        _NEW_NUMBER: _named("numpy.core.multiarray", "scalar"),
        _FLOAT64: _dtype("f8", "<"),
    }
    stored = (code + pickle.BINPUT + bytes([slot]) + pickle.POP for slot, code in shared.items())
    return pickle.PROTO + b"\x04" + b"".join(stored) + pickle.EMPTY_LIST


def rows(some: Transitions) -> bytes:
    """The bytes that add `(state, action, next_state, reward, done)` for each row to the list."""
    count = len(some.dones)
    flags = np.where(some.dones, pickle.NEWTRUE[0], pickle.NEWFALSE[0])
    columns = [
        pickle.MARK,
        *_boards(some.states),
        *(pickle.BININT1, some.actions.astype(np.uint8)),
        *_boards(some.next_states),
        _shared(_NEW_NUMBER) + _shared(_FLOAT64) + pickle.SHORT_BINBYTES + b"\x08",
        *(some.rewards.astype("<f8"), pickle.TUPLE2 + pickle.REDUCE),
        *(flags.astype(np.uint8), pickle.TUPLE + pickle.APPEND),
    ]
    return np.hstack([_as_bytes(column, count) for column in columns]).tobytes()


def _boards(boards: np.ndarray) -> Sequence[bytes | np.ndarray]:
    empty = _shared(_NEW_ARRAY) + _shared(_EMPTY_ARRAY) + pickle.REDUCE
    layout = _small(1) + _shared(_SHAPE) + _shared(_INT8) + pickle.NEWFALSE
    length = pickle.SHORT_BINBYTES + bytes([boards.shape[1] ** 2])
    return empty + pickle.MARK + layout + length, boards, pickle.TUPLE + pickle.BUILD


def _as_bytes(column: bytes | np.ndarray, count: int) -> np.ndarray:
    if isinstance(column, bytes):
        return np.broadcast_to(np.frombuffer(column, np.uint8), (count, len(column)))
    return np.ascontiguousarray(column).view(np.uint8).reshape(count, -1)


def _dtype(code: str, byte_order: str) -> bytes:
    made = _named("numpy", "dtype") + _tuple(_text(code), pickle.NEWFALSE, pickle.NEWTRUE)
    unset = pickle.NONE * 3 + (pickle.BININT + b"\xff" * 4) * 2  # no fields, -1 and -1
    state = _tuple(_small(3), _text(byte_order), unset, _small(0))
    return made + pickle.REDUCE + state + pickle.BUILD


def _named(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _shared(slot: int) -> bytes:
    return pickle.BINGET + bytes([slot])


def _tuple(*members: bytes) -> bytes:
    return pickle.MARK + b"".join(members) + pickle.TUPLE


def _small(number: int) -> bytes:
    return pickle.BININT1 + bytes([number])


def _bytes(content: bytes) -> bytes:
    return pickle.SHORT_BINBYTES + bytes([len(content)]) + content


def _text(text: str) -> bytes:
    return pickle.SHORT_BINUNICODE + bytes([len(text)]) + text.encode()
