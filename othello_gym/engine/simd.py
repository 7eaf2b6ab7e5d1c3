"""SIMD vectors for kernels, in LLVM's portable vector operations.

A vector holds int64 words, float32 numbers or uint16 codes. The operators `+ - *`, and for integers
also `& | ^ << >>`, work lane by lane, on two vectors or on a vector and a number. `>>` fills with
zeros. LLVM maps them to whatever the processor has: AVX-512, AVX2, NEON or scalar instructions.
Code written this way runs several times as fast as loops that the compiler is left to vectorise.
"""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector = Any
"""A vector in annotations. It exists only inside kernels."""

FLOATS = 16
"""The float32 numbers in a vector that fills one cache line."""
CODES = 32
"""The uint16 codes in such a vector."""
FLOAT_LANES = 8
"""How many scores `best_score` compares at once, and so how far past its end it may read."""

_WORD, _INDEX, _FLOAT = ir.IntType(64), ir.IntType(32), ir.FloatType()
_CACHE_LINE_BITS = 512


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype, self.lanes = dtype, lanes or _CACHE_LINE_BITS // dtype.bitwidth
        super().__init__(name=f"{dtype}x{self.lanes}")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _VectorType) -> None:
        element = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(element, kind.lanes))


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, lanes), None)
    first = builder.insert_element(blank, value, _INDEX(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(_INDEX, lanes), None))


def _call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    shape = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda a, b: next((t for t in (a, b) if isinstance(t, _VectorType)), None)

    @lower_builtin(function, _VectorType, _VectorType)
    @lower_builtin(function, _VectorType, types.Number)
    @lower_builtin(function, types.Number, _VectorType)
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = signature.return_type
        operands = [
            value
            if isinstance(kind, _VectorType)
            else _broadcast(builder, context.cast(builder, value, kind, result.dtype), result.lanes)
            for value, kind in zip(args, signature.args, strict=True)
        ]
        if isinstance(result.dtype, types.Float):  # "contract" allows a fused multiply-add
            return getattr(builder, f"f{instruction}")(*operands, flags=["contract"])
        return getattr(builder, instruction)(*operands)


for _name, _instruction in {
    "and": "and_",
    "or": "or_",
    "xor": "xor",
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "lshift": "shl",
    "rshift": "lshr",
}.items():
    _define_operator(getattr(operator, f"__{_name}__"), _instruction)
    _define_operator(getattr(operator, f"__i{_name}__"), _instruction)


@intrinsic
def vector(typing: Any, words: Any) -> Any:
    """A vector of the words in a tuple."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = ir.Constant(ir.VectorType(_WORD, len(words)), None)
        for index, word in enumerate(cgutils.unpack_tuple(builder, args[0])):
            result = builder.insert_element(result, word, _INDEX(index))
        return result

    return _VectorType(types.int64, len(words))(types.UniTuple(types.int64, len(words))), generate


def _address(context: Any, builder: Any, array: Any, args: Any) -> Any:
    data = context.make_array(array)(context, builder, args[0]).data
    vector = context.get_value_type(_VectorType(array.dtype))
    return builder.bitcast(builder.gep(data, [args[1]]), vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """One cache line of an array as a vector, beginning at the element `start`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args), align=2)

    return _VectorType(array.dtype)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, array, args), align=2)

    return types.void(array, types.int64, _VectorType(array.dtype)), generate


@intrinsic
def zeros(typing: Any) -> Any:
    """A vector of floats."""
    kind = _VectorType(types.float32)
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


def _addresses(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """Of the elements of the array `args[0]` at the indices `args[1]`."""
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    indices = (builder.extract_element(args[1], _INDEX(i)) for i in range(signature.args[1].lanes))
    return [builder.gep(data, [index]) for index in indices]


@intrinsic
def sum_at(typing: Any, array: Any, indices: Any) -> Any:
    """The sum of an array's elements at a vector of indices."""
    is_float = isinstance(array.dtype, types.Float)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        terms = [builder.load(address) for address in _addresses(context, builder, signature, args)]
        if is_float:
            return functools.reduce(builder.fadd, terms)
        return functools.reduce(builder.add, (builder.sext(term, _WORD) for term in terms))

    return (array.dtype if is_float else types.int64)(array, indices), generate


@intrinsic
def add_at(typing: Any, array: Any, indices: Any, amount: Any) -> Any:
    """Add to a float array's elements at a vector of indices, once for each lane."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        for address in _addresses(context, builder, signature, args):
            builder.store(builder.fadd(builder.load(address), args[2]), address)

    return types.void(array, indices, array.dtype), generate


@intrinsic
def lane(typing: Any, words: Any, index: Any) -> Any:
    """One word of a vector."""
    signature = types.int64(words, types.int64)
    return signature, lambda context, builder, _, args: builder.extract_element(*args)


@intrinsic
def with_lane(typing: Any, words: Any, word: Any, index: Any) -> Any:
    """The vector with one word replaced."""
    signature = words(words, types.int64, types.int64)
    return signature, lambda context, builder, _, args: builder.insert_element(*args)


@intrinsic
def union(typing: Any, words: Any) -> Any:
    """All lanes joined by `|`."""
    name = f"llvm.vector.reduce.or.v{words.lanes}i64"
    return types.int64(words), lambda context, builder, _, args: _call(builder, name, _WORD, *args)


@intrinsic
def keep_where(typing: Any, condition: Any, words: Any) -> Any:
    """`words` in the lanes where `condition` is not zero, and zero in the others."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        zero = ir.Constant(args[0].type, None)
        return builder.select(builder.icmp_unsigned("!=", args[0], zero), args[1], zero)

    return words(condition, words), generate


@intrinsic
def best_score(typing: Any, base: Any, bonus: Any, weight: Any, start: Any, length: Any) -> Any:
    """The highest `base[i] + weight * bonus[i]` and its first `i`, without a branch.

    `i` runs over `length` places from `start`, or over `FLOAT_LANES` if that is fewer. The arrays
    are float32, and no score may be negative: such floats order as their bit patterns do, which
    is the form in which the score is compared and returned.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats, integers = (ir.VectorType(kind, FLOAT_LANES) for kind in (_FLOAT, _INDEX))

        def load(position: int) -> Any:
            array = context.make_array(signature.args[position])(context, builder, args[position])
            address = builder.bitcast(builder.gep(array.data, [args[3]]), floats.as_pointer())
            return builder.load(address, align=4)

        def spread(value: Any) -> Any:
            return _broadcast(builder, value, FLOAT_LANES)

        scores = builder.fadd(load(0), builder.fmul(spread(args[2]), load(1)))
        places = ir.Constant(integers, list(range(FLOAT_LANES)))
        inside = builder.icmp_signed("<", places, spread(builder.trunc(args[4], _INDEX)))
        keys = builder.select(inside, builder.bitcast(scores, integers), spread(_INDEX(-1)))
        best = _call(builder, f"llvm.vector.reduce.smax.v{FLOAT_LANES}i32", _INDEX, keys)
        hits = builder.icmp_signed("==", keys, spread(best))
        hit_bits = builder.zext(builder.bitcast(hits, ir.IntType(FLOAT_LANES)), _WORD)
        index = builder.add(args[3], builder.cttz(hit_bits, ir.IntType(1)(1)))
        return context.make_tuple(
            builder, signature.return_type, [builder.sext(best, _WORD), index]
        )

    result = types.UniTuple(types.int64, 2)
    return result(base, bonus, types.float32, types.int64, types.int64), generate
