"""Environment steps a second, and the time to the first one."""

import statistics
import subprocess
import sys
from collections.abc import Callable

import gymnasium as gym
import numpy as np

from benchmarks import Section, timed

BOARDS, PLIES, REPEATS = 1024, 56, 15
FIRST_STEP = "import gymnasium as g; e = g.make('othello_gym:Othello6x6-v0'); e.reset(); e.step(22)"


def random_legal(masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(masks.shape) * masks).argmax(axis=1)


def our_vector(seed: int) -> float:
    env = gym.make_vec("othello_gym:Othello8x8-v0", BOARDS, opponent=None)
    rng, seconds = np.random.default_rng(seed), 0.0
    _, info = env.reset(seed=seed)
    for _ in range(PLIES):
        (*_, info), took = timed(env.step, random_legal(info["action_mask"], rng))
        seconds += took
    return BOARDS * PLIES / seconds


def pgx_vector() -> Callable[[int], float]:
    import jax
    import pgx

    jax.config.update("jax_platforms", "cpu")
    env = pgx.make("othello")
    start, step = jax.jit(jax.vmap(env.init)), jax.jit(jax.vmap(env.step))

    def rate(seed: int) -> float:
        rng, seconds = np.random.default_rng(seed), 0.0
        state = start(jax.random.split(jax.random.key(seed), BOARDS))
        for _ in range(PLIES):
            actions = jax.numpy.asarray(random_legal(np.asarray(state.legal_action_mask), rng))
            state, took = timed(lambda *args: jax.block_until_ready(step(*args)), state, actions)
            seconds += took
        return BOARDS * PLIES / seconds

    return rate


def vector() -> Section:
    ours, theirs = (
        statistics.median(map(rate, range(REPEATS))) for rate in (our_vector, pgx_vector())
    )
    return (
        "Vector environment",
        f"8x8, {BOARDS:,} boards, both sides played by the caller with random legal moves, with"
        f" observations and masks. Only `step` is timed; the median of {REPEATS} runs.",
        ["Environment", "Steps/s", "x Pgx"],
        [
            ["othello-gym, one core", f"{ours:,.0f}", f"{ours / theirs:.1f}"],
            ["Pgx, jitted, all cores", f"{theirs:,.0f}", "1.0"],
        ],
    )


def single_rate(name: str, steps: int = 30_000) -> float:
    """Choose random legal actions in one pass, and time their replay under the same seed."""
    env, actions = gym.make(name), []
    env.action_space.seed(0)
    _, info = env.reset(seed=0)
    for _ in range(steps):
        actions.append(env.action_space.sample(info.get("action_mask")))
        _, _, terminated, truncated, info = env.step(actions[-1])
        if terminated or truncated:
            _, info = env.reset()

    def replay() -> None:
        env.reset(seed=0)
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()

    return steps / statistics.median(timed(replay)[1] for _ in range(5))


def single() -> Section:
    ours, pole = single_rate("othello_gym:Othello6x6-v0"), single_rate("CartPole-v1")
    starts = [
        timed(subprocess.run, [sys.executable, "-c", FIRST_STEP], check=True) for _ in range(5)
    ]
    return (
        "Single environment",
        "`gym.make` with its defaults, resets included. A new process reaches Othello's first step"
        f" and exits in {statistics.median(s for _, s in starts):.2f} s, with a warm cache.",
        ["Environment", "Steps/s", "x CartPole"],
        [
            ["Othello6x6-v0 against random", f"{ours:,.0f}", f"{ours / pole:.2f}"],
            ["CartPole-v1", f"{pole:,.0f}", "1.00"],
        ],
    )
