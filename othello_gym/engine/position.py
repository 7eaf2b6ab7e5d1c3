"""The rules on one position, for callers in Python. Plain integers keep a call cheap."""

from othello_gym.engine import rules
from othello_gym.engine.compiler import kernel

_ACTIONS_OF_BYTE = [
    [tuple(first + bit for bit in range(8) if byte >> bit & 1) for byte in range(256)]
    for first in range(0, 64, 8)
]


@kernel
def legal_moves(own: int, other: int, size: int) -> int:
    """The squares on which `own` may play."""
    return rules.legal_moves(own, other, size)


@kernel
def play(own: int, other: int, action: int, size: int) -> tuple[int, int, int, bool]:
    """`rules.next_turn` after a legal action."""
    moved, waiting = rules.place(own, other, 1 << action, size)
    return rules.next_turn(moved, waiting, size)


def actions(bitboard: int) -> tuple[int, ...]:
    """The indices of the set bits, in order. Written out, since a loop takes twice as long."""
    a, b, c, d, e, f, g, h = bitboard.to_bytes(8, "little", signed=True)
    t = _ACTIONS_OF_BYTE
    return t[0][a] + t[1][b] + t[2][c] + t[3][d] + t[4][e] + t[5][f] + t[6][g] + t[7][h]


def count(bitboard: int) -> int:
    """The number of set bits. Python's own count would ignore the sign, which is square 63."""
    return (bitboard % 2**64).bit_count()
