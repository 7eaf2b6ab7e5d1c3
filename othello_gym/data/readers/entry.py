"""What every reader yields."""

from typing import NamedTuple

from othello_gym.board import Board
from othello_gym.data.games import UNKNOWN
from othello_gym.errors import OthelloError

_MAX_NAME_LENGTH = 200


class Entry(NamedTuple):
    """A game as it is written in a file, not yet checked against the rules."""

    location: str
    moves: str = ""
    """Two characters per move, such as "f5d6", with `notation.PASS` for a written pass."""
    black: str = UNKNOWN
    white: str = UNKNOWN
    start: Board | None = None
    """The first position, if the file states it or its size."""
    error: OthelloError | None = None
    """Why the moves cannot be read, if they cannot."""
    unsupported: bool = False
    """A variant that we cannot play, such as 10x10."""
    ignored: bool = False
    """Not a game at all, but a title, a total or other text."""


def player(name: str) -> str:
    """Clean up a player's name from a file."""
    name = " ".join(name.split())[:_MAX_NAME_LENGTH]
    return name if name.strip("?") else UNKNOWN
