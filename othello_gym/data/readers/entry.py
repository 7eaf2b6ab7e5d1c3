"""What every reader yields."""

from typing import NamedTuple

from othello_gym.board import Board
from othello_gym.data.games import UNKNOWN

_LONGEST_NAME = 200


class Entry(NamedTuple):
    """A game as a file gives it, not yet checked against the rules."""

    place: str
    moves: str
    """Two characters a move, such as "f5d6", with `notation.PASS` for a written pass."""
    black: str = UNKNOWN
    white: str = UNKNOWN
    start: Board | None = None
    """The first position, where the file states it or its size."""
    foreign: bool = False
    """A game that we cannot play, such as one on 10x10. Its moves are not read."""


def player(name: str) -> str:
    """A name in a file as a player's label."""
    name = " ".join(name.split())[:_LONGEST_NAME]
    return UNKNOWN if name.strip("?") == "" else name
