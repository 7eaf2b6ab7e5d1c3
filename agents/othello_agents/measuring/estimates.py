"""Mean scores over training seeds, and their differences, with confidence intervals."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from othello_gym.play.results import MatchResult
from othello_gym.play.statistics import Z_95


class Estimate(NamedTuple):
    """A value and the ends of its 95% confidence interval."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        return "{} ({} to {})".format(*(format(number, spec or ".3f") for number in self))

    def __str__(self) -> str:
        return format(self)


def score(matches: Sequence[MatchResult]) -> Estimate:
    """One match's score, or the mean over seeds with Student's interval.

    The interval is never narrower than the sampling error of the games, even if the seeds agree.
    """
    mean = float(np.mean([match.score for match in matches]))
    below, above = (np.mean([m.interval for m in matches], axis=0) - mean) / math.sqrt(len(matches))
    over_seeds = student(len(matches) - 1) * _seed_error(matches) if len(matches) > 1 else 0.0
    low, high = mean + min(below, -over_seeds), mean + max(above, over_seeds)
    return Estimate(mean, max(0.0, float(low)), min(1.0, float(high)))


def difference(first: Sequence[MatchResult], second: Sequence[MatchResult]) -> Estimate:
    """The first mean score minus the second, with Welch's interval."""
    arms = first, second
    variances = [max(_seed_error(arm), _game_error(arm)) ** 2 for arm in arms]
    welch = sum(v**2 / (len(arm) - 1) for v, arm in zip(variances, arms, strict=True) if arm[1:])
    half = (student(sum(variances) ** 2 / welch) if welch else Z_95) * math.sqrt(sum(variances))
    gap = score(first).value - score(second).value
    return Estimate(gap, max(-1.0, gap - half), min(1.0, gap + half))


def student(freedom: float) -> float:
    """How many standard errors a 95% interval reaches to each side, by Student's t."""
    # With t = sqrt(freedom) * tan(angle), the density is cos(angle) ** (freedom - 1).
    edges = np.linspace(0, math.pi / 2, 100_001)
    shares = np.cumsum(np.cos((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    angle = np.interp(0.95 * shares[-1], shares, edges[1:])
    return math.sqrt(freedom) * math.tan(angle)


def by_budget(scores: Mapping[str, Estimate]) -> dict[int, Estimate]:
    """The scores against plain MCTS by its simulations, fewest first."""
    found = ((re.fullmatch(r"mcts:([0-9]+)", name), score) for name, score in scores.items())
    return dict(sorted((int(name[1]), score) for name, score in found if name))


def equal_budget(scores: Mapping[int, Estimate]) -> int | None:
    """The simulations at which the score first falls through 0.5, on a logarithmic scale."""
    for (few, (above, *_)), (many, (below, *_)) in itertools.pairwise(scores.items()):
        if above >= 0.5 > below:
            budget = few * (many / few) ** ((above - 0.5) / (above - below))
            return round(round(budget, 1 - math.floor(math.log10(budget))))
    return None


def _seed_error(matches: Sequence[MatchResult]) -> float:
    scores = [match.score for match in matches]
    return float(np.std(scores, ddof=1)) / math.sqrt(len(scores)) if scores[1:] else 0.0


def _game_error(matches: Sequence[MatchResult]) -> float:
    """The standard error of the mean score that comes from the games alone."""
    errors = [(match.interval[1] - match.interval[0]) / (2 * Z_95) for match in matches]
    return math.hypot(*errors) / len(matches)
