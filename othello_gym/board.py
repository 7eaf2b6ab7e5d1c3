"""`Board`: one Othello position, with the rules."""

import functools
import numbers
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from othello_gym.display import diagrams, picture
from othello_gym.engine import arrays, position, rules, symmetry
from othello_gym.engine.rules import BLACK, SIZES, WHITE
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice, check_int

COLOR_NAMES = ("Black", "White")
COLUMNS = "abcdefgh"


class Outcome(NamedTuple):
    """How a game ended."""

    winner: int | None
    """`BLACK`, `WHITE`, or None for a draw."""
    black: int
    """Black's final number of discs."""
    white: int
    """White's final number of discs."""
    margin: int
    """Black's lead in discs, with empty squares counted for the winner."""

    def __str__(self) -> str:
        high, low = max(self.black, self.white), min(self.black, self.white)
        verdict = "Draw" if self.winner is None else f"{COLOR_NAMES[self.winner]} wins"
        return f"{verdict} {high}-{low}"


@dataclass(frozen=True, init=False, repr=False)
class Board:
    """An immutable position. Forced passes are played for you.

    `Board()` is the 6x6 start and `Board(size=8)` the 8x8 one. `Board("---- -OX- -XO- ---- O")`
    reads rows from the top and then, if it is there, the side to move. Black is X, * or B, White
    is O or W, and an empty square is - or a dot. Unless the text or `to_play` says, Black moves.

    Args:
        text: the position as text; by default the start position.
        size: the board size: 4, 6 or 8. By default the text's size, or else 6.
        to_play: `BLACK` or `WHITE`, the side to move.
    """

    size: int
    """The number of rows, and of columns."""
    to_play: int
    """`BLACK` or `WHITE`. Once the game is over it stays the last mover."""
    _own: int
    _other: int

    def __init__(
        self, text: str | None = None, *, size: int | None = None, to_play: int | None = None
    ) -> None:
        to_play = check_choice("to_play", to_play, (BLACK, WHITE, None))
        if text is None:
            size, stated = check_choice("board size", 6 if size is None else size, SIZES), None
            discs = int(rules.BLACK_START[size]), int(rules.WHITE_START[size])
        else:
            cells, stated = diagrams.read(text)
            if size not in (None, len(cells)):
                raise OthelloError(f"the position is {len(cells)}x{len(cells)}, not size {size!r}")
            size, discs = len(cells), _bitboards(cells)
        if stated is not None and to_play not in (None, stated):
            raise OthelloError(f"the text has {COLOR_NAMES[stated]} to move; leave out to_play")
        to_play = to_play or stated or BLACK
        self._set_position(size, to_play, discs[to_play], discs[1 - to_play])

    @classmethod
    def from_array(cls, observation: Any, to_play: int = BLACK) -> Self:
        """The position of an observation, in which +1 marks the discs of `to_play`."""
        cells = as_boards([observation])[0]
        return cls.from_bitboards(*_bitboards(cells), size=len(cells), to_play=to_play)

    @classmethod
    def from_bitboards(cls, own: int, other: int, *, size: int, to_play: int = BLACK) -> Self:
        """The position with these `bitboards`, of which `own` has the discs of `to_play`."""
        size = check_choice("board size", size, SIZES)
        limits = (-(2**63), 2**63 - 1) if size == 8 else (0, 2 ** (size * size) - 1)
        own, other = check_int("a bitboard", own, *limits), check_int("a bitboard", other, *limits)
        if own & other:
            raise OthelloError("these bitboards give a square to both sides")
        board = cls.__new__(cls)
        board._set_position(size, check_choice("to_play", to_play, (BLACK, WHITE)), own, other)
        return board

    def _set_position(self, size: int, to_play: int, own: int, other: int) -> None:
        if not position.legal_moves(own, other, size) and position.legal_moves(other, own, size):
            to_play, own, other = 1 - to_play, other, own
        vars(self).update(size=size, to_play=to_play, _own=own, _other=other)

    @functools.cached_property
    def _moves(self) -> int:
        return position.legal_moves(self._own, self._other, self.size)

    @property
    def bitboards(self) -> tuple[int, int]:
        """The discs of `to_play` and the other, as signed 64-bit integers. Bit i is action i."""
        return self._own, self._other

    @property
    def legal_moves(self) -> tuple[int, ...]:
        """The legal actions, each `row * size + column`. There are none once the game is over."""
        return position.actions(self._moves)

    @property
    def discs(self) -> tuple[int, int]:
        """How many discs Black and White have."""
        own, other = position.count(self._own), position.count(self._other)
        return (own, other) if self.to_play == BLACK else (other, own)

    @property
    def outcome(self) -> Outcome | None:
        """The result, or None if the game is not over."""
        if self._moves:
            return None
        black, white = self.discs
        if black == white:
            return Outcome(None, black, white, 0)
        if black > white:
            return Outcome(BLACK, black, white, self.size**2 - 2 * white)
        return Outcome(WHITE, black, white, 2 * black - self.size**2)

    def play(self, move: int | str) -> Self:
        """The position after an action, or after a square's name such as "e4"."""
        size = self.size
        action = move if type(move) is int and 0 <= move < size * size else self.action(move)
        if not self._moves >> action & 1:
            raise self._illegal_move_error(action)
        board = object.__new__(type(self))
        state = board.__dict__
        state["_own"], state["_other"], state["_moves"], changed = position.play(
            self._own, self._other, action, size
        )
        state["size"], state["to_play"] = size, self.to_play ^ changed
        return board

    def _illegal_move_error(self, action: int) -> IllegalMoveError:
        if not self._moves:
            return IllegalMoveError(f"{self.square(action)} comes after the end of the game")
        return IllegalMoveError(
            f"{self.square(action)} is not legal for {COLOR_NAMES[self.to_play]};"
            f" legal: {' '.join(map(self.square, self.legal_moves))}"
        )

    def action(self, move: int | str) -> int:
        """Convert a square name such as "e4" to an action. An action is checked and returned."""
        if not isinstance(move, str):
            return check_int("an action", move, 0, self.size**2 - 1)
        name = unicodedata.normalize("NFKC", move).strip().lower()
        if not re.fullmatch(f"[{COLUMNS[: self.size]}][1-{self.size}]", name):
            last = self.square(self.size**2 - 1)
            raise OthelloError(f"{move!r} is not a square; valid: a1 to {last}")
        return (int(name[1]) - 1) * self.size + COLUMNS.index(name[0])

    def square(self, action: int) -> str:
        """The name of an action's square; a1 is the top left."""
        row, column = divmod(check_int("an action", action, 0, self.size**2 - 1), self.size)
        return f"{COLUMNS[column]}{row + 1}"

    def to_array(self, view: int | None = None) -> np.ndarray:
        """The observation, int8 `(size, size)`: +1 marks `view`, by default the player to act."""
        cells = arrays.to_boards([self._own], [self._other], self.size)[0]
        return (
            cells
            if check_choice("view", view, (BLACK, WHITE, None)) in (None, self.to_play)
            else -cells
        )

    def mask(self) -> np.ndarray:
        """The legal moves, bool `(size * size,)`."""
        return arrays.to_masks([self._moves], self.size)[0]

    def to_text(self) -> str:
        """The rows as `Board(text)` reads them."""
        return " ".join("".join("-XO"[cell] for cell in row) for row in self.to_array(BLACK))

    def to_obf(self) -> str:
        """The position in OBF, which other programs read: all squares, then the side to move."""
        return f"{self.to_text().replace(' ', '')} {'XO'[self.to_play]}"

    def symmetries(self) -> list[Self]:
        """The 8 symmetries: 0 to 3 quarter turns counter-clockwise, then all after transposing."""
        cells = self.to_array()
        images = (symmetry.transform_boards(cells, k) for k in symmetry.ALL)
        return [self.from_array(image, self.to_play) for image in images]

    def draw(
        self, values: Any = None, *, mark: int | str | None = None, caption: str | None = None
    ) -> Any:
        """Draw the board as a Pillow image. A notebook shows it; `.save("board.png")` saves it.

        Args:
            values: numbers to write on the squares, with the highest marked in gold. Give an
                array with one for each action (NaN for none), or a dict from moves to numbers
                or short texts.
            mark: a move to mark in red, such as the last one.
            caption: by default whose turn it is and the count, or the result.
        """
        if isinstance(values, Mapping | None):
            pairs = [(self.action(move), value) for move, value in (values or {}).items()]
        else:
            table = np.array(values.tolist() if hasattr(values, "tolist") else values, object)
            if table.shape not in ((self.size**2,), (self.size, self.size)):
                raise OthelloError(
                    f"values are a dict, or one for each of {self.size**2} squares;"
                    f" these have the shape {table.shape}"
                )
            pairs = list(enumerate(table.flat))
        return picture.paint(
            self.to_array(BLACK),
            self.to_play,
            self.legal_moves,
            picture.shown_values(pairs),
            None if mark is None else self.action(mark),
            status(self) if caption is None else caption,
        )

    def _repr_png_(self) -> bytes:
        return self.draw()._repr_png_()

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
    """Convert an integer, or an array or tensor of one integer, to `int`; otherwise None."""
    if getattr(value, "shape", None) in ((), (1,)):
        value = value.item()
    is_integer = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    return int(value) if is_integer else None


def _bitboards(cells: np.ndarray) -> tuple[int, int]:
    (own,), (other,) = arrays.to_bitboards(cells[None])
    return int(own), int(other)
