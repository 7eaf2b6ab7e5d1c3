"""PGN: each game is tags such as `[Black "Name"]`, and then its moves over many lines."""

import re
from collections.abc import Iterator

from othello_gym.board import Board
from othello_gym.data.readers import lines
from othello_gym.data.readers.entry import Entry, player
from othello_gym.errors import OthelloError
from othello_gym.game import notation

_TAG = r'\[[ \t]*+(\w++)[ \t]++["“](.{0,1000}?)["”][ \t]*+\]'
_FIRST_TAG = re.compile(rf"^[ \t]*+{_TAG}", re.MULTILINE)
_TAG_OR_COMMENT = re.compile(rf"{_TAG}|\{{[^{{}}]*+\}}")
_ASIDES = re.compile(r"\{[^{}]*+\}|(?:;|//|#|^%).*|\$[0-9]+", re.MULTILINE)
_SIDE_LINE = re.compile(r"\([^()]*+\)")
_DEEPEST_SIDE_LINE = 20
_HAS_SQUARE = re.compile(r"(?<![a-z])[a-h][1-8]|^\W*+[0-9]*+\W*+(?:pass|pa)\b")


def is_pgn(text: str) -> bool:
    """Whether a line begins with a tag."""
    return bool(_FIRST_TAG.search(text))


def read(text: str, source: str) -> Iterator[Entry]:
    """The games of a text whose lines end in newlines."""
    first = _FIRST_TAG.search(text)
    assert first
    yield from lines.read(text[: first.start()], source)
    tags: dict[str, str] = {}
    began = end = first.start()
    number = text.count("\n", 0, began) + 1
    for tag in _TAG_OR_COMMENT.finditer(text, began):
        if not tag[1]:
            continue
        between = text[end : tag.start()]
        if tag[1].lower() in tags or _ASIDES.sub("", between).strip():
            yield _entry(tags, between, f"{source}the game at line {number}")
            tags, number, began = {}, number + text.count("\n", began, tag.start()), tag.start()
        tags[tag[1].lower()], end = re.sub(r"\\(.)", r"\1", tag[2]), tag.end()
    yield _entry(tags, text[end:], f"{source}the game at line {number}")


def _entry(tags: dict[str, str], text: str, place: str) -> Entry:
    names = player(tags.get("black", "")), player(tags.get("white", ""))
    try:
        start = Board(tags["fen"]) if tags.get("fen") else None
    except OthelloError:
        return Entry(place, "", *names, foreign=True)
    text = _ASIDES.sub(" ", notation.normalize(text))
    for _ in range(_DEEPEST_SIDE_LINE if "(" in text else 0):
        text = _SIDE_LINE.sub(" ", text)
    # A title above the next game's tags names no square.
    kept = (x for x in text.split("\n") if _HAS_SQUARE.search(x) or lines.may_be_game(x))
    try:
        return Entry(place, lines.moves_in(" ".join(kept)), *names, start=start)
    except OthelloError as error:
        raise type(error)(f"{place}, {error}") from None
