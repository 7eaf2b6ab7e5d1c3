"""History rows as a plain pickle, written and read back in bulk.

`pickle.dumps` needs an object for every board and remembers each one: gigabytes for a large data
set. Here every row has the same opcodes, so that rows are a table of bytes, filled in by columns.
"""

import pickle
from typing import Any

import numpy as np

from othello_gym.data.views import Transitions
from othello_gym.engine.rules import SIZES

END = pickle.STOP

# What all rows share is stored once, in these slots of the unpickler's memo.
_NEW_ARRAY, _EMPTY_ARRAY, _SHAPE, _INT8, _NEW_NUMBER, _FLOAT64 = range(6)
_TRUE, _FALSE = pickle.NEWTRUE + pickle.NEWFALSE
_ROWS_AT_A_TIME = 10_000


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
    table = np.repeat(_blank_row(some.states.shape[1]), len(some.dones))
    for name, column in some._asdict().items():
        table[name] = np.where(column, _TRUE, _FALSE) if name == "dones" else column
    return table.tobytes()


def read(content: bytes) -> Transitions | None:
    """The rows of a pickle that is laid out as ours are; None for any other."""
    size = next((size for size in SIZES if content.startswith(beginning(size))), None)
    if size is None or not content.endswith(END):
        return None
    body, row = memoryview(content)[len(beginning(size)) : -len(END)], _blank_row(size).dtype
    if not body or len(body) % row.itemsize:
        return None
    table = np.frombuffer(body, row)
    found = Transitions(*(table[name].copy() for name in Transitions._fields))
    found = found._replace(dones=found.dones == _TRUE)
    for start in range(0, len(table), _ROWS_AT_A_TIME):
        some = slice(start, start + _ROWS_AT_A_TIME)
        if rows(Transitions(*(column[some] for column in found))) != table[some].tobytes():
            return None
    return found


def _blank_row(size: int) -> np.ndarray:
    """One record: fields for what rows differ in, and the opcodes between them."""
    new_array = _shared(_NEW_ARRAY) + _shared(_EMPTY_ARRAY) + pickle.REDUCE
    layout = _small(1) + _shared(_SHAPE) + _shared(_INT8) + pickle.NEWFALSE
    board_begins = new_array + pickle.MARK + layout + pickle.SHORT_BINBYTES + bytes([size * size])
    board_ends = pickle.TUPLE + pickle.BUILD
    number_begins = _shared(_NEW_NUMBER) + _shared(_FLOAT64) + pickle.SHORT_BINBYTES + b"\x08"
    pieces: list[Any] = [
        pickle.MARK + board_begins,
        ("states", "i1", (size, size)),
        board_ends + pickle.BININT1,
        ("actions", "u1"),
        board_begins,
        ("next_states", "i1", (size, size)),
        board_ends + number_begins,
        ("rewards", "<f8"),
        pickle.TUPLE2 + pickle.REDUCE,
        ("dones", "u1"),
        pickle.TUPLE + pickle.APPEND,
    ]
    fields = [("", f"V{len(piece)}") if isinstance(piece, bytes) else piece for piece in pieces]
    return np.array([tuple(piece if isinstance(piece, bytes) else 0 for piece in pieces)], fields)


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
