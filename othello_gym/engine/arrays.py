"""Bitboards as arrays and arrays as bitboards, and the rules on whole batches."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from othello_gym.engine import rules
from othello_gym.engine.compiler import inline, kernel


@intrinsic
def _write_group(typing: Any, cells: Any, start: Any, plus: Any, minus: Any, width: Any) -> Any:
    """Store `plus - minus`, bit by bit, as `width` bytes: a few vector instructions."""
    if not isinstance(width, types.IntegerLiteral):
        return None
    lanes = width.literal_value

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.VectorType(ir.IntType(8), lanes)

        def expand(bits: Any) -> Any:
            narrow = builder.trunc(bits, ir.IntType(lanes))
            return builder.zext(builder.bitcast(narrow, ir.VectorType(ir.IntType(1), lanes)), row)

        data = context.make_array(cells)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), row.as_pointer())
        builder.store(builder.sub(expand(args[2]), expand(args[3])), address, align=1)

    return types.void(cells, types.int64, types.int64, types.int64, width), generate


@inline
def write_board(cells: np.ndarray, index: int, own: int, other: int, size: int) -> None:
    """Write board `index` of a contiguous array of bytes: +1 for `own`, -1 for `other`."""
    squares, square = size * size, 0
    while square + 16 <= squares:
        _write_group(cells, index * squares + square, own >> square, other >> square, 16)
        square += 16
    if square < squares:  # the last four of 6x6
        _write_group(cells, index * squares + square, own >> square, other >> square, 4)


@kernel
def _unpack(own: np.ndarray, other: np.ndarray, boards: np.ndarray) -> None:
    for index in range(len(own)):
        write_board(boards, index, own[index], other[index], boards.shape[1])


@kernel
def _pack(cells: np.ndarray, own: np.ndarray, other: np.ndarray) -> None:
    for index in range(len(cells)):
        plus = minus = 0
        for square in range(cells.shape[1]):
            plus |= np.int64(cells[index, square] > 0) << square  # type: ignore[assignment]
            minus |= np.int64(cells[index, square] < 0) << square  # type: ignore[assignment]
        own[index], other[index] = plus, minus


@kernel
def _legal(own: np.ndarray, other: np.ndarray, size: int, moves: np.ndarray) -> None:
    for index in range(len(own)):
        moves[index] = rules.legal_moves(own[index], other[index], size)


@kernel
def _play(own: np.ndarray, other: np.ndarray, actions: np.ndarray, size: int) -> None:
    for index in range(len(own)):
        own[index], other[index] = rules.place(own[index], other[index], 1 << actions[index], size)


@kernel
def _next_turns(
    own: np.ndarray, other: np.ndarray, size: int, legal: np.ndarray, changed: np.ndarray
) -> None:
    for i in range(len(own)):
        own[i], other[i], legal[i], changed[i] = rules.next_turn(own[i], other[i], size)


def words(values: Any) -> np.ndarray:
    """Values as the contiguous int64 array that kernels are compiled for."""
    return np.ascontiguousarray(values, np.int64)


def to_boards(own: Any, other: Any, size: int) -> np.ndarray:
    """Observations `(n, size, size)` of bitboards `(n,)`."""
    boards = np.empty((len(own), size, size), np.int8)
    _unpack(words(own), words(other), boards)
    return boards


def to_masks(moves: Any, size: int) -> np.ndarray:
    """Boolean masks `(n, size * size)` of bitboards `(n,)`."""
    cells = to_boards(moves, np.zeros(len(moves), np.int64), size)
    return cells.reshape(len(moves), size * size).view(np.bool_)


def to_bitboards(boards: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`own` and `other` `(n,)` of observations `(n, size, size)`."""
    own, other = np.empty((2, len(boards)), np.int64)
    cells = np.ascontiguousarray(boards, np.int8).reshape(len(boards), boards.shape[1] ** 2)
    _pack(cells, own, other)
    return own, other


def legal_moves(own: Any, other: Any, size: int) -> np.ndarray:
    """The legal moves of many positions, as bitboards."""
    moves = np.empty(len(own), np.int64)
    _legal(words(own), words(other), size, moves)
    return moves


def legal_masks(boards: np.ndarray) -> np.ndarray:
    """The legal moves `(n, size * size)` of observations `(n, size, size)`."""
    size = boards.shape[1]
    return to_masks(legal_moves(*to_bitboards(boards), size), size)


def play(own: Any, other: Any, actions: Any, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Many positions after one legal action each, still in the movers' view."""
    own, other = np.array(own, np.int64), np.array(other, np.int64)
    _play(own, other, words(actions), size)
    return own, other


def next_turns(
    own: Any, other: Any, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """`rules.next_turn` of many positions."""
    own, other = np.array(own, np.int64), np.array(other, np.int64)
    legal, changed = np.empty_like(own), np.empty(len(own), np.bool_)
    _next_turns(own, other, size, legal, changed)
    return own, other, legal, changed
