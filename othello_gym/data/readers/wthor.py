"""WTHOR, the binary archive of tournament games: `.wtb` files, and a `.JOU` file of names."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np

from othello_gym.board import COLUMNS, Board
from othello_gym.data.games import UNKNOWN
from othello_gym.data.readers.entry import Entry, player
from othello_gym.errors import DataError

SUFFIX, NAMES_SUFFIX, TOURNAMENTS_SUFFIX = ".wtb", ".jou", ".trn"

_HEADER = struct.Struct("<4x I H 2x B B 2x")  # games, names, the board's size, the kind
_PUZZLES = 1
_NAME_BYTES = 20
_MAX_MOVES = 60
_PADDING = (0, 92)  # after a game's last move; Edax writes 92
_GAME = np.dtype(
    [("tournament", "<u2"), ("players", "<u2", 2), ("discs", "u1", 2), ("moves", "u1", _MAX_MOVES)]
)
_SQUARES = np.zeros(256, "S2")  # by 10 * row + column, both from 1
for _row, _column in np.ndindex(8, 8):
    _SQUARES[10 * _row + _column + 11] = f"{COLUMNS[_column]}{_row + 1}"


def read(content: bytes, name: str, names: Sequence[str]) -> Iterator[Entry]:
    """Read the games of the file `name`, which refer to their players by index into `names`."""
    count, _, size, kind = _header(content, name)
    if kind == _PUZZLES or size == 10:
        raise DataError(f"{name} holds {'10x10 games' if size == 10 else 'puzzles'}, not 8x8 games")
    if size not in (0, 8) or len(content) != _HEADER.size + count * _GAME.itemsize:
        raise DataError(
            f"{name} is damaged or cut off, or is not WTHOR: its header announces {count:,} games,"
            f" and it has room for {(len(content) - _HEADER.size) // _GAME.itemsize:,}"
        )
    games = np.frombuffer(content, _GAME, count, _HEADER.size)
    is_move = ~np.isin(games["moves"], _PADDING)
    squares = _SQUARES[games["moves"]]
    damaged = (squares == b"") & (np.arange(_MAX_MOVES) < is_move.sum(axis=1)[:, None])
    errors = {
        game: DataError(f"move {damaged[game].argmax() + 1} is damaged: it is not a square")
        for game in np.flatnonzero(damaged.any(axis=1)).tolist()
    }
    labels = np.array([*names, UNKNOWN], object)[np.minimum(games["players"], len(names))].tolist()
    transcripts, start = squares.view(f"S{2 * _MAX_MOVES}").ravel().tolist(), Board(size=8)
    for game, (moves, (black, white)) in enumerate(zip(transcripts, labels, strict=True)):
        location = f"{name}, game {game + 1}"
        yield Entry(location, moves.decode(), black, white, start, errors.get(game))


def read_names(content: bytes, name: str) -> list[str]:
    """Read the players' names from a `.JOU` file."""
    _, count, _, _ = _header(content, name)
    if len(content) != _HEADER.size + count * _NAME_BYTES:
        raise DataError(f"{name} is damaged or cut off; without it the games load without names")
    names = np.frombuffer(content, f"S{_NAME_BYTES}", count, _HEADER.size).tolist()
    return [player(name.partition(b"\0")[0].decode("latin-1")) for name in names]


def _header(content: bytes, name: str) -> tuple[int, ...]:
    if len(content) < _HEADER.size:
        raise DataError(f"{name} is cut off: it is shorter than a WTHOR file's header")
    return _HEADER.unpack_from(content)
