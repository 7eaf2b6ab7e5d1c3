"""GGF, the format of the GGS server and of NBoard: `(;`, pairs such as `B[d3]`, and `;)`."""

import functools
import re
from collections.abc import Iterator

from othello_gym.board import Board
from othello_gym.data.readers import lines
from othello_gym.data.readers.entry import Entry, player
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError
from othello_gym.game import notation

_BEGINNING = re.compile(r"\(;\s*+[A-Z]++\[")
_GAME = re.compile(r"\(;((?:\s*+[A-Z][A-Z0-9]*+\[[^\]]*+\])*+)\s*+;\)")
_PAIR = re.compile(r"([A-Z][A-Z0-9]*+)\[([^\]]*+)\]")
_MOVE = re.compile(r"\s*+([a-z][0-9]|pa)(?:ss)?\s*+(?:/.*)?", re.DOTALL)
_LOOSE_PAIR = re.compile(r"\b[A-Z]{1,2}\[|;\)")


def is_ggf(text: str) -> bool:
    """Whether a game begins anywhere."""
    return bool(_BEGINNING.search(text))


def read(text: str, source: str) -> Iterator[Entry]:
    """The games of a text whose lines end in newlines."""
    end, number = 0, 1
    while True:
        began = text.find("(;", end)
        for offset, line in enumerate(text[end : began if began >= 0 else None].split("\n")):
            if _LOOSE_PAIR.search(line) or lines.may_be_game(notation.normalize(line)):
                raise OthelloError(f"{source}line {number + offset}, a game lacks its opening (;")
        if began < 0:
            return
        number += text.count("\n", end, began)
        place, game = f"{source}line {number}", _GAME.match(text, began)
        if not game:
            raise OthelloError(f"{place}, the game is damaged or cut off; valid: (;TAG[value]...;)")
        try:
            yield _entry(_PAIR.findall(game[1]), place)
        except OthelloError as error:
            raise type(error)(f"{place}, {error}") from None
        end, number = game.end(), number + game[0].count("\n")


def _entry(pairs: list[tuple[str, str]], place: str) -> Entry:
    tags = dict(pairs)
    names = player(tags.get("PB", "")), player(tags.get("PW", ""))
    kind, board = tags.get("TY", "").lower(), tags.get("BO", "")
    stated = re.search("[0-9]{1,3}", board[:4] or kind)
    size = int(stated[0]) if stated else None
    is_othello = tags.get("GM", "othello").strip().lower() in ("othello", "reversi")
    if not is_othello or size not in (None, *SIZES) or "a" in kind:  # "anti": the fewest discs win
        return Entry(place, "", *names, foreign=True)
    moves: list[str] = []
    for tag, value in pairs:
        if tag in ("B", "W"):
            if not (move := _MOVE.fullmatch(value.lower())):
                raise notation.unreadable("".join(moves), value.strip() or f"{tag}[]")
            moves.append(move[1])
    return Entry(place, "".join(moves), *names, start=_start(board, size))


@functools.lru_cache(maxsize=16)
def _start(board: str, size: int | None) -> Board | None:
    return Board(board) if board else Board(size=size) if size else None
