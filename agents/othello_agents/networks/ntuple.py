"""The n-tuple network for 6x6: a sum of weights, one for the contents of each pattern of squares.

Eight patterns read the discs on nine squares each, and four read both sides' legal moves on six.
All are laid on the board in its 8 orientations, which share a table. One more weight depends on
both sides' numbers of legal moves. Each phase of the game has its own tables. The sum predicts the
final lead in discs of the player to act.
"""

import functools
from typing import Any

import numpy as np

from othello_agents.networks import weights as weight_files
from othello_gym.engine import rules, symmetry
from othello_gym.engine.bits import count
from othello_gym.engine.compiler import inline
from othello_gym.engine.playouts import blank_lanes
from othello_gym.engine.simd import Vector, add_at, load, sum_at
from othello_gym.errors import DataError
from othello_gym.system.storage import PathLike

SIZE = 6
UNIT = 256
"""Stored weights are integers, in this many steps to a disc."""

_PATTERNS = (
    "a1 b1 c1 d1 e1 f1 b2 c2 e2",
    "a1 b1 c1 d1 e1 a2 b2 c2 d2",
    "a1 b1 c1 a2 b2 c2 a3 b3 c3",
    "a1 b2 c3 d4 e5 f6 b1 a2 c1",
    "a2 b2 c2 d2 e2 f2 b1 c1 d1",
    "a3 b3 c3 d3 e3 f3 b2 a2 a4",
    "b1 c2 d3 e4 f5 c1 d2 e3 f4",
    "b2 c2 d2 e2 b3 c3 d3 e3 c4",
)
_MOVE_PATTERNS = (
    "a1 b1 c1 d1 e1 f1",
    "a1 b1 c1 a2 b2 a3",
    "a1 b1 a2 b2 c2 d2",
    "b1 c1 d1 b2 c2 d2",
)
_ORIENTATIONS = len(symmetry.ALL)
_PER_WORD = 4  # a pattern's code fits 16 bits
_WORDS = len(_PATTERNS + _MOVE_PATTERNS) // _PER_WORD
_TABLE_STARTS = np.cumsum([0] + [3**9] * len(_PATTERNS) + [4**6] * len(_MOVE_PATTERNS))
_MOBILITY_START = int(_TABLE_STARTS[-1])
_MOBILITY_LEVELS = 16
_PHASE_BY_EMPTIES = np.digitize(np.arange(SIZE * SIZE + 1), [5, 9, 13, 18])
_PER_PHASE = _MOBILITY_START + _MOBILITY_LEVELS**2
WEIGHTS = (int(_PHASE_BY_EMPTIES.max()) + 1) * _PER_PHASE


def load_weights(folder: PathLike) -> np.ndarray:
    """Load the tables from a folder."""
    tables = weight_files.load(folder, "ntuple").state["network"]["tables"]
    if np.shape(tables) != (WEIGHTS,):
        raise DataError(f"{folder} does not hold {WEIGHTS:,} weights")
    return rounded(tables)


def rounded(tables: np.ndarray) -> np.ndarray:
    """The int16 tables that the search reads."""
    return tables.round().clip(-(2**15), 2**15 - 1).astype(np.int16)


@functools.cache
def shipped_weights() -> np.ndarray:
    return load_weights(weight_files.SHIPPED / "ntuple")


def _row_tables() -> np.ndarray:
    """`[word, row, its six bits, orientation]`: what these squares add to the codes.

    One word holds the codes of four patterns, and one vector that word in all orientations.
    """
    contributions = np.zeros((_WORDS, SIZE * SIZE, _ORIENTATIONS), np.int64)
    for number, pattern in enumerate(_PATTERNS + _MOVE_PATTERNS):
        base = 3 if pattern in _PATTERNS else 4  # both sides may have a move on one square
        word, place = divmod(number, _PER_WORD)
        for digit, name in enumerate(pattern.split()):
            square = (int(name[1]) - 1) * SIZE + "abcdef".index(name[0])
            images = symmetry.destinations(SIZE)[:, square]
            contributions[word, images, symmetry.ALL] += base**digit << 16 * place
    bits = np.arange(2**SIZE)[:, None] >> np.arange(SIZE) & 1
    return (bits @ contributions.reshape(_WORDS, SIZE, SIZE, _ORIENTATIONS)).ravel()


_ROWS = _row_tables()


@inline
def _codes(word: int, discs: int) -> Vector:
    codes = blank_lanes()
    for row in range(SIZE):
        bits = discs >> row * SIZE & (1 << SIZE) - 1
        codes += load(_ROWS, ((word * SIZE + row << SIZE) + bits) * _ORIENTATIONS)
    return codes


@inline
def _entries(codes: Vector, start: int, word: int, place: int) -> Vector:
    """One pattern's weights, in all orientations."""
    return (codes >> 16 * place & 0xFFFF) + (start + _TABLE_STARTS[word * _PER_WORD + place])


@inline
def _word_of_codes(word: int, own: int, other: int, moves: int, replies: int) -> Vector:
    mine, theirs = (own, other) if word < _WORDS - 1 else (moves, replies)
    return _codes(word, mine) + (_codes(word, theirs) << 1)


@inline
def _locate(own: int, other: int, moves: int) -> tuple[int, int, int]:
    """The other side's moves, where the tables of the phase start, and the mobility weight."""
    replies = rules.legal_moves(other, own, SIZE)
    start = _PHASE_BY_EMPTIES[count(rules.empty_squares(own, other, SIZE))] * _PER_PHASE
    mine, theirs = (
        min(count(moves), _MOBILITY_LEVELS - 1),
        min(count(replies), _MOBILITY_LEVELS - 1),
    )
    return replies, start, start + _MOBILITY_START + mine * _MOBILITY_LEVELS + theirs


@inline
def evaluate(weights: np.ndarray, own: int, other: int, moves: int) -> Any:
    """The value for `own`, who is to act and has these legal moves, in the weights' unit."""
    replies, start, mobility = _locate(own, other, moves)
    value = weights[mobility]
    for word in range(_WORDS):
        codes = _word_of_codes(word, own, other, moves, replies)
        for place in range(_PER_WORD):
            value += sum_at(weights, _entries(codes, start, word, place))
    return value


@inline
def adjust(weights: np.ndarray, own: int, other: int, moves: int, change: float) -> None:
    """Add `change` to each weight that `evaluate` sums."""
    replies, start, mobility = _locate(own, other, moves)
    weights[mobility] += change
    for word in range(_WORDS):
        codes = _word_of_codes(word, own, other, moves, replies)
        for place in range(_PER_WORD):
            add_at(weights, _entries(codes, start, word, place), change)


@inline
def value_after(weights: np.ndarray, own: int, other: int, move: int) -> Any:
    """The value of a one-bit move for its mover; exact if it ends the game."""
    moved, waiting = rules.place(own, other, move, SIZE)
    own, other, moves, changed = rules.next_turn(moved, waiting, SIZE)
    if not moves:
        return rules.final_margin(own, other, SIZE) * UNIT
    value = evaluate(weights, own, other, moves)
    return -value if changed else value
