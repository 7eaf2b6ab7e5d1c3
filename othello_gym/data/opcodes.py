"""A look at a pickle's opcodes, before the unpickler reserves whatever memory they claim."""

import pickle
import pickletools
import re

import numpy as np

from othello_gym.engine.compiler import kernel
from othello_gym.errors import OthelloError

_UNNEEDED = re.compile("DICT|SET|INST|OBJ|EXT|PERSID")  # the operations that make anything else
_LENGTH_BYTES = {
    pickletools.TAKEN_FROM_ARGUMENT1: 1,
    pickletools.TAKEN_FROM_ARGUMENT4: 4,
    pickletools.TAKEN_FROM_ARGUMENT4U: 4,
    pickletools.TAKEN_FROM_ARGUMENT8U: 8,
}
_UNKNOWN, _REFUSED, _STOP, _FIXED, _SIZED, _LINES, _MEMO, _MEMO_LINE = range(8)
_NEWLINE, _ZERO = b"\n0"


def check(content: bytes) -> None:
    """Refuse all but lists, tuples, numbers and calls, and any length or index beyond the file."""
    last = _last_kind(np.frombuffer(content, np.uint8), *_KINDS_AND_WIDTHS)
    if last == _REFUSED:
        raise OthelloError("it holds more than lists, tuples and numbers")
    if last != _STOP:
        raise pickle.UnpicklingError("an operation is unknown, or reaches beyond the file's end")


def _kind_and_width(operation: pickletools.OpcodeInfo) -> tuple[int, int]:
    """The width counts an argument's bytes, the bytes of its length, or its lines."""
    width = operation.arg.n if operation.arg else 0
    if _UNNEEDED.search(operation.name):
        return _REFUSED, 0
    if operation.name.endswith("PUT"):
        return (_MEMO, width) if width > 0 else (_MEMO_LINE, 1)
    if width == pickletools.UP_TO_NEWLINE:
        return _LINES, 2 if operation.name == "GLOBAL" else 1
    if width in _LENGTH_BYTES:
        return _SIZED, _LENGTH_BYTES[width]
    return _STOP if operation.name == "STOP" else _FIXED, width


_KINDS_AND_WIDTHS = np.full((2, 256), _UNKNOWN, np.int64)
for _operation in pickletools.opcodes:
    _KINDS_AND_WIDTHS[:, ord(_operation.code)] = _kind_and_width(_operation)


@kernel
def _last_kind(content: np.ndarray, kinds: np.ndarray, widths: np.ndarray) -> int:
    """The kind of the operation that ends the walk; unknown for a fault."""
    at, end = 0, len(content)
    while at < end:
        kind, width, number = kinds[content[at]], widths[content[at]], 0
        at += 1
        if kind <= _STOP or at + width > end:
            return kind if kind <= _STOP else _UNKNOWN
        if kind in (_LINES, _MEMO_LINE):
            while width and at < end:
                width -= content[at] == _NEWLINE
                if kind == _MEMO_LINE and 0 <= content[at] - _ZERO <= 9:
                    number = min(10 * number + content[at] - _ZERO, end + 1)
                at += 1
        elif kind != _FIXED:
            for place in range(width):  # little-endian
                number |= (content[at + place] + 0) << 8 * place
        if not 0 <= number <= end:
            return _UNKNOWN
        at += width + (number if kind == _SIZED else 0)
    return _UNKNOWN
