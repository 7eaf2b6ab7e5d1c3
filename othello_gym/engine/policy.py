"""Compiled players that other kernels can call, through a function pointer.

A policy is a plain function `(requests, count, size, arguments)` of addresses and integers. It
answers `count` requests by filling in each one's `action`, and draws all its randomness from the
request's `seed`, which is 64 random bits. The environments run such opponents without
returning to Python.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from othello_gym.engine.compiler import callback, kernel

REQUEST = np.dtype([(name, np.int64) for name in ("own", "other", "seed", "action")])

_SIGNATURE = types.void(types.int64, types.int64, types.int64, types.CPointer(types.int64))


class Policy:
    """A policy with its arguments: integers, and arrays, which it receives as addresses.

    The arrays may be scratch memory, so one thread at a time uses a `Policy`. A compiled call
    cannot be interrupted, so at most `most_at_once` requests go into one.
    """

    def __init__(
        self, function: Callable[..., None], *arguments: Any, most_at_once: int = 2**30
    ) -> None:
        self.most_at_once = most_at_once
        self.arguments = arguments
        words = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
        self._words = np.array(words, np.int64)
        self.address: int = callback(function, _SIGNATURE).address
        self.arguments_address: int = self._words.ctypes.data

    def answer(self, requests: np.ndarray, size: int) -> None:
        """Fill in the actions of a contiguous array of `REQUEST`."""
        for start in range(0, len(requests), self.most_at_once):
            some = requests[start : start + self.most_at_once]
            ask(self.address, self.arguments_address, some, len(some), size)


@intrinsic
def array_at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
    """The array that lies at an address; `numba.carray` needs reference counting."""
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        item = context.get_data_type(kind.dtype)
        width = context.get_constant(types.intp, context.get_abi_sizeof(item))
        data = builder.inttoptr(args[0], item.as_pointer())
        populate_array(array, data, [args[1]], [width], width, None)
        return array._getvalue()

    return kind(types.int64, types.int64, dtype), generate


@intrinsic
def _call(typing: Any, address: Any, requests: Any, count: Any, size: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        shape = ir.FunctionType(ir.VoidType(), [word, word, word, word.as_pointer()])
        function = builder.inttoptr(args[0], shape.as_pointer())
        builder.call(function, [*args[1:4], builder.inttoptr(args[4], word.as_pointer())])

    return types.void(*[types.int64] * 5), generate


@kernel
def ask(address: int, arguments_address: int, requests: np.ndarray, count: int, size: int) -> None:
    """Have a policy answer the first `count` requests."""
    _call(address, requests.ctypes.data, count, size, arguments_address)
