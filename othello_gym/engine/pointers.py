"""Raw memory for kernels: arrays and functions that are known by their address.

A kernel that calls another by name is compiled together with it, again for each caller. Called
through an address, a function is compiled once, and the caller can choose it at run time.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from othello_gym.engine.compiler import callback

UNBOUNDED = 2**40
"""The length to give `array_at` when a kernel knows only an array's address."""

_CACHE_LINE = 64


def aligned_zeros(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """An array that begins on a cache line, so that no vector straddles two lines."""
    length = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(length + _CACHE_LINE, np.uint8)
    return raw[-raw.ctypes.data % _CACHE_LINE :][:length].view(dtype).reshape(shape)


def address_of(function: Callable[..., Any], returns: Any = types.int64) -> int:
    """Compile a function of int64 arguments, and return the address to pass to `call`."""
    arguments = [types.int64] * len(inspect.signature(function).parameters)
    return callback(function, returns(*arguments)).address


@intrinsic
def call(typing: Any, address: Any, arguments: Any, returns: Any) -> Any:
    """Call the function at an address with a tuple of arguments. Integers are passed as int64.

    `returns` is the dtype of its result, such as `np.int64`, or None if it has no result.
    """
    passed = types.Tuple([types.int64 if isinstance(a, types.Integer) else a for a in arguments])
    result = getattr(returns, "dtype", types.void)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = cgutils.unpack_tuple(builder, args[1])
        returned = ir.VoidType() if result == types.void else context.get_value_type(result)
        shape = ir.FunctionType(returned, [value.type for value in values])
        answer = builder.call(builder.inttoptr(args[0], shape.as_pointer()), values)
        return None if result == types.void else answer

    return result(types.int64, passed, returns), generate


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
def at(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index; a whole number comes as int64."""
    kind = array.dtype if isinstance(array.dtype, types.Float) else types.int64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return context.cast(builder, builder.load(builder.gep(data, [args[1]])), array.dtype, kind)

    return kind(array, types.int64), generate


@intrinsic
def on_stack(typing: Any, length: Any, dtype: Any) -> Any:
    """Scratch memory of a constant length, which lasts until the calling function returns."""
    if not isinstance(length, types.IntegerLiteral):
        return None
    kind = types.Array(dtype.dtype, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, item = context.make_array(kind)(context, builder), context.get_data_type(kind.dtype)
        with builder.goto_entry_block():
            data = builder.alloca(item, length.literal_value)
        data.align = _CACHE_LINE
        width = cgutils.intp_t(context.get_abi_sizeof(item))
        populate_array(array, data, [cgutils.intp_t(length.literal_value)], [width], width, None)
        return array._getvalue()

    return kind(length, dtype), generate
