"""Discs that can never be flipped again, which bound the final count."""

from othello_gym.engine import rules
from othello_gym.engine.compiler import inline
from othello_gym.engine.simd import union, vector

_INNER_ROWS = rules.squares(lambda row, column, n: 0 < row < n - 1)


@inline
def stable_discs(discs: int, others: int, size: int) -> int:
    """Those of `discs` that on each axis are at its end, in a full line, or beside a stable one."""
    steps, flippable = rules.axes(size)
    step, rows = vector(steps), _INNER_ROWS[size]
    inside = vector(flippable) & vector((-1, rows, rows, rows))
    up = down = inside & 0 | rules.empty_squares(discs, others, size)
    for _ in range(size - 2):  # spreads the empty squares along their lines
        up |= inside & (up << step)
        down |= inside & (down >> step)
    exposed = inside & (up | down)
    stable = 0
    while True:
        grown = discs & ~union(exposed & ((stable << step | stable >> step) ^ -1))
        if grown == stable:
            return stable
        stable = grown
