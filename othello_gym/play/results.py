"""What a match came to."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from othello_gym.data.games import Games
from othello_gym.display.hypertext import html_table
from othello_gym.play import statistics
from othello_gym.play.openings import BALANCED, NONE, OWN, STANDARD, up_to_symmetry
from othello_gym.system import storage
from othello_gym.system.log import printable

FORMAT = storage.Format("match", 1)

_STARTS = {
    STANDARD: "the standard openings",
    NONE: "the start position",
    BALANCED: "the balanced openings",
    OWN: "the given openings",
}


class Tally(NamedTuple):
    """Games won, drawn and lost."""

    wins: int
    draws: int
    losses: int

    @property
    def score(self) -> float:
        return (self.wins + self.draws / 2) / sum(self)


@dataclass(frozen=True)
class MatchResult:
    """A match, in the view of its first agent."""

    agent: str
    opponent: str
    size: int
    seed: int
    openings: bool
    """False if every game began at the start position."""
    as_black: Tally
    as_white: Tally
    interval: tuple[float, float]
    """The score's 95% interval."""
    distinct_games: int
    """Games that differ by more than a symmetry."""
    played: Games = field(repr=False, compare=False)
    """The games: first those as Black, then the same openings as White. Their `opening_plies` say
    how many moves of each were given."""
    opening_set: str = STANDARD
    """Which openings: "standard", "balanced", "own" or "none"."""

    @classmethod
    def of(cls, played: Games, seed: int, opening_set: str) -> "MatchResult":
        """The result of a match's games."""
        scores, distinct_pairs = pair_results(played)
        as_black, as_white = (Tally(*(int((s == x).sum()) for x in (1, 0.5, 0))) for s in scores)
        return cls(
            played[0].black,
            played[0].white,
            played.size,
            seed,
            opening_set != NONE,
            as_black,
            as_white,
            interval=statistics.score_interval(scores.mean(axis=0), distinct_pairs),
            distinct_games=len(np.unique(up_to_symmetry(played.moves, played.size), axis=0)),
            played=played,
            opening_set=opening_set,
        )

    @property
    def total(self) -> Tally:
        return Tally(*(a + b for a, b in zip(self.as_black, self.as_white, strict=True)))

    @property
    def games(self) -> int:
        return sum(self.total)

    @property
    def score(self) -> float:
        """(wins + draws / 2) / games"""
        return self.total.score

    @property
    def elo(self) -> float:
        """The rating difference that predicts the score; infinite after a clean sweep."""
        return statistics.elo(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        return statistics.elo(self.interval[0]), statistics.elo(self.interval[1])

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON, in which an infinite Elo is null."""
        ratings = [x if math.isfinite(x) else None for x in (self.elo, *self.elo_interval)]
        plain = (
            "agent",
            "opponent",
            "size",
            "seed",
            "openings",
            "opening_set",
            "games",
            "distinct_games",
            "score",
        )
        return FORMAT.stamp(
            {name: getattr(self, name) for name in plain}
            | {"interval": list(self.interval), "elo": ratings[0], "elo_interval": ratings[1:]}
            | self.total._asdict()
            | {"as_black": self.as_black._asdict(), "as_white": self.as_white._asdict()}
        )

    def __str__(self) -> str:
        return "\n".join(
            [
                printable(f"{self.agent} against {self.opponent}"),
                self._games_line(),
                f"{'':8} {'wins':>7} {'draws':>7} {'losses':>7} {'score':>7}",
                *(
                    f"{name:8} {t.wins:7} {t.draws:7} {t.losses:7} {t.score:7.3f}"
                    for name, t in self._tallies()
                ),
                *self._score_lines(),
            ]
        )

    def _repr_html_(self) -> str:
        title = f"{self.agent} against {self.opponent} on {self.size}x{self.size}"
        return html_table(
            ". ".join([f"{title}: {self._games_line()}", *self._score_lines()]) + ".",
            ["", "wins", "draws", "losses", "score"],
            [[name, *tally, f"{tally.score:.3f}"] for name, tally in self._tallies()],
        )

    def _tallies(self) -> list[tuple[str, Tally]]:
        return [("as Black", self.as_black), ("as White", self.as_white), ("total", self.total)]

    def _games_line(self) -> str:
        start = _STARTS[self.opening_set if self.openings else NONE]
        return f"{self.games:,} games ({self.distinct_games:,} distinct) from {start}"

    def _score_lines(self) -> list[str]:
        return [
            "Score {:.3f} (95% interval {:.3f} to {:.3f})".format(self.score, *self.interval),
            "Elo {:+.0f} ({:+.0f} to {:+.0f})".format(self.elo, *self.elo_interval),
        ]


def pair_results(played: Games) -> tuple[np.ndarray, int]:
    """The first agent's scores `(colour, pair)` in a match's games, and how many pairs differ."""
    for_black = np.sign(played.discs[:, 0] - played.discs[:, 1]).reshape(2, -1)
    pairs = np.hstack(np.split(up_to_symmetry(played.moves, played.size), 2))
    return (1 + for_black * [[1], [-1]]) / 2, len(np.unique(pairs, axis=0))
