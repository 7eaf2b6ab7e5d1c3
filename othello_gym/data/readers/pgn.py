"""PGN: each game has tags such as `[Black "Name"]`, followed by its moves over many lines."""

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
_ANNOTATION = re.compile(r"\{[^{}]*+\}|(?:;|//|#|^%).*|\$[0-9]+", re.MULTILINE)
_VARIATION = re.compile(r"\([^()]*+\)")
_MAX_VARIATION_DEPTH = 20
_RESULT = re.compile(r"(?:\b[0-9/\u2044]{1,3}+ ?[-:] ?[0-9/\u2044]{1,3}+|\*|\b[bw]\+\w*+)\s*+$")
_MOVE_LINE = re.compile(r"^\s*+[0-9]++\.|(?<![a-z])[a-h][1-8]|^\W*+(?:pass|pa)\b")
_MOVE_NUMBERS = re.compile(r"\b[0-9]++\.|\W")
_PLAIN = re.compile(r"(?:\s*+(?:[0-9]++\.\s*+)?[a-h][1-8])++\s*+")


def is_pgn(text: str) -> bool:
    """Whether any line begins with a tag."""
    return bool(_FIRST_TAG.search(text))


def read(text: str, source: str) -> Iterator[Entry]:
    """Read all games."""
    first = _FIRST_TAG.search(text)
    assert first
    yield from lines.read(text[: first.start()], source)
    tags: dict[str, str] = {}
    begin = end = first.start()
    number = text.count("\n", 0, begin) + 1
    for tag in _TAG_OR_COMMENT.finditer(text, begin):
        if not tag[1]:
            continue
        name, value = tag[1].lower(), re.sub(r"\\(.)", r"\1", tag[2])
        between = text[end : tag.start()]
        # A tag may be repeated: Edax writes two dates. After a blank line, or if it names another
        # player, it shows that the previous game had no moves.
        other_player = name in ("black", "white") and tags.get(name, value) != value
        no_moves = other_player or (name in tags and "\n\n" in between)
        if no_moves or _ANNOTATION.sub("", between).strip():
            yield from _read_game(tags, between, f"{source}the game at line {number}")
            tags, number, begin = {}, number + text.count("\n", begin, tag.start()), tag.start()
        tags[name], end = value, tag.end()
    yield from _read_game(tags, text[end:], f"{source}the game at line {number}")


def _read_game(tags: dict[str, str], text: str, location: str) -> Iterator[Entry]:
    try:
        start = Board(tags["fen"]) if tags.get("fen") else None
    except OthelloError:
        yield Entry(location, unsupported=True)
        return
    names = player(tags.get("black", "")), player(tags.get("white", ""))
    text = _ANNOTATION.sub(" ", notation.normalize(text))
    if _PLAIN.fullmatch(text):  # the usual case, which is quicker to read in one piece
        yield Entry(location, notation.scan(text)[0], *names, start=start)
        return
    for _ in range(_MAX_VARIATION_DEPTH if "(" in text else 0):
        text = _VARIATION.sub(" ", text)
    moves, error, may_end = "", None, False
    for full_line in text.split("\n"):
        line = _RESULT.sub("", full_line)
        is_blank = not re.search(r"\w", line)
        # After a blank line or the result, there may be other text, such as the next game's title.
        may_end = bool(moves) and (may_end or is_blank)
        if is_blank or (may_end and not _MOVE_LINE.search(line)):
            if other := lines.read_line(line, f"{location}, after its moves"):
                yield other
            continue
        found, rest = notation.scan(line)
        if rest or (not found and (rest := _MOVE_NUMBERS.sub(" ", line).strip())):
            error = notation.unreadable(moves + found, rest)
            break
        may_end = line != full_line
        moves += found
    yield Entry(location, moves, *names, start=start, error=error)
