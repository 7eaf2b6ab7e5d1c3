"""What AlphaZero's defaults make of a torch network in a minute or two on one core."""

import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch
from prefill_study import PolicyValueResNet
from torch import nn

from benchmarks import Section
from benchmarks.memory import peak_megabytes
from othello_agents import AlphaZero, PatternEncoder
from othello_gym import match

SEEDS, OPPONENT = (0, 1, 2), "mcts:1000"
GAMES = {0: 1200, 50: 600}  # by the number of simulations


class PatternNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        hidden = nn.ReLU(), nn.Linear(64, 128), nn.ReLU()
        self.layers = nn.Sequential(PatternEncoder(6, 64), *hidden, nn.Linear(128, 37))

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        outputs = self.layers(boards)
        return outputs[:, :36], outputs[:, 36].tanh()


CASES: dict[str, tuple[Any, int]] = {  # the network, and its CPU seconds
    '`"plain"`': ("plain", 60),
    "ResNet: 32 channels, two blocks, batch norm": (PolicyValueResNet, 120),
    "`PatternEncoder(6, 64)` and two dense layers": (PatternNet, 120),
}


def measure(network: Any, seconds: float, seed: int) -> list[float]:
    """Run this in a new process, so that the peak is its own. A trial finds the number of steps."""
    torch.set_num_threads(1)

    def trained(steps: int) -> tuple[AlphaZero, float]:
        model, began = AlphaZero(network, seed=seed, device="cpu"), time.process_time()
        model.learn_by_self_play(steps, rounds=1, workers=1, progress=False)
        return model, time.process_time() - began

    trial = 4 * trained(1)[0].config.interval
    model, taken = trained(round(trial * seconds / trained(trial)[1]))
    options: Any = {"seed": seed, "workers": 1, "progress": False}
    scores = [match(model.as_agent(n), OPPONENT, games=GAMES[n], **options).score for n in GAMES]
    return [taken, *scores, model.story.stages[0].own_games / taken, peak_megabytes()]


def learning_speed() -> Section:
    rows = []
    for name, case in CASES.items():
        with ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
        ) as pool:
            runs = [pool.submit(measure, *case, seed).result() for seed in SEEDS]
        taken, alone, searching, rate, peak = np.mean(runs, axis=0)
        rows.append(
            [
                name,
                f"{taken:.0f}",
                f"{alone:.3f}",
                f"{searching:.3f}",
                f"{rate:,.0f}",
                f"{peak:,.0f}",
            ]
        )
    return (
        "AlphaZero with a torch network",
        f"6x6, from nothing, with default settings, on one core; the mean of {len(SEEDS)} seeds."
        f" Scores are against {OPPONENT}, in {GAMES[0]:,} games without search and {GAMES[50]} with"
        " it. The rate of games includes the gradient updates. The ResNet is that of"
        " `prefill_study.py`.",
        ["Network", "CPU seconds", "No search", "50 simulations", "Games/s", "Peak MB"],
        rows,
    )
