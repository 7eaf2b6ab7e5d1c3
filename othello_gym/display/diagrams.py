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
_SCORE = re.compile(r"(?:[a-h][1-8]|p[as]+)\s*+:\s*+[-+]?[0-9]+", re.IGNORECASE)
_MOVES = re.compile(r"^[\W\d]*+[a-h][1-8]|[a-h][1-8][\W\d]*+[a-h][1-8]", re.IGNORECASE)
_MAX_LENGTH = 10_000  # characters; an OBF line with a score for every move has about 400


def is_diagram(text: str) -> bool:
    """Whether text is meant as a position rather than as moves: it has marks and no square."""
    head, moves = _split(text)
    return not re.search("[A-Z][0-9]", head + moves) and sum(mark in _CELLS for mark in head) >= 12


def without_scores(text: str) -> str:
    """The text after a position, without OBF's `; MOVE:SCORE` pairs and comments."""
    before, _, after = text.partition(";")
    after = _SCORE.sub("", after)
    return f"{before} {after if _MOVES.search(after) else ''}"


def read(text: str) -> tuple[np.ndarray, int | None]:
    """The squares, int8 `(size, size)` with +1 for Black, and the side to move if it is stated.

    A GGF board's size may come first, and OBF's scores or a comment may follow a `;`.
    """
    if not isinstance(text, str):
        raise OthelloError(f"a board's text is a string, not {text!r}; a size goes in size=")
    head, moves = _split(text)
    if moves:
        raise OthelloError(f"moves follow this position ({moves[:12]}); play them with Board.play")
    parts = _PARTS.fullmatch(head) if len(head) <= _MAX_LENGTH else None
    if not parts:
        raise OthelloError(f"a board has 16, 36 or 64 squares, not {len(head):,} characters")
    rows, side = parts["squares"].split(), parts["side"]
    marks = "".join(rows)
    if unknown := sorted(set(marks) - set(_CELLS)):
        raise OthelloError(f"{unknown[0]!r} has no place on a board; valid: X, O and -")
    # A last mark that stands alone is the side to move, even if that leaves too few squares.
    lines = ["".join(line.split()) for line in text.partition(";")[0].splitlines() if line.strip()]
    stands_alone = any(len(x[-1]) == 1 < len(x[-2]) for x in (rows, lines) if len(x) > 1)
    is_extra = math.isqrt(len(marks)) ** 2 + 1 == len(marks) and 1 in (len(rows), len(rows[-1]))
    if not side and marks[-1:] in _SIDES and (stands_alone or is_extra):
        side, marks, rows = marks[-1], marks[:-1], " ".join(rows)[:-1].split()
    size = math.isqrt(len(marks))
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


def _split(text: str) -> tuple[str, str]:
    """The text before any `;`, in capitals and with single spaces, and any moves after the `;`."""
    plain = unicodedata.normalize("NFKC", text).upper()
    head, _, tail = "".join(c for c in plain if unicodedata.category(c) != "Cf").partition(";")
    return " ".join(head.split()), without_scores(f";{tail}").strip()
