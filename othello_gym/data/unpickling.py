"""Safely reads pickles of lists, numbers and small numpy arrays, without running their code.

Even numpy's constructors are not called with a file's arguments. Substitutes check them first.
Any other class or function is refused, or on request becomes a `Label` that does nothing.
"""

import contextlib
import gc
import io
import itertools
import math
import operator
import pickle
import pickletools
import re
import struct
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from othello_gym.errors import OthelloError

_NUMBER_CODES = dict(  # numpy's type codes, mapped to those of struct
    zip("b1 i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split(), "?bhiqBHIQefd", strict=True)  # noqa: SIM905
)
_MAX_ELEMENTS = 64
_FORBIDDEN = {
    op for op in pickletools.opcodes if re.search("DICT|SET|INST|OBJ|EXT|PERSID", op.name)
}
_BYPASSING = {op for op in _FORBIDDEN if "EXT" in op.name}  # these can skip `find_class`
_MEMO_WRITES = {op for op in pickletools.opcodes if op.name.endswith("PUT")}


class _Dtype:
    def __init__(self, code: str, *flags: Any) -> None:
        if code not in _NUMBER_CODES:
            raise OthelloError(f"it holds an array of {code!r}; only numbers are allowed")
        self._set(np.dtype(code))

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._set(self.dtype.newbyteorder(state[1]))

    def _set(self, dtype: np.dtype) -> None:
        byte_order = ">" if dtype.str[0] == ">" else "<"
        self.dtype = dtype
        self.unpack = struct.Struct(byte_order + _NUMBER_CODES[dtype.str[1:]]).unpack


class Array:
    """The pickled fields of a numpy array. `stack` converts many of them to one real array."""

    __slots__ = ("content", "dtype", "order", "shape")

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, self.shape, self.dtype, self.order, self.content = state


class Label:
    """Stands for a class or function that a pickle names. An instance only keeps its state."""

    name: str
    state: Any = None

    def __init__(self, *ignored: Any) -> None:
        pass

    def __call__(self, *ignored: Any) -> "Label":
        return self

    def __setstate__(self, state: Any = None) -> None:
        self.state = state


def stack(arrays: Sequence[Array], max_elements: float = _MAX_ELEMENTS) -> np.ndarray:
    """Stack small arrays of the same shape into one array `(n, ...)`."""
    try:
        runs = itertools.groupby(arrays, operator.attrgetter("shape", "dtype", "order"))
        parts = (_join([a.content for a in run], max_elements, *layout) for layout, run in runs)
        return np.concatenate(list(parts))
    except AttributeError:
        raise ValueError("an array is incomplete") from None


def _join(contents: list[bytes], limit: float, shape: Any, dtype: _Dtype, order: Any) -> np.ndarray:
    """`order` is True for Fortran order, False for C order, or a permutation of the axes."""
    if not all(type(n) is int for n in shape) or math.prod(shape) > limit:
        raise OthelloError("it holds an array that is larger than a board")
    if set(map(len, contents)) != {math.prod(shape) * dtype.dtype.itemsize}:
        raise ValueError("an array's length is not that of its shape")
    cells = np.frombuffer(b"".join(contents), dtype.dtype)
    if order is True:
        shape, order = shape[::-1], range(len(shape))[::-1]
    return cells.reshape(-1, *shape).transpose(0, *(1 + a for a in order or range(len(shape))))


def _empty(*ignored: Any) -> Array:
    return Array()


def _from_buffer(content: bytes, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> Array:
    array = Array()
    array.__setstate__((1, shape, dtype, axes or order == "F", content))
    return array


def _scalar(dtype: _Dtype, content: bytes) -> Any:
    return dtype.unpack(content)[0]


def _latin_1(text: str, encoding: str) -> bytes:
    return text.encode("latin-1")  # how protocol 2 spells bytes


_ALLOWED: dict[tuple[str, str], Any] = {
    ("numpy", "dtype"): _Dtype,
    ("numpy", "ndarray"): _empty,
    ("_codecs", "encode"): _latin_1,
    ("collections", "OrderedDict"): lambda: {},
    **{
        (f"numpy.{core}.{module}", name): substitute
        for core in ("core", "_core")  # numpy 1 and numpy 2
        for module, name, substitute in [
            ("multiarray", "_reconstruct", _empty),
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
        substitute = _ALLOWED[module, name]
        # A new function each time: a pickle can set attributes on whatever it is handed.
        return lambda *arguments: substitute(*arguments)


class _LabellingUnpickler(_Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) in _ALLOWED:
            return super().find_class(module, name)
        return type("Label", (Label,), {"name": f"{module}.{name}"})


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """Pause the garbage collector, which would search millions of new rows again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _check_opcodes(content: bytes, forbidden: Container[Any]) -> None:
    """Refuse other containers, and sizes for which the unpickler would allocate gigabytes."""
    for opcode, argument, _ in pickletools.genops(content):  # which checks all lengths
        if opcode in forbidden:
            raise OthelloError("it holds more than lists, tuples and numbers")
        if opcode in _MEMO_WRITES and argument > len(content):  # type: ignore[operator]
            raise ValueError("an index is larger than the file")


def loads(content: bytes, *, labels: bool = False) -> Any:
    """Unpickle safely. A numpy array becomes an `Array`, and a numpy scalar a Python number.

    With `labels`, dicts are allowed too, and each other name becomes a subclass of `Label`.
    """
    try:
        _check_opcodes(content, _BYPASSING if labels else _FORBIDDEN)
        return (_LabellingUnpickler if labels else _Unpickler)(io.BytesIO(content)).load()
    except OthelloError:
        raise
    except Exception as error:
        raise ValueError(f"not a complete pickle: {error}") from error
