"""From results to scores, intervals and ratings."""

import math

import numpy as np

Z_95 = 1.959964


def score_interval(pair_scores: np.ndarray, distinct: int) -> tuple[float, float]:
    """A 95% interval for the mean score of pairs of games, of which `distinct` differ.

    It is the normal interval after adding z^2 imaginary pairs, half of them lost and half won.
    For all-or-nothing pairs that is Agresti and Coull's (1998), and a clean sweep keeps a width.
    """
    added = Z_95**2
    samples = distinct + added
    mean = (distinct * pair_scores.mean() + added / 2) / samples
    mean_square = (distinct * (pair_scores**2).mean() + added / 2) / samples
    half_width = Z_95 * math.sqrt((mean_square - mean**2) / samples)
    return max(0.0, float(mean - half_width)), min(1.0, float(mean + half_width))


def elo(score: float) -> float:
    """The rating difference that predicts a score; infinite for 0 and 1."""
    if not 0 < score < 1:
        return math.copysign(math.inf, score - 0.5)
    return 400 * math.log10(score / (1 - score))
