"""How much each learner makes of a minute on one core, from nothing."""

import functools
import time
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import maskable_ppo
import stock_dqn
from stable_baselines3 import DQN
from stable_baselines3.common.callbacks import ConvertCallback, EveryNTimesteps

from benchmarks import Section
from othello_agents import OthelloDQN, side_by_side
from othello_agents.sb3 import SB3Agent, SB3VecEnv
from othello_gym import match

SECONDS, GAMES = 60.0, 360
OPPONENTS = ("mcts:100", "mcts:1000")
ROUNDS, SHOWN = 12, (1, 4, 12)

Learn = Callable[[int, Callable[[Any], None]], None]
"""Trains a new model for so many steps, and hands over its agent after each of `ROUNDS` parts."""


def ours(network: str, steps: int, keep: Callable[[Any], None]) -> None:
    def evaluate(model: OthelloDQN) -> dict[str, float]:
        keep(model.as_agent())
        return {}

    model = OthelloDQN(network, reward="margin", seed=0, device="cpu")
    model.learn_by_self_play(steps, rounds=ROUNDS, evaluate=evaluate, progress=False)


def stock(steps: int, keep: Callable[[Any], None]) -> None:
    env = gym.make(**stock_dqn.ENVIRONMENT)
    _learn(DQN(env=env, seed=0, device="cpu", **stock_dqn.SETTINGS), steps, keep)


def masked_ppo(steps: int, keep: Callable[[Any], None]) -> None:
    env = SB3VecEnv(gym.make_vec(maskable_ppo.ENV_ID, 256, **maskable_ppo.OPTIONS))
    _learn(maskable_ppo.make_model(env, seed=0), steps * maskable_ppo.ROWS_PER_ROLLOUT, keep)


def _learn(model: Any, steps: int, keep: Callable[[Any], None]) -> None:
    def look(*_: Any) -> bool:
        if model.num_timesteps < steps:
            keep(SB3Agent(model))
        return True

    model.learn(steps, EveryNTimesteps(steps // ROUNDS, ConvertCallback(look)))
    keep(SB3Agent(model))


LEARNERS: dict[str, Learn] = {
    "afterstate DQN (applies the rules for one move)": functools.partial(ours, "afterstate"),
    "plain DQN": functools.partial(ours, "plain"),
    "stock SB3 DQN": stock,
    "MaskablePPO": masked_ppo,
}


def snapshots(learn: Learn, steps: int) -> list[tuple[float, Any]]:
    """The CPU seconds so far and the agent, after each round."""
    began, kept = time.process_time(), list[tuple[float, Any]]()
    learn(steps, lambda agent: kept.append((time.process_time() - began, agent)))
    return kept


def curve(learn: Learn, seconds: float) -> list[tuple[float, Any]]:
    """Learning rates fade by the step, so trials first find how many steps fill the time."""
    steps = ROUNDS
    while True:
        trial = snapshots(learn, steps)
        taken = (trial[-1][0] - trial[0][0]) * ROUNDS / (ROUNDS - 1)  # without compiling
        if taken > seconds / 25:
            return snapshots(learn, ROUNDS * max(1, round(steps * seconds / taken / ROUNDS)))
        steps *= 3


def speed(seconds: float = SECONDS, games: int = GAMES) -> Section:
    rows = []
    for name, learn in LEARNERS.items():
        (kept,) = side_by_side(functools.partial(curve, learn, seconds))  # on one thread
        for taken, agent in (kept[number - 1] for number in SHOWN):
            results = [match(agent, rival, games=games, progress=False) for rival in OPPONENTS]
            scores = ["{:.3f} ({:.3f} to {:.3f})".format(r.score, *r.interval) for r in results]
            rows.append([name, f"{taken:.0f}", *scores])
    return (
        "Learning speed",
        f"6x6, from nothing, with the margin reward: one run of about {seconds:g} CPU seconds each,"
        " on one thread. Ours play against themselves with their default settings. The other two"
        " play against random with the settings of `stock_dqn.py` and `maskable_ppo.py`. Earlier"
        " rows are from the same run, before its learning rate has faded. Scores are from"
        f" {games:,} games without search, with 95% intervals.",
        ["Learner", "CPU seconds", *(f"Against {rival}" for rival in OPPONENTS)],
        rows,
    )
