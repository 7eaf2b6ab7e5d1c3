"""Tournaments: every agent against every other, and ratings from the results."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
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
from othello_gym.play.results import REPEATS_NOTICE, GamePair, MatchResult
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

ANCHOR = "mcts:100"
FORMAT = storage.Format("tournament", 1)

_RESAMPLES = 1000


class Rating(NamedTuple):
    """An Elo rating and its 95% confidence interval."""

    elo: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.elo:+.0f} ({self.low:+.0f} to {self.high:+.0f})"


@dataclass(frozen=True)
class TournamentResult:
    """Matches and the Elo ratings that follow from them, with mcts:100 at 0.

    Attributes:
        matches: The matches, in which each agent has the name that it has in `ratings`.
        ratings: Each agent's `(elo, low, high)` by name, best first.
    """

    matches: tuple[MatchResult, ...]
    ratings: dict[str, Rating]

    @classmethod
    def from_matches(cls, matches: Sequence[MatchResult]) -> "TournamentResult":
        """Rate the agents of any matches.

        Agents with one label are one player only if they have the same fingerprint or, without
        one, are the same object or spec. Otherwise the second is named "label #2". Games that
        appear in several matches count once.

        Args:
            matches: Matches on one board size that connect every agent with mcts:100, directly or
                through other agents.
        """
        matches = _with_unique_names(matches)
        if len({m.size for m in matches}) > 1:
            raise OthelloError("ratings need matches on one board size")
        names = list(dict.fromkeys(name for m in matches for name in (m.agent, m.opponent)))
        reached = {ANCHOR}
        for _, m in itertools.product(names, matches):
            reached |= {m.agent, m.opponent} if reached & {m.agent, m.opponent} else set()
        if reached != set(names) or len(names) < 2:
            apart = ", ".join(name for name in names if name not in reached)
            raise OthelloError(
                f"ratings need matches that connect every agent with {ANCHOR}; without: {apart}"
            )

        rng = np.random.default_rng(0)
        games = np.zeros((len(names), len(names)))
        points = np.zeros((1 + _RESAMPLES, *games.shape))  # the real table, then the resampled ones
        for m in matches:
            i, j = names.index(m.agent), names.index(m.opponent)
            if i != j and not games[i, j]:
                pair_scores, distinct = _pooled_pairs(matches, m.agent, m.opponent)
                scores = np.append(pair_scores.mean(), _resample(pair_scores, distinct, rng))
                games[i, j] = games[j, i] = 2 * len(pair_scores)
                points[:, i, j], points[:, j, i] = scores * games[i, j], (1 - scores) * games[i, j]
        real, *resampled = (statistics.ratings(p, games, names.index(ANCHOR)) for p in points)
        # The prior pulls the resampled ratings towards 0, so only their spread is used.
        low, median, high = np.percentile(resampled, [2.5, 50, 97.5], axis=0)
        rows = np.stack([real, real + low - median, real + high - median], axis=1).tolist()
        return cls(tuple(matches), {names[i]: Rating(*rows[i]) for i in np.argsort(-real)})

    def score(self, agent: str, opponent: str) -> float | None:
        """Return one agent's score against another, or None if they did not play each other."""
        for m in self.matches:
            if (m.agent, m.opponent) in ((agent, opponent), (opponent, agent)):
                score = float(_pooled_pairs(self.matches, m.agent, m.opponent)[0].mean())
                return score if m.agent == agent else 1 - score
        return None

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON."""
        return FORMAT.stamp(
            {
                "anchor": ANCHOR,
                "ratings": {name: rating._asdict() for name, rating in self.ratings.items()},
                "matches": [m.to_dict() for m in self.matches],
            }
        )

    def __str__(self) -> str:
        return "\n\n".join([table(*self._cross_table(), left=2), *self._notices()])

    def _repr_html_(self) -> str:
        caption = f"Ratings with {ANCHOR} at 0, and each row's score against each column."
        return html_table(" ".join([caption, *self._notices()]), *self._cross_table())

    def _notices(self) -> list[str]:
        count = sum(m.repeats_games for m in self.matches)
        return [f"{count} of the {len(self.matches)} matches {REPEATS_NOTICE}."] if count else []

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
    agents: Iterable[AgentLike] | Mapping[str, AgentLike],
    *,
    games: int = STANDARD_GAMES,
    size: int = 6,
    seed: int = 0,
    openings: OpeningsLike = True,
    out: PathLike | None = None,
    resume: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> TournamentResult:
    """Play a match between every two agents, and rate them.

    Args:
        agents: A list of specs, agents or models, or a dict that gives each a name. mcts:100 always
            takes part, with a rating of 0.
        games: The number of games in each match.
        size: The board size: 4, 6 or 8.
        seed: The same seed gives the same games.
        openings: As in `match`.
        out: A folder that gets a subfolder for each match. An interrupted run resumes from it.
        resume: Use the games in `out` even if an agent is your own code or an outside engine, whose
            changes we cannot detect.
        workers: The number of threads, by default one per core.
        executor: Plays the games instead of our threads.
        progress: Whether to show progress.

    Returns:
        The matches, and Elo ratings with 95% confidence intervals.
    """
    chosen = Openings.of(openings, check_choice("board size", size, SIZES))
    shared: dict[str, Any] = {"games": games, "size": size, "seed": seed, "openings": chosen}
    shared |= {"resume": resume, "workers": workers, "executor": executor, "progress": progress}
    with contextlib.ExitStack() as stack:
        named = agents.items() if isinstance(agents, Mapping) else ((None, x) for x in agents)
        players = _with_anchor([stack.enter_context(Player(x, label=name)) for name, x in named])
        folder = None if out is None else stack.enter_context(storage.locked(out))
        matches = [
            match(a, b, out=folder and folder / f"{i}-{j}", **shared)
            for (i, a), (j, b) in itertools.combinations(enumerate(players), 2)
        ]
    return TournamentResult.from_matches(matches)


def _with_anchor(players: list[Player]) -> list[Player]:
    labels, anchor = [player.label for player in players], Player(ANCHOR)
    if repeated := {label for label in labels if labels.count(label) > 1}:
        raise OthelloError(
            f"{min(repeated)} is entered twice; pass a dict to give each agent its own name"
        )
    if not set(labels) - {ANCHOR}:
        raise OthelloError(f"a tournament needs an agent besides {ANCHOR}")
    if ANCHOR not in labels:
        return [*players, anchor]
    if players[labels.index(ANCHOR)].fingerprint() != anchor.fingerprint():
        raise OthelloError(f"the name {ANCHOR} is reserved for that agent; choose another name")
    return players


def _with_unique_names(matches: Iterable[MatchResult]) -> list[MatchResult]:
    """Rename agents that share a label although they are different players."""
    matches = list(matches)
    labels = {label for m in matches for label in (m.agent, m.opponent)}
    names: dict[tuple[str, str], str] = {}

    def name(label: str, identity: str) -> str:
        if (label, identity) not in names:
            numbered = (f"{label} #{number}" for number in itertools.count(2))
            candidates = itertools.chain([label], (x for x in numbered if x not in labels))
            names[label, identity] = next(x for x in candidates if x not in names.values())
        return names[label, identity]

    return [
        replace(
            m,
            agent=name(m.agent, m.fingerprints[0] or m._tokens[0]),
            opponent=name(m.opponent, m.fingerprints[1] or m._tokens[1]),
        )
        for m in matches
    ]


def _pooled_pairs(
    matches: Iterable[MatchResult], agent: str, opponent: str
) -> tuple[np.ndarray, float]:
    """The agent's score in each pair of games against the opponent, and how many pairs differ.

    A pair counts as often as it occurs within one match, however many matches contain it. After
    a sequential test the pairs count for less, which widens the intervals as in the match.
    """
    pooled, weight = Counter[GamePair](), 1.0
    for m in matches:
        if {m.agent, m.opponent} == {agent, opponent}:
            pooled |= Counter(pair if m.agent == agent else pair.swapped() for pair in m._pairs)
            weight = (statistics.Z_95 / statistics.Z_SEQUENTIAL) ** 2 if m.sprt else weight
    return np.array([pair.score for pair in pooled.elements()]), weight * len(pooled)


def _resample(pair_scores: np.ndarray, distinct: float, rng: np.random.Generator) -> np.ndarray:
    """Draw mean scores by a Bayesian bootstrap over the distinct pairs.

    Jeffreys' prior, half a pair lost and half a pair won, lets scores of 0 and 1 vary too.
    """
    shares = np.equal.outer(pair_scores, statistics.PAIR_SCORES).mean(axis=0)
    prior = [0.5, 1e-9, 1e-9, 1e-9, 0.5]
    return rng.dirichlet(shares * distinct + prior, _RESAMPLES) @ statistics.PAIR_SCORES
