"""The hash by which the searches' tables find a position."""

from othello_gym.engine.bits import shift_down, wrapping_add
from othello_gym.engine.compiler import inline

_MIX_OWN = 0x9E3779B97F4A7C15 - 2**64
_MIX_OTHER = 0xC2B2AE3D27D4EB4F - 2**64


@inline
def position_hash(own: int, other: int) -> int:
    """32 well-mixed bits of a position."""
    mixed = wrapping_add(own * _MIX_OWN, (other ^ shift_down(other, 29)) * _MIX_OTHER)
    return shift_down((mixed ^ shift_down(mixed, 32)) * _MIX_OWN, 32)
