"""A position, for people."""

import numbers
import re
import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from othello_gym.engine import arrays, rules, symmetry
from othello_gym.engine.rules import BLACK, SIZES, WHITE
from othello_gym.errors import IllegalMoveError, OthelloError, one_of, whole

COLOR_NAMES = ("Black", "White")
COLUMNS = "abcdefgh"
_CELLS = {"X": 1, "O": -1, "-": 0, ".": 0}


class Outcome(NamedTuple):
    """How a game ended."""

    winner: int | None
    """`BLACK`, `WHITE`, or None for a draw."""
    black: int
    white: int
    margin: int
    """Black's lead in discs, with empty squares counted for the winner."""

    def __str__(self) -> str:
        high, low = max(self.black, self.white), min(self.black, self.white)
        verdict = "Draw" if self.winner is None else f"{COLOR_NAMES[self.winner]} wins"
        return f"{verdict} {high}-{low}"


@dataclass(frozen=True, init=False, repr=False)
class Board:
    """An immutable position. Forced passes are played for you.

    `Board()` is the 6x6 start and `Board(size=8)` the 8x8 one. `Board("---- -OX- -XO- ----")`
    reads rows from the top, with X for Black, O for White and - for an empty square.
    """

    size: int
    to_play: int
    """`BLACK` or `WHITE`. Once the game is over it stays the last mover."""
    _own: int
    _other: int

    def __init__(self, text: str | None = None, *, size: int = 6, to_play: int = BLACK) -> None:
        to_play = one_of("to_play", to_play, (BLACK, WHITE))
        if text is None:
            size = one_of("board size", size, SIZES)
            discs = int(rules.BLACK_START[size]), int(rules.WHITE_START[size])
        else:
            cells = _read_cells(text)
            size, discs = len(cells), _bitboards(cells)
        self._settle(size, to_play, discs[to_play], discs[1 - to_play])

    @classmethod
    def from_array(cls, observation: Any, to_play: int = BLACK) -> Self:
        """The position of an observation, in which +1 marks the discs of `to_play`."""
        cells = as_boards([observation])[0]
        to_play = one_of("to_play", to_play, (BLACK, WHITE))
        return cls._of(len(cells), to_play, *_bitboards(cells))

    @classmethod
    def _of(cls, size: int, to_play: int, own: int, other: int) -> Self:
        board = cls.__new__(cls)
        board._settle(size, to_play, own, other)
        return board

    def _settle(self, size: int, to_play: int, own: int, other: int) -> None:
        moves, replies = arrays.legal_moves([own, other], [other, own], size)
        if replies and not moves:
            to_play, own, other = 1 - to_play, other, own
        vars(self).update(size=size, to_play=to_play, _own=own, _other=other)

    @property
    def legal_moves(self) -> tuple[int, ...]:
        """The legal actions, each `row * size + column`. There are none once the game is over."""
        return tuple(np.flatnonzero(self.mask()).tolist())

    @property
    def discs(self) -> tuple[int, int]:
        """How many discs Black and White have."""
        cells = self.to_array(BLACK)
        return int((cells == 1).sum()), int((cells == -1).sum())

    @property
    def outcome(self) -> Outcome | None:
        """The result, or None while the game goes on."""
        if self.legal_moves:
            return None
        black, white = self.discs
        margin = black - white + int(np.sign(black - white)) * (self.size**2 - black - white)
        return Outcome(None if not margin else BLACK if margin > 0 else WHITE, black, white, margin)

    def play(self, move: int | str) -> Self:
        """The position after an action, or after a square's name such as "e4"."""
        action = self.action(move)
        legal = self.legal_moves
        if action not in legal:
            if not legal:
                raise IllegalMoveError(f"{self.square(action)} comes after the end of the game")
            raise IllegalMoveError(
                f"{self.square(action)} is not legal for {COLOR_NAMES[self.to_play]};"
                f" legal: {' '.join(map(self.square, legal))}"
            )
        (mover,), (waiter,) = arrays.play([self._own], [self._other], [action], self.size)
        if arrays.legal_moves([waiter], [mover], self.size)[0]:
            return self._of(self.size, 1 - self.to_play, int(waiter), int(mover))
        return self._of(self.size, self.to_play, int(mover), int(waiter))

    def action(self, move: int | str) -> int:
        """The action of a square's name; an action is checked and returned."""
        if not isinstance(move, str):
            return whole("an action", move, 0, self.size**2 - 1)
        name = unicodedata.normalize("NFKC", move).strip().lower()
        if not re.fullmatch(f"[{COLUMNS[: self.size]}][1-{self.size}]", name):
            last = self.square(self.size**2 - 1)
            raise OthelloError(f"{move!r} is not a square; valid: a1 to {last}")
        return (int(name[1]) - 1) * self.size + COLUMNS.index(name[0])

    def square(self, action: int) -> str:
        """The name of an action's square; a1 is the top left."""
        row, column = divmod(whole("an action", action, 0, self.size**2 - 1), self.size)
        return f"{COLUMNS[column]}{row + 1}"

    def to_array(self, view: int | None = None) -> np.ndarray:
        """The observation, int8 `(size, size)`: +1 marks `view`, by default the player to act."""
        cells = arrays.to_boards([self._own], [self._other], self.size)[0]
        return (
            cells if one_of("view", view, (BLACK, WHITE, None)) in (None, self.to_play) else -cells
        )

    def mask(self) -> np.ndarray:
        """The legal moves, bool `(size * size,)`."""
        moves = arrays.legal_moves([self._own], [self._other], self.size)
        return arrays.to_masks(moves, self.size)[0]

    def to_text(self) -> str:
        """The rows as `Board(text)` reads them."""
        return " ".join("".join("-XO"[cell] for cell in row) for row in self.to_array(BLACK))

    def symmetries(self) -> list[Self]:
        """The 8 images: 0 to 3 quarter turns counter-clockwise, then the same after transposing."""
        cells = self.to_array()
        images = (symmetry.transform_boards(cells, k) for k in symmetry.ALL)
        return [self.from_array(image, self.to_play) for image in images]

    def __repr__(self) -> str:
        return f"Board({self.to_text()!r}, to_play={self.to_play})"

    def __str__(self) -> str:
        cells = list(self.to_text().replace(" ", ""))
        for action in self.legal_moves:
            cells[action] = "*"
        lines = ["  " + " ".join(COLUMNS[: self.size])]
        for row in range(self.size):
            lines.append(f"{row + 1} " + " ".join(cells[row * self.size :][: self.size]))
        return "\n".join([*lines, status(self)])


def status(board: Board) -> str:
    """Whose turn it is and the count, or the result."""
    black, white = board.discs
    return str(board.outcome or f"{COLOR_NAMES[board.to_play]} to play, {black}-{white}")


def as_boards(observations: Any) -> np.ndarray:
    """Observations as int8 `(n, size, size)`, after checking their shape and values."""
    valid = "a board is a 4x4, 6x6 or 8x8 array of -1, 0 and 1"
    try:
        boards = np.asarray(observations)
    except ValueError:
        raise OthelloError(f"{valid}; these rows differ in length") from None
    if boards.ndim != 3 or boards.shape[1] != boards.shape[2] or boards.shape[1] not in SIZES:
        raise OthelloError(f"{valid}; this has shape {boards.shape[1:]}")
    if boards.dtype.kind not in "iuf" or not ((boards == 0) | (np.abs(boards) == 1)).all():
        raise OthelloError(f"{valid}; this holds other values")
    return boards.astype(np.int8, copy=False)


def as_action(value: Any) -> int | None:
    """The integer in what a caller gave as an action, or None if it holds none."""
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return int(value) if is_integer else None


def _read_cells(text: str) -> np.ndarray:
    if not isinstance(text, str):
        raise OthelloError(f"a board's text is a string, not {text!r}; a size goes in size=")
    marks = "".join(text.upper().split())
    if strange := sorted(set(marks) - set(_CELLS)):
        raise OthelloError(f"{strange[0]!r} has no place on a board; valid: X, O and -")
    size = round(len(marks) ** 0.5)
    if size not in SIZES or size * size != len(marks):
        raise OthelloError(f"a board has 16, 36 or 64 squares, not {len(marks)}")
    rows = text.split()
    if len(rows) == size and any(len(row) != size for row in rows):
        raise OthelloError(f"each of a board's {size} rows has {size} squares; these differ")
    return np.array([_CELLS[mark] for mark in marks], np.int8).reshape(size, size)


def _bitboards(cells: np.ndarray) -> tuple[int, int]:
    (own,), (other,) = arrays.to_bitboards(cells[None])
    return int(own), int(other)
