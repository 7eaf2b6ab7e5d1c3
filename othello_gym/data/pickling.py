"""Writes history rows as a plain pickle, and reads such files back, a whole array at a time.

`pickle.dumps` is too slow and large here. It needs an object for every board and keeps each one in
its memo: about 20 microseconds and 2 kB per row, which is two minutes and several gigabytes for
100,000 games on 8x8. This module takes 0.3 microseconds per row. It gives every row the same
opcodes, so the rows form a table of bytes whose columns numpy can fill.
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
        _NEW_ARRAY: _global("numpy.core.multiarray", "_reconstruct"),
        _EMPTY_ARRAY: _tuple(_global("numpy", "ndarray"), _tuple(_small_int(0)), _bytes(b"b")),
        _SHAPE: _tuple(_small_int(size), _small_int(size)),
        _INT8: _dtype("i1", "|"),
        _NEW_NUMBER: _global("numpy.core.multiarray", "scalar"),
        _FLOAT64: _dtype("f8", "<"),
    }
    stored = (code + pickle.BINPUT + bytes([slot]) + pickle.POP for slot, code in shared.items())
    return pickle.PROTO + b"\x04" + b"".join(stored) + pickle.EMPTY_LIST


def rows(chunk: Transitions) -> bytes:
    """The bytes that add `(state, action, next_state, reward, done)` for each row to the list."""
    table = np.repeat(_blank_row(chunk.states.shape[1]), len(chunk.dones))
    for name, column in chunk._asdict().items():
        table[name] = np.where(column, _TRUE, _FALSE) if name == "dones" else column
    return table.tobytes()


def read(content: bytes) -> Transitions | None:
    """Read the rows of a pickle that this module wrote. Returns None for any other pickle."""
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
        chunk = slice(start, start + _ROWS_AT_A_TIME)
        if rows(Transitions(*(column[chunk] for column in found))) != table[chunk].tobytes():
            return None
    return found


def _blank_row(size: int) -> np.ndarray:
    """A template row: a structured array with a field for each value, and opcodes in between."""
    new_array = _from_memo(_NEW_ARRAY) + _from_memo(_EMPTY_ARRAY) + pickle.REDUCE
    layout = _small_int(1) + _from_memo(_SHAPE) + _from_memo(_INT8) + pickle.NEWFALSE
    board_begins = new_array + pickle.MARK + layout + pickle.SHORT_BINBYTES + bytes([size * size])
    board_ends = pickle.TUPLE + pickle.BUILD
    number_begins = _from_memo(_NEW_NUMBER) + _from_memo(_FLOAT64) + pickle.SHORT_BINBYTES + b"\x08"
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
    made = _global("numpy", "dtype") + _tuple(_text(code), pickle.NEWFALSE, pickle.NEWTRUE)
    unset = pickle.NONE * 3 + (pickle.BININT + b"\xff" * 4) * 2  # no fields, -1 and -1
    state = _tuple(_small_int(3), _text(byte_order), unset, _small_int(0))
    return made + pickle.REDUCE + state + pickle.BUILD


def _global(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _from_memo(slot: int) -> bytes:
    return pickle.BINGET + bytes([slot])


def _tuple(*members: bytes) -> bytes:
    return pickle.MARK + b"".join(members) + pickle.TUPLE


def _small_int(number: int) -> bytes:
    return pickle.BININT1 + bytes([number])


def _bytes(content: bytes) -> bytes:
    return pickle.SHORT_BINBYTES + bytes([len(content)]) + content


def _text(text: str) -> bytes:
    return pickle.SHORT_BINUNICODE + bytes([len(text)]) + text.encode()
