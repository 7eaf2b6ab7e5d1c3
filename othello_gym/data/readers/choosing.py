"""Detects the format of a file or text, and calls its reader."""

import functools
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

import charset_normalizer

from othello_gym.data.readers import ggf, lines, pgn, tables, wthor
from othello_gym.data.readers.entry import Entry
from othello_gym.data.sources import File
from othello_gym.errors import DataError, OthelloError

SUFFIXES = (wthor.SUFFIX, ".pgn", ".ggf", *tables.SUFFIXES, ".txt")
"""The files that are read from a folder."""
SUPPORTED = "transcripts such as 'e4 c5 b4 ...' (one per line), WTHOR (.wtb), PGN, GGF, CSV or TSV"
MAX_BYTES = 2**28

_UNSUPPORTED = {
    "SGF": re.compile(r"\s*+\(\s*+;[^;]*?\b(?:FF|GM|SZ)\[[0-9]"),
    "JSON": re.compile(r'\s*+(?:[\[{]\s*+)++"|\s*+\[\s*+\['),
}
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp932"]  # the last is Windows' Shift JIS


def read_text(
    text: str, source: str = "", suffix: str = "", pasted: bool = False
) -> Iterator[Entry]:
    """Read text in any supported format. In `pasted` text, one game may span several lines."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    for name, beginning in _UNSUPPORTED.items():
        if beginning.match(text):
            raise DataError(f"{source}{name} is not supported; valid: {SUPPORTED}")
    if ggf.is_ggf(text):
        return ggf.read(text, source)
    if pgn.is_pgn(text):
        return pgn.read(text, source)
    layout = tables.find_layout(text, source)
    if layout and (layout.header or suffix in tables.SUFFIXES):
        return tables.read(text, source, layout)
    return lines.read_pasted(text) if pasted else lines.read(text, source)


def read_files(
    files: Sequence[File], neighbors: Sequence[File], encoding: str | None
) -> Iterator[Entry]:
    """Read files of any supported format. WTHOR's player names are taken from `neighbors`."""

    @functools.cache
    def names_in(folder: PurePath) -> list[str]:
        found = [f for f in neighbors if f.suffix == wthor.NAMES_SUFFIX and f.path.parent == folder]
        newest = max(found, key=lambda file: file.size, default=None)  # names are only ever added
        return wthor.read_names(newest.read(MAX_BYTES), str(newest.path)) if newest else []

    for file in files:
        if file.suffix == wthor.SUFFIX:
            entries = wthor.read(file.read(MAX_BYTES), str(file.path), names_in(file.path.parent))
        else:
            entries = read_text(_decode(file, encoding), f"{file.path}, ", file.suffix)
        yield next(entries, Entry(str(file.path), ignored=True))  # an empty file is counted too
        yield from entries


def _decode(file: File, encoding: str | None) -> str:
    content = file.read(MAX_BYTES)
    if encoding is not None:
        try:
            return content.decode(encoding)
        except (LookupError, TypeError):
            raise OthelloError(f"unknown encoding {encoding!r}; valid: such as cp1252") from None
        except UnicodeError:
            raise DataError(f"{file.path} is not {encoding}; give another --encoding") from None
    # The library expects prose. By default it rejects moves as garbled, and its `best()` takes
    # UTF-8 with a Japanese name among the moves for cp1252.
    matches = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=10)
    best = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if best is None or "\0" in str(best):
        raise DataError(
            f"{file.path} is not text in UTF-8, UTF-16 with a byte order mark, cp1252 or Shift JIS;"
            " save a spreadsheet as CSV, and for other text give --encoding"
        )
    return str(best)
