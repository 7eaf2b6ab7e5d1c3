"""Time management: how much of a game's time to spend on each move."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

# Search pays most in the last moves before the game can be solved. The solver takes about 2.7 times
# as long for each further empty square, so that point moves with the logarithm of the time left.
_PEAK_EMPTIES = 22.5  # with one second left
_PEAK_WEIGHT = 8  # the time for a move there, as a multiple of an opening move's
_OPENING = 0.2  # of the squares; a game that is joined by then gets the whole clock
_SOFT, _HARD = 0.45, 2.5  # the limits, as multiples of a move's share
_MAX_SHARE = 0.7  # of the time left


class TimeLimit(NamedTuple):
    """The seconds that one search may take."""

    soft: float
    """After this, it begins no deeper iteration."""
    hard: float
    """After this, it abandons the current iteration."""
    timer: Callable[[], float]


class GameClock:
    """Divides a number of CPU seconds among one player's moves of a game.

    A position continues the game if it keeps all occupied squares of the last one and adds more.
    Any other begins a new game, which gets only a part of the clock if it is past the opening.
    """

    def __init__(self, seconds: float) -> None:
        self._per_game = self._left = seconds
        self._occupied = -1
        self._override: tuple[float, int] | None = None

    def set_time_left(self, seconds: float, moves: int = 0) -> None:
        """Base the next limit on these wall-clock seconds, for so many moves or else the game."""
        self._override = seconds, moves

    def limit(self, occupied: int, size: int) -> TimeLimit:
        """The limit for a move in the position whose discs are on the bitboard `occupied`."""
        empties = size * size - occupied.bit_count()
        if self._occupied & ~occupied or self._occupied == occupied:
            whole_game = _weights(round(size * size * (1 - _OPENING)), self._per_game)
            part = sum(_weights(empties, self._per_game)) / sum(whole_game)
            self._left = self._per_game * min(1, part)
        override, self._override, self._occupied = self._override, None, occupied
        left, moves = override or (self._left, 0)
        weights = _weights(empties, left)[: moves or None]
        share = left * weights[0] / sum(weights)
        timer = time.perf_counter if override else time.thread_time
        hard = min(_HARD * share, _MAX_SHARE * left)
        return TimeLimit(_SOFT * share, hard, timer)

    def charge(self, seconds: float) -> None:
        """Subtract the time that a move took."""
        self._left = max(0.0, self._left - seconds)


def _weights(empties: int, seconds: float) -> list[float]:
    """The relative time for each of a player's remaining moves, beginning with this one."""
    peak = _PEAK_EMPTIES + math.log(max(seconds, 0.001))
    return [
        1 + (_PEAK_WEIGHT - 1) * math.exp((peak - left) / 4)
        if left > peak
        else _PEAK_WEIGHT * math.exp((left - peak) / 2)
        for left in range(empties, 0, -2)
    ]
