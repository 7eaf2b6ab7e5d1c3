"""Which reader a file or a text needs."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import charset_normalizer

from othello_gym.data.readers import ggf, lines, pgn, tables, wthor
from othello_gym.data.readers.entry import Entry
from othello_gym.data.sources import File
from othello_gym.errors import DataError, OthelloError

SUFFIXES = (wthor.SUFFIX, ".pgn", ".ggf", *tables.SUFFIXES, ".txt")
"""Of the files that are read in a folder."""
MAX_BYTES = 2**28

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932"]  # the last is Windows' Shift JIS
_ANY_MESS = 10.0  # moves are no prose, and by default would be refused as garbled


def read_text(text: str, source: str = "", suffix: str = "") -> Iterator[Entry]:
    """The games in text of any kind, which its content tells."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    if ggf.is_ggf(text):
        return ggf.read(text, source)
    if pgn.is_pgn(text):
        return pgn.read(text, source)
    layout = tables.find_layout(text, source)
    if layout and (layout.header or suffix in tables.SUFFIXES):
        return tables.read(text, source, layout)
    return lines.read(text, source)


def read_files(
    files: Sequence[File], near: Sequence[File], encoding: str | None
) -> Iterator[Entry]:
    """The games in files. WTHOR's names are looked for among the files `near`."""

    @functools.cache
    def names_in(folder: PurePath) -> list[str]:
        found = [f for f in near if f.suffix == wthor.NAMES_SUFFIX and f.path.parent == folder]
        fullest = max(found, key=lambda file: file.size, default=None)  # names are only ever added
        return wthor.read_names(fullest.read(MAX_BYTES), str(fullest.path)) if fullest else []

    for file in files:
        content = file.read(MAX_BYTES)
        if file.suffix == wthor.SUFFIX:
            yield from wthor.read(content, str(file.path), names_in(file.path.parent))
            continue
        text, guess = _decode(content, file.path, encoding)
        try:
            yield from read_text(text, f"{file.path}, ", file.suffix)
        except OthelloError as error:
            if not guess or guess.startswith("utf") or str(error).isascii():
                raise
            raise type(error)(f"{error} (read as {guess}; if wrong, give --encoding)") from None


def _decode(content: bytes, path: PurePath, encoding: str | None) -> tuple[str, str | None]:
    """The text, and its encoding if that is a guess."""
    if encoding is not None:
        try:
            return content.decode(encoding), None
        except (LookupError, TypeError):
            raise OthelloError(f"unknown encoding {encoding!r}; valid: such as cp1252") from None
        except UnicodeError:
            raise DataError(f"{path} is not {encoding} text; give another --encoding") from None
    readings = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=_ANY_MESS)
    # They come best first, but bytes are not valid UTF-8 by chance, however odd the names look,
    # and do not spell the Japanese for a pass by chance either.
    best = min(readings, key=lambda r: (r.encoding != "utf_8", "パス" not in str(r)), default=None)
    if best is None or "\0" in str(best):
        raise DataError(
            f"{path} is damaged, or is not text in UTF-8, UTF-16 with a byte order mark, cp1252 or"
            " Shift JIS; for other text give --encoding"
        )
    return str(best), best.encoding
