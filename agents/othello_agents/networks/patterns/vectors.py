"""Vectors of floats and of pattern codes for kernels, in LLVM's portable vector operations.

`+ - *` work lane by lane, also between a vector of floats and a number. Written out like this, the
network runs several times as fast as in loops that the compiler is left to vectorise.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.arrayobj import populate_array

Lanes = Any
"""A vector in annotations. It exists only inside kernels."""

FLOATS = 16
"""The float32s in a vector: one cache line."""
CODES = 32
"""The uint16s in a vector."""

_LANES = {types.float32: FLOATS, types.uint16: CODES}
_INDEX = ir.IntType(32)


class _LanesType(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(name=f"{dtype}x{_LANES[dtype]}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _LanesType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, _LANES[kind.dtype]))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    blank = ir.Constant(ir.VectorType(ir.FloatType(), FLOATS), None)
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(blank, number, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, FLOATS), None))


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, _LanesType)), None)

    @lower_builtin(function, _LanesType, _LanesType)
    @lower_builtin(function, _LanesType, types.Float)
    @lower_builtin(function, types.Float, _LanesType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        a, b = (_as_vector(context, builder, *x) for x in zip(args, signature.args, strict=True))
        if signature.return_type.dtype != types.float32:
            return getattr(builder, instruction)(a, b)
        return getattr(builder, f"f{instruction}")(a, b, flags=["contract"])  # allows fused a*b+c


for _name in ("add", "sub", "mul"):
    _define_operator(getattr(operator, f"__{_name}__"), _name)
    _define_operator(getattr(operator, f"__i{_name}__"), _name)


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(_LanesType(array.dtype))
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The vector that begins at an element of a float32 or uint16 array."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args), align=2)

    return _LanesType(array.dtype)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args), align=2)

    return types.void(array, types.int64, _LanesType(array.dtype)), generate


@intrinsic
def at(typing: Any, array: Any, index: Any) -> Any:
    """`array[index]`, without the test for a negative index; a whole number comes as int64."""
    kind = array.dtype if isinstance(array.dtype, types.Float) else types.int64

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return context.cast(builder, builder.load(builder.gep(data, [args[1]])), array.dtype, kind)

    return kind(array, types.int64), generate


@intrinsic
def zeros(typing: Any) -> Any:
    """A vector of floats."""
    kind = _LanesType(types.float32)
    return kind(), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


@intrinsic
def where_positive(typing: Any, condition: Any, floats: Any) -> Any:
    """`floats` in the lanes where `condition` is above zero, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        return builder.select(builder.fcmp_ordered(">", args[0], zero), args[1], zero)

    return floats(condition, floats), generate


@intrinsic
def total(typing: Any, floats: Any) -> Any:
    """The sum of all lanes, by folding the vector in half again and again."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        rest = args[0]
        while half := rest.type.count // 2:
            places = (ir.VectorType(_INDEX, half)(list(range(k, k + half))) for k in (0, half))
            rest = builder.fadd(*[builder.shuffle_vector(rest, rest, p) for p in places])
        return builder.extract_element(rest, _INDEX(0))

    return types.float32(floats), generate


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
        data.align = 64
        width = cgutils.intp_t(context.get_abi_sizeof(item))
        populate_array(array, data, [cgutils.intp_t(length.literal_value)], [width], width, None)
        return array._getvalue()

    return kind(length, dtype), generate
