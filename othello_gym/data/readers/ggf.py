"""GGF, the format of the GGS server and of NBoard: `(;`, pairs such as `B[d3]`, and `;)`."""

import functools
import re
from collections.abc import Iterator

from othello_gym.board import Board
from othello_gym.data.readers import lines
from othello_gym.data.readers.entry import Entry, player
from othello_gym.engine.rules import SIZES
from othello_gym.errors import DataError, OthelloError
from othello_gym.game import notation

_BEGINNING = re.compile(r"\(;\s*+[A-Z]++\[")
_GAME = re.compile(r"\(;((?:\s*+[A-Z][A-Z0-9]*+\[[^\]]*+\])*+)\s*+;\)")
_PAIR = re.compile(r"([A-Z][A-Z0-9]*+)\[([^\]]*+)\]")
_MOVE = re.compile(r"\s*+([a-z][0-9]|pa)(?:ss)?\s*+(?:/.*)?", re.DOTALL)
_STRAY_PAIR = re.compile(r"\b[A-Z]{1,2}\[|;\)")


def is_ggf(text: str) -> bool:
    """Whether a game begins anywhere in the text."""
    return bool(_BEGINNING.search(text))


def read(text: str, source: str) -> Iterator[Entry]:
    """Read all games. A number may come before each."""
    end, first_line = 0, 1
    while True:
        begin = text.find("(;", end)
        between = text[end : begin if begin >= 0 else None].split("\n")
        for number, line in enumerate(between, first_line):
            location = f"{source}line {number}"
            if _STRAY_PAIR.search(line):
                raise DataError(f"{location}, a game lacks its opening (;")
            if not line.strip().isdigit() and (other := lines.read_line(line, location)):
                yield other
        if begin < 0:
            return
        if not (game := _GAME.match(text, begin)):
            raise DataError(f"{location}, the game is damaged or cut off; valid: (;TAG[value]...;)")
        yield _read_game(_PAIR.findall(game[1]), location)
        end, first_line = game.end(), number + game[0].count("\n")


def _read_game(pairs: list[tuple[str, str]], location: str) -> Entry:
    tags = dict(pairs)
    kind, board = tags.get("TY", "").lower(), tags.get("BO", "")
    stated = re.search("[0-9]{1,3}", board[:4] or kind)
    size = int(stated[0]) if stated else None
    is_othello = tags.get("GM", "othello").strip().lower() in ("othello", "reversi")
    if not is_othello or size not in (None, *SIZES) or "a" in kind:  # "anti": the fewest discs win
        return Entry(location, unsupported=True)
    moves = ""
    for tag, value in pairs:
        if tag in ("B", "W"):
            if not (move := _MOVE.fullmatch(value.lower())):
                return Entry(location, error=notation.unreadable(moves, value.strip() or "[]"))
            moves += move[1]
    names = player(tags.get("PB", "")), player(tags.get("PW", ""))
    try:
        return Entry(location, moves, *names, start=_start(board, size))
    except OthelloError as error:
        return Entry(location, error=error)


@functools.lru_cache(maxsize=16)
def _start(board: str, size: int | None) -> Board | None:
    return Board(board) if board else Board(size=size) if size else None
