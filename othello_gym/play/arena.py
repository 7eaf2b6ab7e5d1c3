"""The standard match."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from othello_gym import storage
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player, derive_seed
from othello_gym.data.games import Games
from othello_gym.engine.rules import SIZES
from othello_gym.errors import one_of, whole
from othello_gym.markdown import printable
from othello_gym.play import statistics
from othello_gym.play.batches import Batch
from othello_gym.play.jobs import run_job
from othello_gym.play.openings import draw_openings, up_to_symmetry
from othello_gym.play.scheduling import count_workers
from othello_gym.storage import PathLike

STANDARD_GAMES = 1200
MOST_GAMES = 10_000_000
FORMAT = storage.Format("match", 1)

_GAMES_PER_BATCH = 60  # part of what a seed means: changing it changes the games
_MATCH_STREAM = 1  # keeps a match's seeds apart from those of a collection with the same seed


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
    """True for the standard openings, false for the start position alone."""
    as_black: Tally
    as_white: Tally
    interval: tuple[float, float]
    """The score's 95% interval."""
    distinct_games: int
    """Games that differ by more than a symmetry."""
    played: Games = field(repr=False, compare=False)
    """The games: first those as Black, then the same openings as White."""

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
        start = "the standard openings" if self.openings else "the start position"
        rows = [("as Black", self.as_black), ("as White", self.as_white), ("total", self.total)]
        return "\n".join(
            [
                printable(f"{self.agent} against {self.opponent}"),
                f"{self.games:,} games ({self.distinct_games:,} distinct) from {start}",
                f"{'':8} {'wins':>7} {'draws':>7} {'losses':>7} {'score':>7}",
                *(f"{n:8} {t.wins:7} {t.draws:7} {t.losses:7} {t.score:7.3f}" for n, t in rows),
                "Score {:.3f} (95% interval {:.3f} to {:.3f})".format(self.score, *self.interval),
                "Elo {:+.0f} ({:+.0f} to {:+.0f})".format(self.elo, *self.elo_interval),
            ]
        )


def match(
    agent: AgentLike,
    opponent: AgentLike,
    *,
    games: int = STANDARD_GAMES,
    size: int = 6,
    seed: int = 0,
    openings: bool = True,
    out: PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> MatchResult:
    """Play the standard match: each opening with both colours, the set repeated with fresh seeds.

    Args:
        games: rounded up to an even number. A multiple of 120 plays all openings equally often.
        openings: False plays every game from the start position.
        out: a folder that keeps the games as a data set. The same call goes on where it stopped.
        workers: threads; by default one for each core. The result does not depend on it.
        executor: plays the batches in place of our threads, such as a process pool or Dask's.
    """
    size, workers = one_of("board size", size, SIZES), count_workers(workers)
    pairs, seed = (whole("games", games, 1, MOST_GAMES) + 1) // 2, whole("seed", seed, 0)
    first, second = Player(agent), Player(opponent)
    rng = np.random.default_rng(seed)
    lines = draw_openings(pairs, size, rng) if openings else np.empty((pairs, 0), np.int8)
    batches = [
        Batch(
            black,
            white,
            size,
            openings=lines[start : start + _GAMES_PER_BATCH],
            seed=derive_seed(seed, _MATCH_STREAM, color, start),
        )
        for color, (black, white) in enumerate([(first, second), (second, first)])
        for start in range(0, pairs, _GAMES_PER_BATCH)
    ]
    settings = {"match": [first.label, second.label], "games": 2 * pairs, "seed": seed}
    played = run_job(
        f"{first.label} against {second.label}",
        batches,
        settings | {"openings": bool(openings)},
        out=out,
        workers=workers,
        executor=executor,
        progress=progress,
    )
    scores, distinct_pairs = pair_results(played)
    as_black, as_white = (Tally(*(int((s == x).sum()) for x in (1, 0.5, 0))) for s in scores)
    return MatchResult(
        first.label,
        second.label,
        size,
        seed,
        bool(openings),
        as_black,
        as_white,
        interval=statistics.score_interval(scores.mean(axis=0), distinct_pairs),
        distinct_games=len(np.unique(up_to_symmetry(played.moves, size), axis=0)),
        played=played,
    )


def pair_results(played: Games) -> tuple[np.ndarray, int]:
    """The first agent's scores `(colour, pair)` in a match's games, and how many pairs differ."""
    for_black = np.sign(played.discs[:, 0] - played.discs[:, 1]).reshape(2, -1)
    pairs = np.hstack(np.split(up_to_symmetry(played.moves, played.size), 2))
    return (1 + for_black * [[1], [-1]]) / 2, len(np.unique(pairs, axis=0))
