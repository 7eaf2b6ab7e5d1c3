"""Operations on one 64-bit word, and the random generator that kernels share."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from othello_gym.engine.compiler import inline

_WORD = ir.IntType(64)
_UNARY = types.int64(types.int64)
_BINARY = types.int64(types.int64, types.int64)

# SplitMix64's constants (Steele, Lea and Flood, 2014), as signed words.
_GOLDEN_GAMMA = 0x9E3779B97F4A7C15 - 2**64
_MIX_1 = 0xBF58476D1CE4E5B9 - 2**64
_MIX_2 = 0x94D049BB133111EB - 2**64

# These processors have PDEP, but run it in microcode, slower than the fallback.
_SLOW_PDEP = ("bdver4", "znver1", "znver2")


@intrinsic
def count(typing: Any, bits: Any) -> Any:
    """The number of set bits."""
    return _UNARY, lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest(typing: Any, bits: Any) -> Any:
    """The index of the lowest set bit; 64 if there is none."""
    zero_is_undefined = ir.Constant(ir.IntType(1), 0)
    return _UNARY, lambda context, builder, _, args: builder.cttz(args[0], zero_is_undefined)


@intrinsic
def shift_down(typing: Any, bits: Any, by: Any) -> Any:
    """`bits >> by`, filling with zeros."""
    return _BINARY, lambda context, builder, signature, args: builder.lshr(*args)


@intrinsic
def wrapping_add(typing: Any, a: Any, b: Any) -> Any:
    """`a + b`, modulo 2**64."""
    return _BINARY, lambda context, builder, signature, args: builder.add(*args)


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start to bring an array's element into the cache."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte_pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, number, number, number])
        function = builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=shape)
        address = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        read, keep, data = number(0), number(3), number(1)
        builder.call(function, [builder.bitcast(address, byte_pointer), read, keep, data])

    return types.void(array, types.int64), generate


def has_fast_pdep(context: Any) -> bool:
    """Whether the processor being compiled for can pick the nth bit in one instruction."""
    _, processor, features = context.codegen().magic_tuple()
    return "+bmi2" in features.split(",") and processor not in _SLOW_PDEP


def _nth_bit_by_loop(bits: int, n: int) -> int:
    for _ in range(n):
        bits ^= bits & -bits
    return bits & -bits  # keeps only the lowest set bit


@intrinsic
def nth_bit(typing: Any, bits: Any, n: Any) -> Any:
    """Only the nth set bit, counting from 0; no bit if there are too few."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if not has_fast_pdep(context):
            return context.compile_internal(builder, _nth_bit_by_loop, signature, args)
        shape = ir.FunctionType(_WORD, [_WORD, _WORD])
        pdep = builder.module.declare_intrinsic("llvm.x86.bmi.pdep.64", fnty=shape)
        return builder.call(pdep, [builder.shl(_WORD(1), args[1]), args[0]])

    return _BINARY, generate


@inline
def next_random(state: int) -> tuple[int, int]:
    """The generator's next state, and 64 random bits."""
    state = wrapping_add(state, _GOLDEN_GAMMA)
    word = (state ^ shift_down(state, 30)) * _MIX_1
    word = (word ^ shift_down(word, 27)) * _MIX_2
    return state, word ^ shift_down(word, 31)


@inline
def below(limit: int, random: int) -> int:
    """A uniform number from 0 to `limit - 1`, made of 64 random bits without a division."""
    return (shift_down(random, 32) * limit) >> 32


@inline
def random_bit(bits: int, random: int) -> int:
    """One of the set bits, chosen uniformly; no bit if none is set."""
    return nth_bit(bits, below(count(bits), random))
