"""The compiled core. Internal: these names may change between releases.

A position is two bitboards, `own` for the player to act and `other`, and a board size. Bit
`row * size + column` stands for that square, so a bit's index is its action. Bitboards are signed
64-bit integers, because numba turns a mix of unsigned and signed into floats. That has two traps.
`>>` on one bitboard would copy square 63: use `bits.shift_down`. And the compiler assumes that `+`
and `-` never overflow: use `bits.wrapping_add`, and `x ^ (x & -x)` rather than `x & (x - 1)`.

Kernels check no bounds. Callers validate first.
"""
