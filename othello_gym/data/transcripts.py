"""Files of transcripts: one game a line."""

import codecs
import re
from pathlib import Path

from othello_gym import notation, storage
from othello_gym.data.games import Games
from othello_gym.errors import DataError, IllegalMoveError, OthelloError
from othello_gym.storage import PathLike

_MOST_BYTES = 2**28
_LIKE_MOVES = re.compile(r"^\W*(\d+\W*)?[a-h][1-8](\W|$|[a-h][1-8])|([a-h][1-8][\W\d]*){3}")


def read_lines(path: Path, size: int) -> dict[int, list[int]]:
    """The actions of each game, finished or not, by line number. Titles above them are skipped."""
    games: dict[int, list[int]] = {}
    with storage.reading(path):
        if path.stat().st_size > _MOST_BYTES:
            raise DataError(f"{path} is larger than the limit of {_MOST_BYTES:,} bytes")
        lines = re.split(r"\r\n|\r|\n", _decode(path.read_bytes()))
    for number, line in enumerate(lines, 1):
        if not games and not _LIKE_MOVES.search(notation.normalize(line)):
            continue
        try:
            if actions := notation.parse_moves(line, size):
                games[number] = actions
        except OthelloError as error:
            raise type(error)(f"{path}, line {number}, {error}") from None
    if not games:
        raise DataError(
            f"{path} holds no game; valid: transcripts such as 'e4 c5 b4 ...', one a line,"
            " history files (.pth, also in a folder or a zip), or a data set's folder"
        )
    return games


def read_transcripts(path: Path, size: int) -> Games:
    """A file of finished games."""
    lines = read_lines(path, size)
    try:
        return Games(list(lines.values()), size=size)
    except IllegalMoveError:
        number = next(
            n for n, moves in lines.items() if not notation.replay(moves, size)[-1].outcome
        )
        raise DataError(
            f"{path}, line {number}: the game stops after move {len(lines[number])}, before its"
            " end; a data set holds finished games"
        ) from None


def write_transcripts(games: Games, path: PathLike) -> None:
    """Write one game a line."""
    storage.write_bytes(Path(path), "".join(f"{game.transcript}\n" for game in games).encode())


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    for encoding in ("utf-8-sig", "cp932"):  # the second is Windows' Japanese
        try:
            return content.decode(encoding)
        except UnicodeDecodeError:
            continue
    return content.decode("latin-1")
