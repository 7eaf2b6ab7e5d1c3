"""Compiled functions of whole numbers, called by their address.

A kernel that calls another by name is compiled together with it, again for each caller. Through an
address each is compiled once, and which one is called can be chosen later.
"""

import inspect
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from othello_gym.engine.compiler import callback


def address_of(function: Callable[..., Any]) -> int:
    """Compile a function for `call`."""
    arguments = [types.int64] * len(inspect.signature(function).parameters)
    return callback(function, types.int64(*arguments)).address


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """The result of the function at an address, for a tuple of arguments."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        shape = ir.FunctionType(word, [word] * len(arguments))
        function = builder.inttoptr(args[0], shape.as_pointer())
        return builder.call(function, cgutils.unpack_tuple(builder, args[1]))

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), generate
