"""Transcripts, one a line, among titles, labels and comments."""

import io
import re
from collections.abc import Iterator

from othello_gym.board import Board
from othello_gym.data.readers.entry import Entry
from othello_gym.errors import OthelloError
from othello_gym.game import notation

# These look at normalized text. Their repeats give nothing back, which keeps long lines quick.
_SQUARE = "[a-h][1-8]"
_GAP = r"(?:\{[^{}]*+\}|[\W\d])*+"
_FIRST_MOVE = "(?:c2|b3|e4|d5|d3|c4|f5|e6|b1|a2)"  # on any board size

_PLAIN = re.compile(f"(?:{_SQUARE} ?+)++")
_COMMENT = re.compile(r"\s*+(?:#(?![0-9])|//)")  # "#12" is a game's number
_BEGINNING = re.compile(
    rf"""
      (?<![a-z0-9]) 1? {_FIRST_MOVE} (?!:\s) {_GAP} [a-z][0-9]
    | (?<=[:\t]) \s? {_FIRST_MOVE} \W*+ $
    """,
    re.VERBOSE,
)
_RUN = re.compile(f"{_SQUARE}{_GAP}{_SQUARE}{_GAP}{_SQUARE}")
_BEGINS_WITH_SQUARE = re.compile(f"{_GAP}{_SQUARE}")
_NOTE = re.compile(r"[^\W\d]{3}|[^\x00-\x7f](?![0-9])|[bw]?\s?\+|[bw]\s?[0-9]{2}|[*=<}]")
_NAMES_SQUARE = re.compile(rf"\b(?:{_SQUARE})++\b")
_POSITION = re.compile(
    r"\s*+ (?:[468]\s)? (?P<marks> (?:[-.*xobw]\s*+){16,200} )"
    r" (?:(?:black|white)(?:\ to\ (?:play|move))?)? (?:(?<=\s)|(?![a-z0-9]))",
    re.VERBOSE,
)
# Games in notations that we do not read: actions, WTHOR's numbers, "4e 5c", another alphabet.
_NUMBERS = re.compile(
    r"""
      (?:[0-9]{1,2} [^0-9]{1,3}+){8} [0-9]
    | [0-9]{20}
    | ^ \W*+ (?:[0-9]{1,2} [\s,;]++){2,}+ [0-9]{1,2} \W*+ $
    """,
    re.VERBOSE,
)
_MARKS = re.compile("[-.*xo]{12,}")
_MAX_SQUARES_IN_A_TITLE = 5


def read(text: str, source: str) -> Iterator[Entry]:
    """The games of all lines."""
    if len(text) < 1000 and (whole := _position(notation.normalize(text.strip()), whole=True)):
        yield Entry(f"{source}line 1", "", start=whole[0])  # its rows may be lines
        return
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if entry := read_line(line, f"{source}line {number}"):
            yield entry


def read_line(line: str, place: str) -> Entry | None:
    """The game in a line, or None for a title, a separator or a comment."""
    text = notation.normalize(line).strip()
    if _PLAIN.fullmatch(text):
        return Entry(place, text.replace(" ", ""))
    if is_comment(text):
        return None
    try:
        if found := _position(text):
            start, rest = found
            return Entry(place, "" if rest.startswith(";") else moves_in(rest), start=start)
        moves = _labelled_moves(text)
    except OthelloError as error:
        raise type(error)(f"{place}, {error}") from None
    return Entry(place, moves) if moves else None


def moves_in(text: str) -> str:
    """The moves that normalized text begins with. A note that names no square may follow."""
    moves, rest = notation.scan(text)
    if rest and (not _NOTE.match(rest) or _NAMES_SQUARE.search(rest) or _RUN.search(rest)):
        raise notation.unreadable(moves, rest)
    return moves


def is_comment(text: str) -> bool:
    """Whether a whole line is a comment."""
    return bool(_COMMENT.match(text))


def may_be_game(text: str) -> bool:
    """Whether normalized text looks too much like a game or a position to be passed over."""
    if _RUN.search(text) or any("o" in marks.strip("o") for marks in _MARKS.findall(text)):
        return True
    if len(_NAMES_SQUARE.findall(text)) > _MAX_SQUARES_IN_A_TITLE:
        return True
    if not _NUMBERS.search(text):
        return False
    numbers = re.findall("[0-9]+", text)  # a heading that counts its columns is no game
    return not any(numbers == [str(n + i) for i in range(len(numbers))] for n in (0, 1))


def _labelled_moves(text: str) -> str:
    beginning = _BEGINNING.search(text)
    # A run of squares before the first legal beginning is a game that begins with a mistake.
    if found := _RUN.search(text, 0, beginning.start() if beginning else len(text)) or beginning:
        return moves_in(text[found.start() :])
    if may_be_game(text):
        raise OthelloError(
            f"{text[:20]!r} may be a game, but cannot be read; write moves as squares, such as"
            " e4 c5, or put # before a line that is no game"
        )
    if _BEGINS_WITH_SQUARE.match(text) and not _NOTE.match(notation.scan(text)[1]):
        return moves_in(text)
    return ""


def _position(text: str, whole: bool = False) -> tuple[Board, str] | None:
    """The position that text begins with, and the text after it."""
    found = (_POSITION.fullmatch if whole else _POSITION.match)(text)
    marks = "".join(found["marks"].split()) if found else ""
    white, black = (sum(map(marks.count, color)) for color in ("ow", "x*b"))
    if not found or not white or not black or white + black < 4 or (whole and len(marks) > 65):
        return None
    return Board(found[0]), text[found.end() :].lstrip()
