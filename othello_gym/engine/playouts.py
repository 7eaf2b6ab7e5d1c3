"""Uniformly random games to the end: one alone, or one in each lane of a vector.

Both forms turn the same seed into the same game, so batching never changes a result.
"""

from othello_gym.engine import rules
from othello_gym.engine.bits import random_bit, shift_down
from othello_gym.engine.compiler import inline
from othello_gym.engine.simd import Vector, lane, union, vector, with_lane

LANES = 8
"""Games that run in lockstep: one AVX-512 register, or two of AVX2."""


@inline
def blank_lanes() -> Vector:
    """A vector of `LANES` zeros."""
    return vector((0, 0, 0, 0, 0, 0, 0, 0))


@inline
def playout(own: int, other: int, seed: int, size: int) -> tuple[int, int]:
    """The final discs of `own`, who is to act or to pass, and of `other`."""
    swapped, earlier_moves = False, 1
    while rules.empty_squares(own, other, size):
        moves = rules.legal_moves(own, other, size)
        if not moves | earlier_moves:
            break
        seed ^= seed << 13  # Marsaglia's xorshift: it needs no multiplication, so it suits lanes
        seed ^= shift_down(seed, 7)
        seed ^= seed << 17
        other, own = rules.place(own, other, random_bit(moves, seed), size)
        swapped, earlier_moves = not swapped, moves
    return (other, own) if swapped else (own, other)


@inline
def playouts_in_lanes(own: Vector, other: Vector, seed: Vector, size: int) -> tuple[Vector, Vector]:
    """`playout` in each lane. A game that is over passes until the last one ends."""
    # A constant size makes every shift an immediate, which is worth a copy of the loop.
    if size == 6:
        return _lockstep(own, other, seed, 6)
    if size == 8:
        return _lockstep(own, other, seed, 8)
    return _lockstep(own, other, seed, 4)


@inline
def _lockstep(own: Vector, other: Vector, seed: Vector, size: int) -> tuple[Vector, Vector]:
    swapped, earlier_moves = False, blank_lanes() + 1
    while union(rules.empty_squares(own, other, size)):
        moves = rules.legal_moves_in_lanes(own, other, size)
        if not union(moves | earlier_moves):
            break
        seed ^= seed << 13
        seed ^= seed >> 7
        seed ^= seed << 17
        chosen = blank_lanes()
        for index in range(LANES):
            chosen = with_lane(chosen, random_bit(lane(moves, index), lane(seed, index)), index)
        other, own = rules.place_in_lanes(own, other, chosen, size)
        swapped, earlier_moves = not swapped, moves
    if swapped:
        return other, own
    return own, other
