"""Transcripts and positions, one per line, among titles, labels and comments."""

import io
import re
from collections.abc import Iterator

from othello_gym.board import Board
from othello_gym.data.readers.entry import Entry
from othello_gym.data.referee import ILLEGAL, referee
from othello_gym.display import diagrams
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError
from othello_gym.game import notation

# These patterns match normalized text. Possessive quantifiers keep them fast on long lines.
_SQUARE = "[a-h][1-8]"
_GAP = r"(?:\{[^{}]*+\}|[\W\d])*+"
_FIRST_MOVE = "(?:c2|b3|e4|d5|d3|c4|f5|e6|b1|a2)"  # on any board size
_SECOND_MOVE = "(?:b2|d2|b4|c5|e3|e5|c3|d6|f4|f6)"  # on 6x6 and 8x8; none is a first move

THREE_MOVES = re.compile(f"{_SQUARE}{_GAP}{_SQUARE}{_GAP}{_SQUARE}")
_SQUARES = re.compile(rf"\b(?:{_SQUARE})++\b")

_PLAIN = re.compile(f"(?:{_SQUARE} ?+)++")
_COMMENT = re.compile(r"#(?![0-9])|//")  # "#12" is a game's number
_NO_COMMENT = re.compile("#(?=[0-9])|://")  # in a label, these must not hide the rest of the line
_OPENING = re.compile(
    rf"""
      (?<![a-z0-9]) 1? {_FIRST_MOVE} (?!:\s) {_GAP} [a-z][0-9]
    | (?<=[:\t]) \s? {_FIRST_MOVE} \W*+ $
    """,
    re.VERBOSE,
)
_MISTYPED_OPENING = re.compile(
    rf"""
    (?<![a-z0-9]) (?:[a-z][a-z0-9]?|[0-9][a-z]) [\s,?!]*+ (?:[0-9]++[.)]\s*+)?  # meant as a move
    {_SECOND_MOVE} (?!:\s) {_GAP} [a-z][0-9]
    """,
    re.VERBOSE,
)
_BEGINS_WITH_SQUARE = re.compile(f"{_GAP}{_SQUARE}")
_NOTE = re.compile(r"[^\W\d]{3}|[^\x00-\x7f](?![0-9])|[bw]?\s?\+|[bw]\s?[0-9]{2}|[*=<}]")
_POSITION = re.compile(
    r"\s*+ (?:[468]\s)? (?P<marks> (?:[-.*xobw]\s*+){16,200} )"
    r" (?:(?:black|white)(?:\ to\ (?:play|move))?)? (?:(?<=\s)|(?![a-z0-9]))",
    re.VERBOSE,
)
_SIDE_TO_MOVE = re.compile(r"\S\S\s++(?:[*xobw]|black.*|white.*)\s*+$")
_MAX_DIGITS_IN_A_TITLE = 30  # any notation has a digit per move


def read(text: str, source: str) -> Iterator[Entry]:
    """Read each line as a game, a position or other text."""
    if len(text) < 1000 and (found := _POSITION.fullmatch(notation.normalize(text.strip()))):
        marks = "".join(found["marks"].split())
        if len(marks) <= 65 and marks.strip("-."):  # one position, whose rows may be lines
            yield _parse(f"{source}line 1", "", position=found[0])
            return
    for number, line in enumerate(io.StringIO(text), 1):
        if entry := read_line(line, f"{source}line {number}"):
            yield entry


def read_pasted(text: str) -> Iterator[Entry]:
    """Read text as one game over any number of lines, unless it has positions or several games.

    It has several games only if each line is a legal game by itself, and all together are not.
    """
    entries = [entry for entry in read(text, "") if not entry.ignored]
    rows = [row.strip() for row in notation.normalize(text).split("\n")]
    rows = [_NO_COMMENT.sub(" ", row) for row in rows if not _COMMENT.match(row)]
    starts = [(i, offset) for i, offset in enumerate(map(_first_move, rows)) if offset is not None]
    if not starts or any(map(_position, rows)):
        return iter(entries)
    joined, (index, offset) = "\n".join(rows), starts[0]
    offset += sum(len(row) + 1 for row in rows[:index])
    whole = _parse("", joined[_with_mistyped(joined, offset) :])
    together = Entry("", "".join(entry.moves for entry in entries))
    is_list = all(map(_is_legal, entries)) and not _is_legal(together)
    return iter(entries if is_list else [whole])


def read_line(line: str, location: str) -> Entry | None:
    """Read one line. Returns None for a blank line, a separator or a comment without moves."""
    text = notation.normalize(line).strip()
    if _PLAIN.fullmatch(text):
        return Entry(location, text.replace(" ", ""))
    if _COMMENT.match(text):
        return Entry(location, ignored=True) if THREE_MOVES.search(text) else None
    if position := _position(text):
        return _parse(location, diagrams.without_scores(text[len(position) :]), position)
    if (offset := _first_move(text)) is not None:
        return _parse(location, text[offset:])
    if sum(map(str.isdigit, text)) > _MAX_DIGITS_IN_A_TITLE:
        error = OthelloError(
            f"{text[:20]!r} may be a game, but cannot be read; write moves as squares, such as"
            " e4 c5, or put # before a line that is not a game"
        )
        return Entry(location, error=error)
    return Entry(location, ignored=True) if any(map(str.isalnum, text)) else None


def _parse(location: str, text: str, position: str | None = None) -> Entry:
    """Parse text that begins with moves. A note may follow them if it names no square."""
    try:
        start = Board(position) if position else None
    except OthelloError as error:
        return Entry(location, error=error)
    moves, rest = notation.scan(text)
    if rest and (not _NOTE.match(rest) or _SQUARES.search(rest) or THREE_MOVES.search(rest)):
        return Entry(location, moves, error=notation.unreadable(moves, rest))
    return Entry(location, moves, start=start)


def _first_move(text: str) -> int | None:
    """Where the moves begin, after any label; None if the line has no game."""
    opening = _OPENING.search(text)
    # Moves before the first legal opening belong to a game that begins with a mistake.
    if found := THREE_MOVES.search(text, 0, opening.start() if opening else len(text)) or opening:
        return _with_mistyped(text, found.start())
    is_game = _BEGINS_WITH_SQUARE.match(text) and not _NOTE.match(notation.scan(text)[1])
    return 0 if is_game else None


def _with_mistyped(text: str, offset: int) -> int:
    """Where the moves begin that were found at `offset`: earlier, if the first is mistyped."""
    mistyped = _MISTYPED_OPENING.search(text)
    return min(mistyped.start(), offset) if mistyped else offset


def _is_legal(entry: Entry) -> bool:
    return not entry.error and any(referee([entry.moves], size)[1][0] != ILLEGAL for size in SIZES)


def _position(text: str) -> str | None:
    """The position that text begins with. A separator has no second colour or side to move."""
    found = _POSITION.match(text)
    if not found:
        return None
    white, black = (sum(map(found["marks"].count, color)) for color in ("ow", "x*b"))
    is_position = white + black >= 4 and ((white and black) or _SIDE_TO_MOVE.search(found[0]))
    return found[0] if is_position else None
