"""CSV and TSV: a game in each row, with its moves in one column."""

import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from othello_gym.data.readers import lines
from othello_gym.data.readers.entry import Entry, player
from othello_gym.errors import OthelloError
from othello_gym.game import notation

SUFFIXES = (".csv", ".tsv")

_DELIMITERS = ",;\t|"
_SAMPLE_ROWS, _SAMPLE_CHARACTERS = 200, 100_000
_FEWEST_MOVES = 3  # in a cell that shows the column of moves
_HEADINGS = {
    "black": re.compile("(player)?(black|noir|黒|黒番)(player)?(name)?|pb"),
    "white": re.compile("(player)?(white|blanc|白|白番)(player)?(name)?|pw"),
    "moves": re.compile("(game)?(moves|movelist|transcript)|kifu|棋譜"),
}


class Layout(NamedTuple):
    """Where a table keeps what."""

    delimiter: str
    width: int
    moves: int
    header: list[str] | None
    """The row that names the columns, if we know one of its names."""


def find_layout(text: str, source: str) -> Layout | None:
    """The layout of the first rows, or None if no cell among others holds a game."""
    found = (_layout(text[:_SAMPLE_CHARACTERS], delimiter, source) for delimiter in _DELIMITERS)
    return max(filter(None, found), key=lambda x: (bool(x.header), x.width), default=None)


def read(text: str, source: str, layout: Layout) -> Iterator[Entry]:
    """The games of all rows. Rows above the header and nearly empty ones are titles."""
    rows, number = _rows(text, layout.delimiter), 1
    named, below_header = _named_columns(layout.header or []), False
    try:
        for row in rows:
            place, number = f"{source}line {number}", rows.line_num + 1
            if row == layout.header:
                below_header = True
            elif entry := _read_row(row, place, layout, below_header):
                names = {c: player(row[i]) for c, i in named.items() if i < len(row)}
                names.pop("moves", None)
                yield entry._replace(**names)  # type: ignore[arg-type]
    except csv.Error as error:
        raise OthelloError(f"{source}line {number}, {error}; is a quote left open?") from None


def _read_row(row: list[str], place: str, layout: Layout, below_header: bool) -> Entry | None:
    if not row or lines.is_comment(row[0]):
        return None
    for index, cell in enumerate(row):
        if index != layout.moves and "\n" in cell and lines.may_be_game(notation.normalize(cell)):
            raise OthelloError(f"{place}, a quote is left open, and takes in the games below it")
    if layout.moves < len(row) and (entry := lines.read_line(row[layout.moves], place)):
        return entry
    if any(_count_moves(cell) for cell in row) and below_header:
        raise OthelloError(
            f"{place}, the moves are not in column {layout.moves + 1}, as they are in other rows;"
            f" a cell that holds {layout.delimiter!r} needs quotes"
        )
    if entry := lines.read_line(layout.delimiter.join(row), place):
        return entry
    is_full = sum(bool(cell.strip()) for cell in row) >= max(2, layout.width / 2)
    return Entry(place, "") if below_header and is_full else None


def _layout(sample: str, delimiter: str, source: str) -> Layout | None:
    rows: list[list[str]] = []
    with contextlib.suppress(csv.Error):  # reading them again will name the line
        rows.extend(itertools.islice(_rows(sample, delimiter), _SAMPLE_ROWS))
    counts = [[_count_moves(cell) for cell in row] if len(row) > 1 else [] for row in rows]
    first = next((index for index, row in enumerate(counts) if any(row)), None)
    if first is None:
        return None
    headers = (row for row in reversed(rows[:first]) if len(row) > 1 and _named_columns(row))
    header = next(headers, None)
    totals = [sum(column) for column in itertools.zip_longest(*counts, fillvalue=0)]
    moves = _named_columns(header or []).get("moves", len(totals))
    if moves >= len(totals) or not totals[moves]:  # "moves" may head the number of moves
        moves = totals.index(max(totals))
        pair = next((row for row in counts if sum(2 * n > max(row) for n in row) > 1), None)
        if pair and sorted(totals)[-2] > totals[moves] / 2:
            if not header and max(pair) < 2 * _FEWEST_MOVES:
                return None  # one game, written in groups of moves
            raise OthelloError(f"{source}several columns hold games; head the one to read 'moves'")
    return Layout(delimiter, len(header or rows[first]), moves, header)


def _rows(text: str, delimiter: str) -> Any:
    return csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)


def _named_columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", notation.normalize(cell)) for cell in header]
    return {
        role: index
        for index, name in reversed(list(enumerate(names)))
        for role, heading in _HEADINGS.items()
        if heading.fullmatch(name)
    }


def _count_moves(cell: str) -> int:
    moves, _ = notation.scan(notation.normalize(cell))
    return len(moves) // 2 if len(moves) >= 2 * _FEWEST_MOVES else 0
