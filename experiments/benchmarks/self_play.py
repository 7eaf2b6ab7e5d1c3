"""How fast AlphaZero and MuZero train by self-play, and how much memory that takes."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor

from benchmarks import Section
from benchmarks.memory import peak_megabytes
from othello_agents import AlphaZero, MuZero

# The learner, its network, the board size, and how many iterations are timed.
CASES: list[tuple[type[AlphaZero | MuZero], str, int, int]] = [
    (AlphaZero, "afterstate", 6, 12),
    (AlphaZero, "afterstate", 8, 6),
    (AlphaZero, "plain", 6, 12),
    (MuZero, "patterns", 6, 6),
]


def measure(
    learner: type[AlphaZero | MuZero], network: str, size: int, iterations: int
) -> list[str]:
    """Run this in a new process, so that the peak is its own."""
    model = learner(network, size=size, seed=0, device="cpu")
    config, rates = model.config, []
    model.learn_by_self_play(1, progress=False)  # compiles, and fills the buffer
    for workers in (1, None):
        start, steps = time.perf_counter(), iterations * config.interval
        model.learn_by_self_play(steps, rounds=1, workers=workers, progress=False)
        rates.append(f"{iterations * config.games / (time.perf_counter() - start):,.0f}")
    name = f"{learner.__name__}, {network} network, {size}x{size}"
    return [
        name,
        f"{config.search.method}, {config.simulations}",
        *rates,
        f"{peak_megabytes():,.0f}",
    ]


def speed() -> Section:
    rows = []
    for case in CASES:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows.append(pool.submit(measure, *case).result())
    return (
        "Self-play",
        "Games per second of `learn_by_self_play` with each network's default hyperparameters,"
        " including the gradient updates, over the first few iterations. The peak memory is that"
        " of the whole process. The afterstate network applies the rules for one move.",
        ["Learner", "Search, simulations", "One core", "All cores", "Peak MB"],
        rows,
    )
