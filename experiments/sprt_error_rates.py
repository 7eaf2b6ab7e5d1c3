"""Measure how often the sequential test accepts the wrong hypothesis, and how often the
interval after it holds the true score."""

import numpy as np

from othello_gym import SPRT, OthelloError, match
from othello_gym.cli import run_script

PAIRS_PER_CHECK = 30  # as in a match
PAIR_SCORES = np.linspace(0, 1, 5)
# The shares of pairs that score 0, 1/2, 1, 3/2 and 2 points between equal players.
KINDS = {
    "independent games": [0.23, 0.04, 0.46, 0.04, 0.23],
    "openings decide most pairs": [0.04, 0.02, 0.88, 0.02, 0.04],
}


def shifted(shares: list[float], elo: float) -> np.ndarray:
    """Tilt the shares of an even match so that their mean score is that of an Elo difference."""
    deviations = PAIR_SCORES - 0.5
    advantage = 1 / (1 + 10 ** (-elo / 400)) - 0.5
    return np.array(shares) * (1 + deviations * advantage / (deviations**2 @ shares))


def simulate(shares: np.ndarray, test: SPRT, rng: np.random.Generator) -> SPRT:
    """Feed random pairs to a test until it decides."""
    while test.decision is None:
        test = test.updated(rng.choice(PAIR_SCORES, PAIRS_PER_CHECK, p=shares))
    return test


def print_row(title: str, true_elo: float, tests: list[SPRT]) -> None:
    wrong = {tests[0].elo0: "H1", tests[0].elo1: "H0"}.get(true_elo)
    errors = share([test.decision == wrong for test in tests]) if wrong else ""
    score = 1 / (1 + 10 ** (-true_elo / 400))
    covered = share([low <= score <= high for low, high in (test.interval for test in tests)])
    games = 2 * np.mean([sum(test.counts) for test in tests])
    print(f"| {title} | {true_elo:g} | {errors} | {covered} | {games:,.0f} |")


def share(events: list[bool]) -> str:
    mean = np.mean(events)
    return f"{mean:.1%} ± {1.96 * np.sqrt(mean * (1 - mean) / len(events)):.1%}"


def main(*, elo: float = 20, simulations: int = 2000, matches: int = 300, seed: int = 0) -> None:
    """Run many tests of (0, ELO) in which the true difference is 0, ELO or halfway between.

    Args:
        elo: The difference under H1, at most 25.
        simulations: How many tests to run on simulated results, for each row.
        matches: How many tests to run on real games between two equal players.
        seed: The same seed gives the same table.
    """
    if not 0 < elo <= 25:
        raise OthelloError(f"elo must be above 0 and at most 25, not {elo:g}")
    rng = np.random.default_rng(seed)
    print("| Results | True Elo | Wrong decisions | Interval holds the true score | Mean games |")
    print("|---|---:|---:|---:|---:|")
    for title, even in KINDS.items():
        for true_elo in (0, elo / 2, elo):
            shares = shifted(even, true_elo)
            tests = [simulate(shares, SPRT(0, elo), rng) for _ in range(simulations)]
            print_row(f"simulated, {title}", true_elo, tests)
    seeds = rng.integers(2**32, size=matches).tolist()
    results = (match("random", "random", sprt=(0, elo), seed=s, progress=False) for s in seeds)
    print_row("real games, random against random", 0, [r.sprt for r in results if r.sprt])


if __name__ == "__main__":
    run_script(main)
