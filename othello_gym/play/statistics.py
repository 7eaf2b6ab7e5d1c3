"""Confidence intervals and Elo ratings."""

import math

import numpy as np

Z_95 = 1.959964
Z_SEQUENTIAL = 2.5
"""Replaces `Z_95` after a sequential test, which tends to stop when the score is off by chance.
In simulations this covers at least 95% for every true score, where `Z_95` covers as few as 86%."""
PAIR_SCORES = np.linspace(0, 1, 5)
"""The mean scores that a pair of games can have."""


def score_interval(
    pair_scores: np.ndarray, distinct: int, sequential: bool = False
) -> tuple[float, float]:
    """A 95% interval for the mean score of pairs of games, of which `distinct` differ.

    It is the normal interval after adding z^2 imaginary pairs, half of them lost and half won.
    For all-or-nothing pairs that is Agresti and Coull's (1998). Unlike the plain normal interval,
    it does not shrink to a point when one agent wins every game.
    """
    z = Z_SEQUENTIAL if sequential else Z_95
    added = z**2
    samples = distinct + added
    mean = (distinct * pair_scores.mean() + added / 2) / samples
    mean_square = (distinct * (pair_scores**2).mean() + added / 2) / samples
    half_width = z * math.sqrt((mean_square - mean**2) / samples)
    return max(0.0, float(mean - half_width)), min(1.0, float(mean + half_width))


def elo(score: float) -> float:
    """The rating difference that predicts a score; infinite for 0 and 1."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))


def expected_score(elo: float) -> float:
    """The score that a rating difference predicts."""
    return 1 / (1 + 10 ** (-elo / 400))


def ratings(points: np.ndarray, games: np.ndarray, anchor: int) -> np.ndarray:
    """The Elo ratings that make a cross table most likely (Bradley-Terry), 0 at the anchor.

    `points[i, j]` is what `i` scored in `games[i, j]` games against `j`. One imaginary draw in
    each pairing keeps the rating of an unbeaten player finite.
    """
    met = games > 0
    points, games = points + met / 2, games + met
    free, strength = np.arange(len(points)) != anchor, np.zeros(len(points))
    for _ in range(200):  # Newton's method, with a cap on the step
        expected = 1 / (1 + np.exp(strength[None, :] - strength[:, None]))
        slope = (points - games * expected).sum(axis=1)
        weight = games * expected * (1 - expected)
        curvature = np.diag(weight.sum(axis=1)) - weight
        step = np.linalg.solve(curvature[np.ix_(free, free)], slope[free])
        strength[free] += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    return strength * 400 / math.log(10)
