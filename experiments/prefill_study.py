"""When does pre-filling pay? A ResNet learns from stored games, by self-play, or from both.

Every arm gets the same CPU time, and an arm with stored games pays for collecting them.
"""

import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import nn

from othello_agents import AlphaZero, OthelloDQN, compare, prefill, side_by_side
from othello_gym import collect
from othello_gym.cli import run_script

SIZE = 6
TEACHER, GAMES_PER_SECOND = "mcts:300", 90  # stored games for each second of the budget
OPPONENT, SIMULATIONS = "mcts:1000", 50
ARMS = {"self-play": 0.0, "stored games": 1.0, "both": 0.5}  # the share of training on stored games


class ResNet(nn.Module):
    """An ordinary residual network with batch norm, from boards to `outputs` numbers."""

    def __init__(self, outputs: int = SIZE**2, channels: int = 32, blocks: int = 2) -> None:
        super().__init__()
        self.first = convolution(1, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                convolution(channels, channels), nn.ReLU(), convolution(channels, channels)
            )
            for _ in range(blocks)
        )
        self.head = nn.Linear(channels * SIZE**2, outputs)

    def forward(self, boards: torch.Tensor) -> Any:
        cells = self.first(boards[:, None]).relu()
        for block in self.blocks:
            cells = (cells + block(cells)).relu()
        return self.head(cells.flatten(1))


class PolicyValueResNet(ResNet):
    def __init__(self) -> None:
        super().__init__(SIZE**2 + 1)

    def forward(self, boards: torch.Tensor) -> Any:
        outputs = super().forward(boards)
        return outputs[:, :-1], outputs[:, -1].tanh()


def convolution(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


LEARNERS: dict[str, Callable[..., Any]] = {
    "DQN": functools.partial(OthelloDQN, ResNet, size=SIZE, reward="margin"),
    "AlphaZero": functools.partial(AlphaZero, PolicyValueResNet, size=SIZE),
}


@functools.cache
def seconds_per_update(learner: str, method: str, updates: int) -> float:
    """Budgets are counts, so a short trial finds out how many updates fill the time."""
    model = LEARNERS[learner](seed=0)
    prefill(model, collect([("mcts:2", "mcts:2")], games=100, size=SIZE, progress=False))
    for _ in range(2):  # the first time compiles
        getattr(model, method)(updates, rounds=1, progress=False, **on_one_core(method))
    return model.story.stages[-1].cpu_seconds / updates


def on_one_core(method: str) -> dict[str, int]:
    return {"workers": 1} if method == "learn_by_self_play" else {}


def trained(learner: str, stored_share: float, seconds: float, seed: int) -> Any:
    model, trial = LEARNERS[learner](seed=seed), min(112, round(2 * seconds))
    if stored_share:
        began, count = time.process_time(), round(GAMES_PER_SECOND * seconds)
        options: Any = {"size": SIZE, "seed": seed, "workers": 1, "progress": False}
        prefill(model, collect([(TEACHER, TEACHER)], games=count, **options))
        seconds -= time.process_time() - began
    for method, share in {
        "learn_offline": stored_share,
        "learn_by_self_play": 1 - stored_share,
    }.items():
        if share:
            steps = max(1, round(share * seconds / seconds_per_update(learner, method, trial)))
            getattr(model, method)(steps, rounds=1, progress=False, **on_one_core(method))
    return model.as_agent(SIMULATIONS) if learner == "AlphaZero" else model.as_agent()


def main(
    *,
    out: Path = Path("runs/prefill-study"),
    seconds: float = 90,
    seeds: int = 3,
    games: int = 600,
    workers: int | None = None,
) -> None:
    """Train each arm with each seed, and write report.md.

    Args:
        out: The folder for the report.
        seconds: The CPU time of each run.
        seeds: The runs of each arm.
        games: Of each match.
        workers: Runs that train at once; by default one for each core.
    """
    questions = {learner: [f"{learner}, {arm}" for arm in ARMS] for learner in LEARNERS}
    jobs = [
        functools.partial(trained, learner, share, seconds, seed)
        for learner in LEARNERS
        for share in ARMS.values()
        for seed in range(seeds)
    ]
    agents = iter(side_by_side(*jobs, workers=workers))
    arms = {name: [next(agents) for _ in range(seeds)] for x in questions.values() for name in x}
    note = (
        f"Each run has {seconds:g} CPU seconds. The times under Training details leave out"
        f" collecting the stored games. AlphaZero plays with {SIMULATIONS} simulations per move."
    )
    options: Any = {"questions": questions, "notes": note, "workers": workers, "grade": False}
    report = compare(
        arms, [OPPONENT], games=games, out=out, title="When does pre-filling pay?", **options
    )
    print(f"{report.verdict()}\n\nReport: {out / 'report.md'}")


if __name__ == "__main__":
    run_script(main)
