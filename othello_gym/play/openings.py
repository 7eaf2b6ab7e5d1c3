"""The openings of a match: standard, random, balanced, or the user's own."""

import functools
import hashlib
import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from othello_gym.board import Board
from othello_gym.data.loading import load_openings
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError
from othello_gym.game import notation
from othello_gym.system.storage import PathLike, as_path

PLIES = 4
RANDOM_PLIES = {4: 6, 6: 8, 8: 8}
"""The length of a random opening, by board size."""
STANDARD, NONE, RANDOM, BALANCED, OWN = "standard", "none", "random", "balanced", "own"

OpeningsLike = bool | PathLike | Iterable[str | Iterable[int | str]]

_BALANCED_8X8 = Path(__file__).with_name("balanced-8x8.txt")
_VALID = "openings are True, False, 'random', 'balanced', a file, or a list such as ['e4 c5']"


@dataclass(frozen=True)
class Openings:
    """A set of openings that has been checked against the rules."""

    kind: str
    size: int
    lines: np.ndarray
    """The actions `(openings, plies)`, padded with `NO_MOVE`, except for the standard kind."""

    @classmethod
    def of(cls, given: "OpeningsLike | Openings", size: int) -> "Openings":
        """Read the `openings` argument of `match`."""
        if isinstance(given, Openings):
            return given
        if given is None or isinstance(given, int | np.bool_ | np.integer):
            return cls(STANDARD if given else NONE, size, np.empty((1, 0), np.int8))
        if isinstance(given, str) and given in (STANDARD, NONE):
            return cls.of(given == STANDARD, size)
        if isinstance(given, str) and given == RANDOM:
            return cls(RANDOM, size, _all_openings(size))
        if isinstance(given, str) and given == BALANCED:
            if size != 8:
                raise OthelloError(f"the balanced openings are for size 8, not {size}")
            return cls(BALANCED, size, _padded(load_openings(_BALANCED_8X8, size), size))
        if isinstance(given, str | os.PathLike):
            given = as_path(given)
            if not os.path.exists(given):  # noqa: PTH110 (Path raises for a long transcript)
                raise OthelloError(f"there is no file {str(given)!r}; {_VALID}")
            given = load_openings(given, size)
        if not isinstance(given, Iterable):
            raise OthelloError(f"{_VALID}, not {given!r}")
        return cls(OWN, size, _padded(given, size))

    @property
    def setting(self) -> bool | str:
        """Identifies the set in a match's folder."""
        if self.kind in (STANDARD, NONE):
            return self.kind == STANDARD
        checksum = hashlib.sha256(self.lines.tobytes()).hexdigest()[:12]
        return f"{len(self.lines)} {self.kind}, checksum {checksum}"

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return actions `(count, plies)`: the set as often as it fits, then a random sample."""
        if self.kind == STANDARD:
            return _draw_standard(count, self.size, rng)
        rounds, rest = divmod(count, len(self.lines))
        sample = np.sort(rng.permutation(len(self.lines))[:rest])
        return np.concatenate([np.tile(self.lines, (rounds, 1)), self.lines[sample]])

    def for_sprt(self, seed: int) -> "Openings":
        """Return distinct openings in random order, as a sequential test needs them."""
        if self.kind == NONE:
            raise OthelloError(
                "a sequential test needs a new opening for each pair of games, so it cannot play"
                " from the start position"
            )
        if self.kind in (STANDARD, RANDOM):
            distinct = Openings.of(RANDOM, self.size)
        else:
            start = Board(size=self.size)
            ends = (functools.reduce(Board.play, x[x != NO_MOVE], start) for x in self.lines)
            first = _first_occurrences(np.stack([board.to_array() for board in ends]))
            distinct = replace(self, lines=self.lines[first])
        return replace(distinct, lines=np.random.default_rng(seed).permutation(distinct.lines))


def _padded(openings: Iterable[str | Iterable[int | str]], size: int) -> np.ndarray:
    lines = []
    for number, opening in enumerate(openings, start=1):
        try:
            if isinstance(opening, Board):
                raise OthelloError("games are stored as moves, so give the moves that lead to it")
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
    """Return actions `(count, PLIES)`: the whole set in random order, as often as needed."""
    families = standard_openings(size)
    rounds = [rng.permutation(len(families)) for _ in range(0, count, len(families))]
    chosen = (families[index] for index in np.concatenate(rounds)[:count])
    return np.array([lines[rng.integers(len(lines))] for lines in chosen], np.int8)


@functools.cache
def _all_openings(size: int) -> np.ndarray:
    """One line `(n, plies)` to each position after `RANDOM_PLIES`, counting symmetric ones once."""
    boards, lines = Board(size=size).to_array()[None], np.empty((1, 0), np.int8)
    for _ in range(RANDOM_PLIES[size]):
        parents, actions = np.nonzero(arrays.legal_masks(boards))
        after = arrays.play(*arrays.to_bitboards(boards[parents]), actions, size)
        own, other, legal, _ = arrays.next_turns(*after, size)
        boards = arrays.to_boards(own, other, size)
        kept = _first_occurrences(boards)
        kept = kept[legal[kept] != 0]
        boards, lines = boards[kept], np.column_stack([lines[parents], actions])[kept]
    # All lines now begin on the same square, so spread them over the four orientations.
    orientations = np.resize(symmetry.KEEPING_START, (len(lines), 1))
    return symmetry.destinations(size)[orientations, lines].astype(np.int8)


def _first_occurrences(boards: np.ndarray) -> np.ndarray:
    """The indices of the boards that equal no earlier one, not even after a symmetry."""
    images = np.stack([symmetry.transform_boards(boards + 2, k) for k in symmetry.ALL], axis=1)
    texts = np.ascontiguousarray(images).reshape(len(boards), -1).view(f"S{boards[0].size}")
    return np.sort(np.unique(np.sort(texts)[:, 0], return_index=True)[1])


def up_to_symmetry(moves: np.ndarray, size: int) -> np.ndarray:
    """Rotate or mirror games `(n, plies)` to begin on one square, so symmetric ones match."""
    images = symmetry.destinations(size)[list(symmetry.KEEPING_START)]
    turned = images[images[:, moves[:, 0]].argmin(axis=0)[:, None], moves]
    return np.where(moves < 0, moves, turned).astype(np.int8)
