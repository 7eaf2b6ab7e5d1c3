"""A position as text: its squares from a1 along the rows, then perhaps the side to move."""

import math
import re
import unicodedata

import numpy as np

from othello_gym.engine.rules import BLACK, SIZES, WHITE
from othello_gym.errors import OthelloError

_CELLS = dict.fromkeys("X*B", 1) | dict.fromkeys("OW", -1) | dict.fromkeys("-.", 0)
_SIDES = dict.fromkeys([*"X*B", "BLACK"], BLACK) | dict.fromkeys([*"OW", "WHITE"], WHITE)
_PARTS = re.compile(
    r"(?P<size>[0-9]+\s)? (?P<squares>.*?) (?:(?P<side>BLACK|WHITE)(?:\ TO\ (?:PLAY|MOVE))?)?",
    re.VERBOSE,
)
_LONGEST = 10_000  # characters; an OBF line with a score for every move has about 400


def is_diagram(text: str) -> bool:
    """Whether text is meant as a position rather than as moves: it has marks and no square."""
    head = _head(text)
    return not re.search("[A-Z][0-9]", head) and sum(mark in _CELLS for mark in head) >= 12


def read(text: str) -> tuple[np.ndarray, int | None]:
    """The squares, int8 `(size, size)` with +1 for Black, and the side to move if it is stated.

    A GGF board's size may come first, and whatever follows a `;` is left out, as in an OBF line.
    """
    if not isinstance(text, str):
        raise OthelloError(f"a board's text is a string, not {text!r}; a size goes in size=")
    head = _head(text)
    parts = _PARTS.fullmatch(head) if len(head) <= _LONGEST else None
    if not parts:
        raise OthelloError(f"a board has 16, 36 or 64 squares, not {len(head):,} characters")
    rows, side = parts["squares"].split(), parts["side"]
    marks = "".join(rows)
    if strange := sorted(set(marks) - set(_CELLS)):
        raise OthelloError(f"{strange[0]!r} has no place on a board; valid: X, O and -")
    size = math.isqrt(len(marks))
    # A mark too many at the end of a last row may be a slip: only one apart from rows is a side.
    if not side and len(marks) == size**2 + 1 and (len(rows) == 1 or len(rows[-1]) == 1):
        side = marks[-1] if marks[-1] in _SIDES else None
        if side:
            marks, rows = marks[:-1], " ".join(rows)[:-1].split()
    if size not in SIZES or size**2 != len(marks):
        raise OthelloError(
            f"a board has 16, 36 or 64 squares, not {len(marks)}; X or O may follow, to move"
        )
    if len(rows) == size and any(len(row) != size for row in rows):
        raise OthelloError(f"each of a board's {size} rows has {size} squares; these differ")
    if parts["size"] and parts["size"].strip() != str(size):
        raise OthelloError(f"this board says size {parts['size'].strip()} and has {size} rows")
    if "*" in marks and ("X" in marks or "B" in marks):
        raise OthelloError("* is a disc of Black's, and so is X or B; write a legal move as -")
    cells = np.array([_CELLS[mark] for mark in marks], np.int8).reshape(size, size)
    return cells, _SIDES[side] if side else None


def _head(text: str) -> str:
    """What comes before any `;`, in plain capitals, with single spaces and nothing invisible."""
    plain = unicodedata.normalize("NFKC", text).partition(";")[0].upper()
    return " ".join("".join(c for c in plain if unicodedata.category(c) != "Cf").split())
