"""CSV, TSV and Markdown tables: one game per row, with its moves in one column."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from othello_gym.data.readers import lines
from othello_gym.data.readers.entry import Entry, player
from othello_gym.errors import DataError
from othello_gym.game import notation

SUFFIXES = (".csv", ".tsv")

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 100_000
_MIN_MOVES = 3  # for a cell to count as a game when the column of moves is looked for
_HEADINGS = {
    "black": re.compile("(player)?(black|noir|黒|黒番)(player)?(name)?|pb"),
    "white": re.compile("(player)?(white|blanc|白|白番)(player)?(name)?|pw"),
    "moves": re.compile("(game)?(moves|movelist|transcript)|kifu|棋譜"),
}
_NUMBER = re.compile(r"\W*+[0-9][\W0-9]*+|NA|NaN|nan|NULL")


class Layout(NamedTuple):
    """How to read a table."""

    delimiter: str
    header: list[str]
    """The headings, normalized. Empty if the table has none that we know."""
    moves: int
    """The column of the moves."""
    players: dict[str, int]
    """The columns of the names, under "black" and "white"."""


def find_layout(text: str, source: str) -> Layout | None:
    """Work out the layout from the first rows. Returns None if the text is not a table of games."""
    found = (_layout(text[:_SAMPLE_CHARACTERS], delimiter, source) for delimiter in _DELIMITERS)
    return max(filter(None, found), key=lambda layout: len(layout.header), default=None)


def read(text: str, source: str, layout: Layout) -> Iterator[Entry]:
    """Read all rows."""
    rows, number = _rows(text, layout.delimiter), 1
    try:
        for row in rows:
            location, number = f"{source}line {number}", rows.line_num + 1
            if entry := _read_row(row, location, layout):
                yield entry
    except csv.Error as error:
        raise DataError(f"{source}line {number}, {error}; is a quote left open?") from None


def _read_row(row: list[str], location: str, layout: Layout) -> Entry | None:
    for index, cell in enumerate(row):
        if "\n" in cell and index != layout.moves and lines.THREE_MOVES.search(cell.lower()):
            raise DataError(f"{location}, a quote is left open, and swallows the games below it")
    entry = lines.read_line(row[layout.moves], location) if layout.moves < len(row) else None
    if entry and not entry.ignored:
        _check_width(row, location, layout)
        names: dict[str, Any] = {color: player(row[i]) for color, i in layout.players.items()}
        return entry._replace(**names)
    headings = _headings(row)
    if not any(headings) or headings == layout.header:
        return None
    if not entry and not layout.header:
        return lines.read_line(layout.delimiter.join(row), location)
    if any(map(_count_moves, row)):
        raise DataError(
            f"{location}, the moves are not in column {layout.moves + 1}, as they are in other"
            f" rows; a cell that contains {layout.delimiter!r} needs quotes"
        )
    if layout.players and (_count_roles(headings) > 1 or sorted(headings) == sorted(layout.header)):
        raise DataError(f"{location}, this header differs from another; use one file per table")
    return Entry(location, ignored=True)


def _check_width(row: list[str], location: str, layout: Layout) -> None:
    """Refuse a row whose cells may not be under their headings, unless no name is read."""
    width, last_name = len(layout.header), max(layout.players.values(), default=-1)
    # Moves that are under their heading show that the cells before them are in place.
    is_aligned = last_name < layout.moves and layout.moves in _columns(layout.header, "moves")
    if layout.players and not is_aligned and len(row) != width:
        raise DataError(
            f"{location} has {len(row)} cells, and the header has {width}; give every column a"
            f" heading, and put quotes around a cell that contains {layout.delimiter!r}"
        )


def _layout(sample: str, delimiter: str, source: str) -> Layout | None:
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):  # `read` will report it, with its line
        rows.extend(itertools.islice(_rows(sample, delimiter), _SAMPLE_ROWS))
    rows = [row for row in rows if len(row) > 1]
    counts = [list(map(_count_moves, row)) for row in rows]
    games = [row for row, count in zip(rows, counts, strict=True) if any(count)]
    if not games:
        return None
    totals = [sum(column) for column in itertools.zip_longest(*counts, fillvalue=0)]
    header = _header(rows[: rows.index(games[0])], totals.index(max(totals)))
    # A column headed "moves" may hold the number of moves, so the content decides as well.
    candidates = [i for i in _columns(header, "moves") if i < len(totals) and totals[i]]
    candidates = candidates or [i for i, total in enumerate(totals) if 2 * total > max(totals)]
    if any(sum(count[i] > 0 for i in candidates if i < len(count)) > 1 for count in counts):
        if not header and max(map(max, counts)) < 2 * _MIN_MOVES:
            return None  # one game, written in groups of moves
        raise DataError(f"{source}several columns hold games; give one the heading 'moves'")
    players = {}
    for color in ("black", "white"):
        columns = [i for i in _columns(header, color) if _holds_names(header, games, i)]
        columns = [i for i in columns if "name" in header[i]] or columns
        if len(columns) > 1:
            raise DataError(f"{source}several columns may name {color}; head one '{color}_name'")
        if columns:
            players[color] = columns[0]
    return Layout(delimiter, header, max(candidates, key=totals.__getitem__), players)


def _header(rows: list[list[str]], moves: int) -> list[str]:
    """Of the rows above the first game, the one with the most headings that we know."""
    header = max(map(_headings, rows), key=_count_roles, default=[])
    # A row such as "Al,black," is a game without moves, which Black won.
    needed = 2 if header[moves : moves + 1] == [""] else 1
    return header if _count_roles(header) >= needed else []


def _count_roles(headings: list[str]) -> int:
    return sum(bool(_columns(headings, role)) for role in _HEADINGS)


def _holds_names(header: list[str], games: list[list[str]], column: int) -> bool:
    """A column headed just "black" or "white" may hold disc counts instead."""
    cells = [row[column] for row in games if column < len(row)]
    has_numbers = 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= sum(map(bool, cells))
    return bool(re.search("name|player", header[column])) or not has_numbers


def _rows(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)


def _headings(row: list[str]) -> list[str]:
    """The cells in lower case and without punctuation."""
    return [re.sub(r"[\W_]", "", notation.normalize(cell)) for cell in row]


def _columns(header: list[str], role: str) -> list[int]:
    return [index for index, name in enumerate(header) if _HEADINGS[role].fullmatch(name)]


def _count_moves(cell: str) -> int:
    """The number of moves that a cell begins with, or 0 if they are too few for a game."""
    moves, _ = notation.scan(notation.normalize(cell))
    count = sum(map(str.isdigit, moves))
    return count if count >= _MIN_MOVES else 0
