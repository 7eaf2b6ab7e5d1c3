"""What makes a DQN strong? Each arm changes one thing, and is trained with several seeds.

The arm of the stock DQN takes its settings from stock_dqn.py, which must lie beside this file.
"""

import contextlib
import functools
import importlib.util
import math
import tempfile
import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3 import DQN
from stock_dqn import ENVIRONMENT, ROWS_PER_GAME, SETTINGS
from stock_dqn import STEPS as STOCK_STEPS

from othello_agents import (
    OthelloDQN,
    buffer_size_for,
    compare,
    prefill,
    score_against,
    side_by_side,
)
from othello_gym import Games, OthelloError, collect, make_agent, published_grid
from othello_gym.cli import run_script

OPPONENT = "mcts:1000"
STEPS = {"plain": 4000, "afterstate": 4000, "stock": STOCK_STEPS}


@dataclass(frozen=True)
class Arm:
    network: str
    teacher: str = "grid"
    games: int = 10_000
    augment: str = "rotations"
    reward: str = "shaped"
    self_play: float = 0.0  # the share of its steps, which come last
    curve: bool = False  # short matches on the way
    variant: tuple[tuple[str, Any], ...] = ()  # further arguments of OthelloDQN, as pairs


def questions_about(network: str) -> dict[str, dict[str, Arm]]:
    """In each question, the other arms are set against the first."""
    usual = Arm(network, curve=True)
    other = functools.partial(Arm, network)
    return {
        f"Pre-filling, {network}": {
            f"{network}, empty, self-play": other(games=0, self_play=1, curve=True),
            f"{network}, pre-filled, then self-play": other(self_play=0.5, curve=True),
            network: usual,
        },
        f"Reward, {network}": {network: usual}
        | {f"{network}, {r} reward": other(reward=r) for r in ("outcome", "margin", "potential")},
        f"Teacher, {network}": {network: usual}
        | {
            f"{network}, games of {t}": other(teacher=t)
            for t in ("random", "mcts:100", "mcts:1000")
        },
        f"Games, {network}": {network: usual}
        | {f"{network}, {n:,} games": other(games=n) for n in (1000, 100_000)},
    }


QUESTIONS = {
    **questions_about("plain"),
    "Augmentation, plain": {  # the afterstate network is symmetric by itself
        "plain": Arm("plain", curve=True),
        "plain, no augmentation": Arm("plain", augment="none"),
        "plain, 4 that keep the start": Arm("plain", augment="start-symmetries"),
        "plain, all 8 symmetries": Arm("plain", augment="symmetries"),
    },
    "Variants, plain": {
        "plain": Arm("plain", curve=True),
        "plain, double": Arm("plain", variant=(("double", True),)),
        "plain, dueling": Arm("plain", variant=(("dueling", True),)),
        "plain, 3 steps": Arm("plain", variant=(("n_steps", 3),)),
        "plain, prioritized": Arm("plain", variant=(("prioritized", True),)),
    },
    **questions_about("afterstate"),
    "Network": {
        "plain, margin reward": Arm("plain", reward="margin"),
        "afterstate, margin reward": Arm("afterstate", reward="margin"),
        "stock SB3": Arm("stock", reward=ENVIRONMENT["reward"]),
    },
}


@functools.cache
def games_of(teacher: str, count: int, out: Path) -> Games:
    pairings = published_grid() if teacher == "grid" else [(teacher, teacher)]
    folder = out / "games" / f"{teacher}-{count}".replace(":", "")
    return collect(pairings, games=math.ceil(count / len(pairings)), out=folder)


def folder_of(arm: Arm, steps: int, seed: int, out: Path) -> Path:
    return out / "agents" / f"{arm.network}-{zlib.crc32(repr([arm, steps]).encode()):08x}-{seed}"


def trained(arm: Arm, games: Games | None, steps: int, seed: int, folder: Path, quick: bool) -> Any:
    """An arm's agent, which is trained unless the folder has it."""
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch, "agent")  # so that a kill leaves no half of one
            if arm.network == "stock":
                draft.mkdir()
                train_stock(arm, games, steps, seed).save(draft / "model.zip")
            else:
                train(arm, games, steps, seed, quick).as_agent().save(draft)
            draft.rename(folder)
    if arm.network == "stock":
        return make_agent("sb3", path=folder / "model.zip")
    return make_agent("dqn", path=folder, symmetric=False)


def train(arm: Arm, games: Games | None, steps: int, seed: int, quick: bool) -> OthelloDQN:
    rows = max(1_300_000, buffer_size_for(games, arm.augment) if games else 0)
    model = OthelloDQN(
        arm.network, reward=arm.reward, buffer_size=rows, seed=seed, **dict(arm.variant)
    )
    if games:
        prefill(model, games, augment=arm.augment)
    evaluate = score_against(OPPONENT, games=2 if quick else 120, seed=seed) if arm.curve else None
    own = round(arm.self_play * steps)
    for learn, count in ((model.learn_offline, steps - own), (model.learn_by_self_play, own)):
        if count:
            learn(count, rounds=math.ceil(8 * count / steps), evaluate=evaluate, progress=False)
    return model


def train_stock(arm: Arm, games: Games | None, steps: int, seed: int) -> DQN:
    options: dict[str, Any] = ENVIRONMENT | {"reward": arm.reward}
    env = gym.make(**options)
    model = DQN(
        env=env, buffer_size=ROWS_PER_GAME * len(games or ()) + steps, seed=seed, **SETTINGS
    )
    if games:
        prefill(model, games, augment=arm.augment)
    return model.learn(steps)


def main(
    *only: str,
    out: Path = Path("runs/study"),
    seeds: int = 5,
    quick: bool = False,
    resume: bool = False,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Train every arm with every seed, and write report.md.

    Args:
        only: Keep to the questions whose titles hold one of these words, such as plain or reward.
        out: The folder for the report, the games and the agents.
        seeds: The seeds for each arm. Four times as many at least halve the intervals.
        quick: A thousandth of every budget, which only shows that an edited arm runs.
        resume: Reuse the folder's agents, after an interruption or to add seeds or questions. You
            confirm that the code that trained them is unchanged.
        workers: Arms that train at once; by default one for each core.
        cluster: Train and play on the Dask scheduler at this address.
    """
    for word in only:
        if not any(word.lower() in title.lower() for title in QUESTIONS):
            raise OthelloError(f"no question is about {word!r}; they are: {'; '.join(QUESTIONS)}")
    if any(out.glob("agents/*/model.*")) and not resume:
        raise OthelloError(
            f"{out} already holds agents; give --resume to reuse them, or another --out"
        )
    if seeds < 1:
        raise OthelloError(f"seeds must be at least 1, not {seeds}")
    questions = {
        title: arms
        for title, arms in QUESTIONS.items()
        if not only or any(word.lower() in title.lower() for word in only)
    }
    arms = {name: arm for some in questions.values() for name, arm in some.items()}
    steps = {network: max(2, count // 1000) if quick else count for network, count in STEPS.items()}

    def job(arm: Arm, seed: int) -> Callable[[], Any]:
        arm = replace(arm, games=math.ceil(arm.games / 1000)) if quick else arm
        games = games_of(arm.teacher, arm.games, out) if arm.games else None
        folder = folder_of(arm, steps[arm.network], seed, out)
        return functools.partial(trained, arm, games, steps[arm.network], seed, folder, quick)

    with connected(cluster) as executor:
        jobs = [job(arm, seed) for arm in arms.values() for seed in range(seeds)]
        agents = iter(side_by_side(*jobs, workers=workers, executor=executor))
        report = compare(
            {name: [next(agents) for _ in range(seeds)] for name in arms},
            [OPPONENT],
            games=2 if quick else 1200,
            out=out,
            grade=False,
            questions={title: list(some) for title, some in questions.items()},
            title="What makes a DQN strong?",
            notes=notes(arms, steps["stock"]),
            workers=workers,
            executor=executor,
        )
    print(str(report).partition("## Training details")[0] + f"Report: {out / 'report.md'}")


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    if not importlib.util.find_spec("distributed"):
        raise OthelloError("a cluster needs Dask: install the extra [cluster]")
    from distributed import Client

    with Client(address, timeout=10) as client:
        yield client.get_executor(pure=False)


def notes(arms: dict[str, Arm], stock_steps: int) -> list[str]:
    shared = (
        "An arm that is named after its network alone learns only from the pre-filled grid; the"
        " others change one thing of that."
        " An arm's seeds share their stored games, so the intervals leave out the luck of those."
        " In the matches the plain network sees a board in one orientation, since averaging over"
        " all 8 would hide what augmentation does. The points of the curves do average."
    )
    stock = (
        "The stock arm is Stable-Baselines3's DQN with the environment and settings of"
        f" stock_dqn.py: {stock_steps:,} moves against random, and"
        f" {stock_steps // SETTINGS['train_freq']:,} updates of {SETTINGS['batch_size']} rows."
        " Its buffer is pre-filled too, but with other rows than ours: next-turn rows, and as many"
        " forfeits, from which it must learn what is legal. In matches it picks among legal moves."
    )
    return [shared, *[stock] * any(arm.network == "stock" for arm in arms.values())]


if __name__ == "__main__":
    run_script(main)
