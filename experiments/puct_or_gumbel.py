"""Your own torch network in AlphaZero: does a small ResNet learn more by PUCT or by Gumbel search?

Copy this file and edit it. Give each variant its own --out.
"""

import functools
from pathlib import Path
from typing import Any

import torch
from torch import nn

from othello_agents import AlphaZero, compare, side_by_side
from othello_agents.puct import SearchOptions
from othello_gym import match
from othello_gym.cli import run_script

SIZE = 6
OPPONENT = "mcts:10"
SEARCHES = {"PUCT": SearchOptions(method="puct"), "Gumbel": SearchOptions(method="gumbel")}


class ResNet(nn.Module):
    """From boards `(n, size, size)` to logits `(n, size * size)` and values `(n,)`."""

    def __init__(self, channels: int = 16, blocks: int = 1) -> None:
        super().__init__()
        self.first = convolution(3, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                convolution(channels, channels), nn.ReLU(), convolution(channels, channels)
            )
            for _ in range(blocks)
        )
        self.policy = nn.Conv2d(channels, 1, 1)
        self.value = nn.Linear(channels * SIZE**2, 1)

    def forward(self, boards: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        planes = torch.stack([boards == 1, boards == -1, boards == 0], dim=1).float()
        cells = self.first(planes).relu()
        for block in self.blocks:
            cells = (cells + block(cells)).relu()
        return self.policy(cells).flatten(1), self.value(cells.flatten(1))[:, 0].tanh()


def convolution(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def main(
    *,
    out: Path = Path("runs/puct-or-gumbel"),
    steps: int = 800,
    simulations: int = 4,
    seeds: int = 3,
    games: int = 600,
    resume: bool = False,
) -> None:
    """Train the ResNet by each search with the same simulations, and compare the learned policies.

    Args:
        out: The folder for the models and the report.
        steps: The gradient updates of each model.
        simulations: For each move of self-play.
        seeds: How many models each search trains.
        games: Of each match.
        resume: Continue the run in the folder. You confirm that this file is unchanged.
    """

    def policy_score(model: AlphaZero) -> dict[str, float]:
        agent, seed = model.as_agent(simulations=0), 1 + len(model.history)
        result = match(agent, OPPONENT, games=120, size=SIZE, seed=seed, progress=False)
        return {f"score against {OPPONENT}": result.score}

    def trained(name: str, seed: int) -> Any:
        model = AlphaZero(
            ResNet, size=SIZE, search=SEARCHES[name], simulations=simulations, seed=seed
        )
        model.learn_by_self_play(
            steps,
            out=out / f"{name}-{seed}",
            resume=resume,
            rounds=4,
            evaluate=policy_score,
            workers=1,  # the seeds already share the cores
        )
        return model.as_agent(simulations=0)

    arms = {
        name: side_by_side(*(functools.partial(trained, name, seed) for seed in range(seeds)))
        for name in SEARCHES
    }
    title = f"PUCT or Gumbel search, with {simulations} simulations per move?"
    notes = ["Each network plays by its policy alone here, without any search."]
    print(compare(arms, [OPPONENT], games=games, out=out, title=title, notes=notes).verdict())
    print(f"\nReport: {out / 'report.md'}")


if __name__ == "__main__":
    run_script(main)
