"""The openings of a match: the standard ones, balanced ones, or the user's."""

import functools
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from othello_gym.board import Board
from othello_gym.data.loading import load_openings
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import symmetry
from othello_gym.errors import OthelloError
from othello_gym.game import notation
from othello_gym.system.storage import PathLike

PLIES = 4
STANDARD, NONE, BALANCED, OWN = "standard", "none", "balanced", "own"

OpeningsLike = bool | PathLike | Iterable[str | Iterable[int | str]]

_BALANCED_8X8 = Path(__file__).with_name("balanced-8x8.txt")
_VALID = "openings are True, False, 'balanced', a file, or a list such as ['e4 c5', 'e4 e5']"


@dataclass(frozen=True)
class Openings:
    """A set of openings that has been checked against the rules."""

    kind: str
    size: int
    lines: np.ndarray
    """The actions `(openings, plies)`, padded with `NO_MOVE`, of the balanced and own kinds."""

    @classmethod
    def of(cls, given: "OpeningsLike | Openings", size: int) -> "Openings":
        if isinstance(given, Openings):
            return given
        if given is None or isinstance(given, int | np.bool_ | np.integer):
            return cls(STANDARD if given else NONE, size, np.empty((1, 0), np.int8))
        if isinstance(given, str) and given in (STANDARD, NONE):
            return cls.of(given == STANDARD, size)
        if isinstance(given, str) and given == BALANCED:
            if size != 8:
                raise OthelloError(f"the balanced openings are for size 8, not {size}")
            return cls(BALANCED, size, _padded(load_openings(_BALANCED_8X8, size), size))
        if isinstance(given, str | os.PathLike):
            if not os.path.exists(given):  # noqa: PTH110 (Path raises for a long transcript)
                raise OthelloError(f"there is no file {os.fspath(given)!r}; {_VALID}")
            given = load_openings(given, size)
        if not isinstance(given, Iterable):
            raise OthelloError(f"{_VALID}, not {given!r}")
        return cls(OWN, size, _padded(given, size))

    @property
    def setting(self) -> bool | str:
        """What a match's folder knows them by."""
        if self.kind in (STANDARD, NONE):
            return self.kind == STANDARD
        checksum = hashlib.sha256(self.lines.tobytes()).hexdigest()[:12]
        return f"{len(self.lines)} {self.kind}, checksum {checksum}"

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """`(count, plies)` actions: the whole set as often as it fits, then a random part of it."""
        if self.kind == STANDARD:
            return _draw_standard(count, self.size, rng)
        rounds, rest = divmod(count, len(self.lines))
        some = np.sort(rng.permutation(len(self.lines))[:rest])
        return np.concatenate([np.tile(self.lines, (rounds, 1)), self.lines[some]])


def _padded(openings: Iterable[str | Iterable[int | str]], size: int) -> np.ndarray:
    lines = []
    for number, opening in enumerate(openings, start=1):
        try:
            if isinstance(opening, Board):
                raise OthelloError("a match's games are kept as moves, so give the moves to it")
            lines.append(notation.parse_moves(opening, size))
            if functools.reduce(Board.play, lines[-1], Board(size=size)).outcome:
                raise OthelloError("it ends the game, and leaves the agents nothing to play")
        except OthelloError as error:
            raise type(error)(f"opening {number}: {error}") from None
    if not lines:
        raise OthelloError(f"no openings were given; {_VALID}")
    longest = max(map(len, lines))
    return np.array([line + [NO_MOVE] * (longest - len(line)) for line in lines], np.int8)


@functools.cache
def standard_openings(size: int) -> list[list[tuple[int, ...]]]:
    """The positions after four plies that differ by more than a symmetry: 60 on 6x6 and 8x8.

    Each is a list of the moves that lead to its reachable orientations, one line for each.
    """
    lines: dict[Board, tuple[int, ...]] = {Board(size=size): ()}
    for _ in range(PLIES):
        lines = {
            board.play(action): (*line, action)
            for board, line in lines.items()
            for action in board.legal_moves
        }
    families: dict[frozenset[Board], list[tuple[int, ...]]] = {}
    for board, line in lines.items():
        families.setdefault(frozenset(board.symmetries()), []).append(line)
    return list(families.values())


def _draw_standard(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """`(count, PLIES)` actions: the whole set in random order, again and again."""
    families = standard_openings(size)
    rounds = [rng.permutation(len(families)) for _ in range(0, count, len(families))]
    chosen = (families[index] for index in np.concatenate(rounds)[:count])
    return np.array([lines[rng.integers(len(lines))] for lines in chosen], np.int8)


def up_to_symmetry(moves: np.ndarray, size: int) -> np.ndarray:
    """Games `(n, plies)` turned to begin on the same square, which makes mirror images equal."""
    images = symmetry.destinations(size)[list(symmetry.KEEPING_START)]
    turned = images[images[:, moves[:, 0]].argmin(axis=0)[:, None], moves]
    return np.where(moves < 0, moves, turned).astype(np.int8)
