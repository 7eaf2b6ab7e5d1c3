"""Reading pickles of plain data and numpy numbers, without running anything that they name.

Not even numpy's own constructors are called with a file's arguments: stand-ins check those first.
"""

import io
import math
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from othello_gym.errors import OthelloError

_NUMBER_CODES = {"b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"}
_MOST_ELEMENTS = 64
_UNNEEDED = re.compile("DICT|SET|INST|OBJ|EXT|PERSID")  # the operations that make anything else


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        if code not in _NUMBER_CODES:
            raise OthelloError(f"it holds an array of {code!r}; only numbers are allowed")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class Array:
    """A small numpy array in a pickle, as `value`."""

    __slots__ = ("value",)

    def __init__(self, *ignored: Any) -> None:
        self.value = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, fortran, content = state
        self.value = _from_buffer(content, dtype, shape, "F" if fortran else "C").value


def _from_buffer(content: bytes, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> Array:
    if not all(type(n) is int for n in shape) or math.prod(shape) > _MOST_ELEMENTS:
        raise OthelloError("it holds an array that is larger than a board")
    array, cells = Array(), np.frombuffer(content, dtype.dtype)
    array.value = (
        cells.reshape(shape).transpose(axes) if axes else cells.reshape(shape, order=order)
    )
    return array


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    return np.frombuffer(content, dtype.dtype).item()


def _latin_1(text: str, encoding: str) -> bytes:
    return text.encode("latin-1")  # how protocol 2 spells bytes


_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): Array,
    ("_codecs", "encode"): _latin_1,
    **{
        (f"numpy.{core}.{module}", name): stand_in
        for core in ("core", "_core")  # numpy 1 and numpy 2
        for module, name, stand_in in [
            ("multiarray", "_reconstruct", Array),
            ("multiarray", "scalar", _scalar),
            ("numeric", "_frombuffer", _from_buffer),
        ]
    },
}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ALLOWED:
            raise OthelloError(
                f"it refers to {f'{module}.{name}'[:80]!r}; only lists and numbers are allowed"
            )
        # A new function each time: a pickle can set attributes on whatever it is handed.
        return lambda *arguments: _ALLOWED[module, name](*arguments)


def loads(content: bytes) -> Any:
    """What a pickle holds, with `Array`s for numpy arrays and Python numbers for numpy ones."""
    try:
        # The unpickler reserves memory for any length or memo index that a file claims.
        for operation, argument, _ in pickletools.genops(content):
            if _UNNEEDED.search(operation.name):
                raise OthelloError("it holds more than lists, tuples and numbers")
            if operation.name.endswith("PUT") and int(argument or 0) > len(content):
                raise pickle.UnpicklingError("a memo index is beyond the file's length")
        return _Unpickler(io.BytesIO(content)).load()
    except OthelloError:
        raise
    except Exception as error:
        raise ValueError(f"not a whole pickle: {error}") from error
