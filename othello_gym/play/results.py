"""The result of a match."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from othello_gym.agent_api.player import Player
from othello_gym.data.games import Games
from othello_gym.display.hypertext import html_table
from othello_gym.play import statistics
from othello_gym.play.batches import Played
from othello_gym.play.openings import BALANCED, NONE, OWN, RANDOM, STANDARD, up_to_symmetry
from othello_gym.play.sprt import SPRT
from othello_gym.system import storage
from othello_gym.system.log import printable

FORMAT = storage.Format("match", 1)

REPEATS_NOTICE = (
    "mostly repeated the same games, which adds no information. For new games, use"
    ' --openings random (openings="random" in Python)'
)

_STARTS = {
    STANDARD: "the standard openings",
    NONE: "the start position",
    RANDOM: "random openings",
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
        """(wins + draws / 2) / games"""
        return (self.wins + self.draws / 2) / sum(self)


@dataclass(frozen=True)
class MatchResult:
    """The result of a match, from the point of view of its first agent.

    Attributes:
        agent: The label of the first agent.
        opponent: The label of the second agent.
        size: The board size.
        seed: The seed of the match.
        openings: False if every game began at the start position.
        as_black: Wins, draws and losses as Black.
        as_white: Wins, draws and losses as White.
        interval: The 95% confidence interval of `score`.
        distinct_games: How many games differ by more than a symmetry.
        played: The games: first those as Black, then the same openings as White. Forfeited games
            count in the score, but are not among these.
        opening_set: "standard", "random", "balanced", "own" or "none".
        sprt: The sequential test, if there was one. Its `decision` is "H1", "H0", or None if the
            games ran out, and its `llr` is the log-likelihood ratio.
        fingerprints: Identify the weights and options of the two agents; None where unknown.
        illegal: What an illegal answer did: "raise", "forfeit" or "random".
        illegal_moves: How many illegal answers the first and the second agent gave.
    """

    agent: str
    opponent: str
    size: int
    seed: int
    openings: bool
    as_black: Tally
    as_white: Tally
    interval: tuple[float, float]
    distinct_games: int
    played: Games = field(repr=False, compare=False)
    opening_set: str = STANDARD
    sprt: SPRT | None = None
    fingerprints: tuple[str | None, str | None] = field(
        default=(None, None), repr=False, compare=False
    )
    illegal: str = "raise"
    illegal_moves: tuple[int, int] = (0, 0)
    _pairs: tuple["GamePair", ...] = field(default=(), repr=False, compare=False)
    _tokens: tuple[str, str] = field(default=("", ""), repr=False, compare=False)

    @classmethod
    def of(
        cls,
        played: Played,
        players: tuple[Player, Player],
        seed: int,
        opening_set: str,
        sprt: SPRT | None,
        illegal: str,
    ) -> "MatchResult":
        """Summarise the games of a match, which must be in the order of `played`."""
        (first, second), size = players, played.games.size
        scores, pairs = _scores(played), game_pairs(played)
        as_black, as_white = (Tally(*(int((s == x).sum()) for x in (1, 0.5, 0))) for s in scores)
        interval = statistics.score_interval(scores.mean(axis=0), len(set(pairs)), bool(sprt))
        by_color = played.illegal.reshape(2, -1, 2).sum(axis=1)
        return cls(
            first.label,
            second.label,
            size,
            seed,
            opening_set != NONE,
            as_black,
            as_white,
            interval,
            distinct_games=len(np.unique(up_to_symmetry(played.moves, size), axis=0)),
            played=played.games,
            opening_set=opening_set,
            sprt=sprt,
            fingerprints=(first.fingerprint(), second.fingerprint()),
            illegal=illegal,
            illegal_moves=tuple((by_color[0] + by_color[1, ::-1]).tolist()),
            _pairs=tuple(pairs),
            _tokens=(first.token(), second.token()),
        )

    @property
    def total(self) -> Tally:
        """Wins, draws and losses with both colours together."""
        return Tally(*(a + b for a, b in zip(self.as_black, self.as_white, strict=True)))

    @property
    def games(self) -> int:
        """The number of games played."""
        return sum(self.total)

    @property
    def score(self) -> float:
        """(wins + draws / 2) / games"""
        return self.total.score

    @property
    def elo(self) -> float:
        """The rating difference that predicts the score; infinite for a score of 0 or 1."""
        return statistics.elo(self.score)

    @property
    def elo_interval(self) -> tuple[float, float]:
        """The 95% confidence interval of `elo`."""
        return statistics.elo(self.interval[0]), statistics.elo(self.interval[1])

    @property
    def repeats_games(self) -> bool:
        """Whether at least half of the pairs of games were repetitions of other pairs."""
        return self.opening_set != RANDOM and 2 * len(set(self._pairs)) <= len(self._pairs)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON. An infinite Elo becomes None."""
        ratings = [x if math.isfinite(x) else None for x in (self.elo, *self.elo_interval)]
        setup = ("agent", "opponent", "size", "seed", "openings", "opening_set")
        return FORMAT.stamp(
            {name: getattr(self, name) for name in (*setup, "games", "distinct_games", "score")}
            | {"interval": list(self.interval), "elo": ratings[0], "elo_interval": ratings[1:]}
            | self.total._asdict()
            | {"as_black": self.as_black._asdict(), "as_white": self.as_white._asdict()}
            | {"illegal": self.illegal, "illegal_moves": self.illegal_moves}
            | ({"sprt": self.sprt.to_dict()} if self.sprt else {})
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
        start = _STARTS[self.opening_set]
        return f"{self.games:,} games ({self.distinct_games:,} distinct) from {start}"

    def _score_lines(self) -> list[str]:
        effect = "lost its game" if self.illegal == "forfeit" else "became a random move"
        counts = "{:,} by the agent, {:,} by the opponent".format(*self.illegal_moves)
        return [
            *([f"Illegal answers: {counts}; each {effect}"] if self.illegal != "raise" else []),
            "Score {:.3f} (95% interval {:.3f} to {:.3f})".format(self.score, *self.interval),
            "Elo {:+.0f} ({:+.0f} to {:+.0f})".format(self.elo, *self.elo_interval),
            *([str(self.sprt)] if self.sprt else []),
            *([f"This match {REPEATS_NOTICE}"] if self.repeats_games else []),
        ]


class GamePair(NamedTuple):
    """The two games of one opening. Pairs that differ only by a symmetry are equal."""

    moves: bytes
    score: float
    """The mean score of the agent that was Black in the first game."""

    def swapped(self) -> "GamePair":
        """The pair as the other agent sees it."""
        half = len(self.moves) // 2
        return GamePair(self.moves[half:] + self.moves[:half], 1 - self.score)


def game_pairs(played: Played) -> list[GamePair]:
    """Return the pairs of a match's games."""
    moves = np.hstack(np.split(up_to_symmetry(played.moves, played.games.size), 2))
    return list(map(GamePair, map(bytes, moves), _scores(played).mean(axis=0).tolist()))


def _scores(played: Played) -> np.ndarray:
    """The first agent's scores `(colour, pair)` in a match's games."""
    as_black, as_white = played.scores.astype(float).reshape(2, -1)
    return np.stack([as_black, 1 - as_white])
