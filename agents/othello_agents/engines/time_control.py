"""GTP's time control: main time, followed by periods of Canadian byo-yomi."""

from othello_gym.engine.rules import BLACK, WHITE


class TimeControl:
    """Both players' clocks, for the moves before which the controller sends no `time_left`.

    The arguments are those of `time_settings`. A period without moves, or no time at all, means
    that there is no limit.

    Attributes:
        left: By colour, the seconds left and the number of moves to make in them, where 0 means
            all remaining moves. Empty if there is no limit.
    """

    def __init__(self, main_time: float = 0, period: float = 0, period_moves: int = 0) -> None:
        self._period = (period, period_moves) if period and period_moves else None
        self._initial = self._period
        if main_time and (period_moves or not period):
            self._initial = (main_time, 0)
        self.reset()

    def reset(self) -> None:
        """Set the clocks for a new game."""
        self.left = dict.fromkeys((BLACK, WHITE), self._initial) if self._initial else {}

    def charge(self, color: int, elapsed: float) -> None:
        """Subtract the seconds that a move took."""
        if color not in self.left:
            return
        seconds, moves = self.left[color]
        if self._period and (moves == 1 or elapsed >= seconds):
            self.left[color] = self._period
        else:
            self.left[color] = max(0.0, seconds - elapsed), max(0, moves - 1)
