"""Your own torch network as a DQN: does a small ResNet learn more from a pre-filled buffer?

Copy this file and edit it. Give each variant its own --out.
"""

import functools
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from torch import nn

from othello_agents import OthelloDQN, compare, prefill, score_against, side_by_side
from othello_gym import collect
from othello_gym.cli import run_script

SIZE = 6
REWARD = "margin"  # its returns lie between -1 and 1, which suits an untrained network
TEACHER, GAMES = "mcts:300", 3000
OPPONENT = "mcts:10"


class ResNet(nn.Module):
    """From boards `(n, size, size)`, +1 for the player to act, to Q-values `(n, size * size)`."""

    def __init__(self, channels: int = 16, blocks: int = 2) -> None:
        super().__init__()
        self.first = convolution(3, channels)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                convolution(channels, channels), nn.ReLU(), convolution(channels, channels)
            )
            for _ in range(blocks)
        )
        self.moves = nn.Conv2d(channels, 1, 1)  # uses the same weights on every square
        self.squares = nn.Linear(channels * SIZE**2, SIZE**2)  # has weights for each square

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        planes = torch.stack([boards == 1, boards == -1, boards == 0], dim=1).float()
        cells = self.first(planes).relu()
        for block in self.blocks:
            cells = (cells + block(cells)).relu()
        return self.moves(cells).flatten(1) + self.squares(cells.flatten(1))


def convolution(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 3, padding=1, bias=False)
    return nn.Sequential(layer, nn.BatchNorm2d(outputs))


def main(
    *,
    out: Path = Path("runs/own-network"),
    steps: int = 1500,
    seeds: int = 3,
    games: int = 600,
    resume: bool = False,
) -> None:
    """Train the ResNet with and without stored games, and compare the two.

    Args:
        out: The folder for the models, results.json and report.md.
        steps: Gradient updates per model. A pre-filled one makes half of them on the stored games.
        seeds: The number of models to train for each of the two settings.
        games: The number of games in each match.
        resume: Continue the run in the folder. You confirm that this file is unchanged.
    """
    stored = collect([(TEACHER, TEACHER)], games=GAMES, size=SIZE, out=out / "games")

    def trained(arm: str, seed: int) -> Any:
        env = gym.make_vec(f"Othello{SIZE}x{SIZE}-v0", 64, opponent=None, reward=REWARD)
        model = OthelloDQN(ResNet, env, batch_size=128, learning_rate=5e-3, tau=0.3, seed=seed)
        folder, curve = out / f"{arm}-{seed}", score_against(OPPONENT, games=max(2, games // 5))
        offline = steps // 2 if arm == "pre-filled" else 0
        if offline:
            prefill(model, stored, augment="symmetries")
            model.learn_offline(
                offline, out=folder / "stored", rounds=2, evaluate=curve, resume=resume
            )
        model.learn_by_self_play(
            steps - offline, out=folder, rounds=2 if offline else 4, evaluate=curve, resume=resume
        )
        return model.as_agent()

    arms = {
        arm: side_by_side(*(functools.partial(trained, arm, seed) for seed in range(seeds)))
        for arm in ("empty", "pre-filled")
    }
    title = "Does a ResNet learn more from a pre-filled buffer?"
    print(compare(arms, [OPPONENT], games=games, out=out, title=title).verdict())
    print(f"\nReport: {out / 'report.md'}")


if __name__ == "__main__":
    run_script(main)
