"""Tournaments: every agent against every other, and ratings from the results."""

import contextlib
import itertools
from collections.abc import Iterable, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player
from othello_gym.display.hypertext import html_table
from othello_gym.display.markdown import table
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice
from othello_gym.play import statistics
from othello_gym.play.arena import STANDARD_GAMES, match
from othello_gym.play.openings import Openings, OpeningsLike
from othello_gym.play.results import MatchResult, pair_results
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

ANCHOR = "mcts:100"
FORMAT = storage.Format("tournament", 1)

_RESAMPLES = 1000


class Rating(NamedTuple):
    """An Elo rating and its 95% interval."""

    elo: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.elo:+.0f} ({self.low:+.0f} to {self.high:+.0f})"


@dataclass(frozen=True)
class TournamentResult:
    """Matches, and the ratings that they imply with mcts:100 at 0."""

    matches: tuple[MatchResult, ...]
    ratings: dict[str, Rating]
    """By label, best first."""

    @classmethod
    def from_matches(cls, matches: Sequence[MatchResult]) -> "TournamentResult":
        """Ratings from any matches that connect all their agents with mcts:100."""
        names = list(dict.fromkeys(name for m in matches for name in (m.agent, m.opponent)))
        reached = {ANCHOR}
        for _, m in itertools.product(names, matches):
            reached |= {m.agent, m.opponent} if reached & {m.agent, m.opponent} else set()
        if reached != set(names):
            raise OthelloError(f"ratings need matches that connect every agent with {ANCHOR}")
        rng = np.random.default_rng(0)
        games = np.zeros((len(names), len(names)))
        points = np.zeros((1 + _RESAMPLES, *games.shape))  # the real table, then the resampled
        for m in matches:
            i, j = names.index(m.agent), names.index(m.opponent)
            scores = np.concatenate([[m.score], _resampled_scores(m, rng)])
            games[[i, j], [j, i]] += m.games
            points[:, i, j] += scores * m.games
            points[:, j, i] += (1 - scores) * m.games
        real, *others = (statistics.ratings(each, games, names.index(ANCHOR)) for each in points)
        # The resamples' imaginary pairs pull them towards 0, so only their spread is used.
        low, middle, high = np.percentile(others, [2.5, 50, 97.5], axis=0)
        rows = np.stack([real, real + low - middle, real + high - middle], axis=1).tolist()
        return cls(tuple(matches), {names[i]: Rating(*rows[i]) for i in np.argsort(-real)})

    def score(self, agent: str, opponent: str) -> float | None:
        """One agent's score against another, or None if they did not meet."""
        for m in self.matches:
            if (m.agent, m.opponent) in ((agent, opponent), (opponent, agent)):
                return m.score if m.agent == agent else 1 - m.score
        return None

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON."""
        return FORMAT.stamp(
            {
                "anchor": ANCHOR,
                "ratings": {name: rating._asdict() for name, rating in self.ratings.items()},
                "matches": [m.to_dict() for m in self.matches],
            }
        )

    def __str__(self) -> str:
        return table(*self._cross_table(), left=2)

    def _repr_html_(self) -> str:
        caption = f"Ratings with {ANCHOR} at 0, and each row's score against each column."
        return html_table(caption, *self._cross_table())

    def _cross_table(self) -> tuple[list[Any], list[list[Any]]]:
        def cell(agent: str, opponent: str) -> str:
            score = self.score(agent, opponent)
            return "" if score is None else f"{score:.3f}"

        places = range(1, len(self.ratings) + 1)
        rows = [
            [place, name, rating, *(cell(name, other) for other in self.ratings)]
            for place, (name, rating) in zip(places, self.ratings.items(), strict=True)
        ]
        return ["#", "Agent", "Elo (95% interval)", *places], rows


def tournament(
    agents: Iterable[AgentLike],
    *,
    games: int = STANDARD_GAMES,
    size: int = 6,
    seed: int = 0,
    openings: OpeningsLike = True,
    out: PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> TournamentResult:
    """Play a standard match between every two agents. mcts:100 takes part, as the anchor.

    The options are those of `match`; `out` gets a subfolder for each pairing.
    """
    chosen = Openings.of(openings, check_choice("board size", size, SIZES))
    shared: dict[str, Any] = {"games": games, "size": size, "seed": seed, "openings": chosen}
    shared |= {"workers": workers, "executor": executor, "progress": progress}
    with contextlib.ExitStack() as stack:
        players = _field([stack.enter_context(Player(agent)) for agent in agents])
        folder = None if out is None else stack.enter_context(storage.locked(out))
        matches = [
            match(a, b, out=folder and folder / f"{i}-{j}", **shared)
            for (i, a), (j, b) in itertools.combinations(enumerate(players), 2)
        ]
    return TournamentResult.from_matches(matches)


def _field(entered: list[Player]) -> list[Player]:
    """The players with the anchor."""
    labels = [player.label for player in entered]
    if repeated := {label for label in labels if labels.count(label) > 1}:
        raise OthelloError(
            f"{min(repeated)} is entered twice; give each agent its own spec or name"
        )
    if not set(labels) - {ANCHOR}:
        raise OthelloError(f"a tournament needs an agent besides {ANCHOR}")
    return entered if ANCHOR in labels else [*entered, Player(ANCHOR)]


def _resampled_scores(result: MatchResult, rng: np.random.Generator) -> np.ndarray:
    """Scores that the match might as well have had: a Bayesian bootstrap over its distinct pairs.

    Half an imaginary pair lost and half won (Jeffreys' prior) let a clean sweep vary too.
    """
    scores, distinct = pair_results(result.played)
    levels = np.linspace(0, 1, 5)
    shares = (scores.mean(axis=0)[:, None] == levels).mean(axis=0)
    return rng.dirichlet(shares * distinct + [0.5, 1e-9, 1e-9, 1e-9, 0.5], _RESAMPLES) @ levels
