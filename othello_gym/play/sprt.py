"""The sequential probability ratio test (SPRT), which stops a match once its result is clear.

This is the pentanomial test with logistic Elo that chess programmers know from fastchess. A sample
is a pair of games from one opening, in which an agent scores 0, 1/2, 1, 3/2 or 2 points.
"""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from othello_gym.errors import OthelloError, check_float
from othello_gym.play.statistics import PAIR_SCORES, expected_score, score_interval

ERROR_RATE = 0.05
"""The chance of accepting H1 when H0 is true (alpha), and of the opposite mistake (beta)."""
BOUND = math.log((1 - ERROR_RATE) / ERROR_RATE)

_MAX_ELO = 1000
_UNSEEN_COUNT = 1e-3  # replaces a count of zero, so that every mean score remains possible


@dataclass(frozen=True)
class SPRT:
    """The state of a sequential test between two hypotheses about an Elo difference.

    Attributes:
        elo0: The difference under the hypothesis H0.
        elo1: The larger difference under the hypothesis H1.
        counts: How many pairs of games scored 0, 1/2, 1, 3/2 and 2 points.
    """

    elo0: float
    elo1: float
    counts: tuple[int, ...] = (0, 0, 0, 0, 0)

    @classmethod
    def from_hypotheses(cls, hypotheses: Any) -> Self:
        """Start a test from the `sprt` argument of `match`."""
        given = list(hypotheses) if isinstance(hypotheses, Iterable) else []
        if len(given) == 2:
            elo0, elo1 = (check_float("an Elo of sprt", x, -_MAX_ELO, _MAX_ELO) for x in given)
            if elo0 < elo1:
                return cls(elo0, elo1)
        raise OthelloError(
            f"sprt takes two Elo differences, the smaller first, such as (0, 20); got {hypotheses}"
        )

    def updated(self, pair_scores: Iterable[float]) -> Self:
        """Return the test after more pairs, each given by the mean score of its two games."""
        added = np.equal.outer(list(pair_scores), PAIR_SCORES).sum(axis=0)
        return replace(self, counts=tuple((self.counts + added).tolist()))

    @property
    def llr(self) -> float:
        """The log-likelihood ratio of H1 to H0."""
        counts = [count or _UNSEEN_COUNT for count in self.counts]
        return _log_likelihood(counts, self.elo1) - _log_likelihood(counts, self.elo0)

    @property
    def decision(self) -> Literal["H0", "H1"] | None:
        """The accepted hypothesis, or None while `llr` lies between -2.94 and 2.94."""
        llr = self.llr
        return "H1" if llr >= BOUND else "H0" if llr <= -BOUND else None

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% confidence interval of the score, which allows for stopping at a decision."""
        return score_interval(np.repeat(PAIR_SCORES, self.counts), sum(self.counts), True)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON."""
        return asdict(self) | {"llr": self.llr, "decision": self.decision}

    def __str__(self) -> str:
        conclusion = {
            "H1": f"H1 accepted, the Elo difference is more than {self.elo0:g}",
            "H0": f"H0 accepted, the Elo difference is less than {self.elo1:g}",
            None: "no decision yet",
        }[self.decision]
        return (
            f"SPRT ({self.elo0:g}, {self.elo1:g}) after {sum(self.counts):,} pairs: {conclusion}"
            f" (LLR {self.llr:+.2f}, bounds -{BOUND:.2f} and +{BOUND:.2f})"
        )


def _log_likelihood(counts: list[float], elo: float) -> float:
    """The highest log-likelihood of any distribution with this Elo, up to a constant.

    That distribution is proportional to `count / (1 + multiplier * deviation)`, with the Lagrange
    multiplier that makes the mean deviation zero. Bisection finds the multiplier.
    """
    terms = list(zip(counts, (PAIR_SCORES - expected_score(elo)).tolist(), strict=True))
    low, high = -1 / terms[-1][1], -1 / terms[0][1]
    for _ in range(45):
        multiplier = (low + high) / 2
        if sum(count * deviation / (1 + multiplier * deviation) for count, deviation in terms) > 0:
            low = multiplier
        else:
            high = multiplier
    return -sum(count * math.log1p(multiplier * deviation) for count, deviation in terms)
