"""Behaviour cloning in plain torch: a network learns to predict the visit counts of MCTS.

Copy this file to learn from labels of your own: any agent's `move_values_batch`, the solver's
`solve_batch`, or the `actions` and `outcomes` of people's games from `load_games`.
"""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

import othello_gym
from othello_gym import batch
from othello_gym.cli import run_script

SIZE = 6
CHANNELS, LAYERS = 32, 4
BATCH, LEARNING_RATE = 256, 3e-3


class Clone(nn.Module):
    """A policy network. Its methods `act` and `act_batch` also make it an agent."""

    name = "clone"

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs in [3, *[CHANNELS] * (LAYERS - 1)]:
            layers += [nn.Conv2d(inputs, CHANNELS, 3, padding=1), nn.ReLU()]
        self.layers = nn.Sequential(*layers, nn.Conv2d(CHANNELS, 1, 1), nn.Flatten())

    def forward(self, boards: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        """The log-probability of each action."""
        planes = torch.stack([boards == 1, boards == -1, masks.view_as(boards)], dim=1)
        return self.layers(planes.float()).masked_fill(~masks, -1e9).log_softmax(dim=1)

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self(torch.tensor(observations), torch.tensor(masks).bool()).argmax(dim=1).numpy()

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self.act_batch(observation[None], mask[None])[0])


def main(*, teacher: str = "mcts:1000", games: int = 2000, epochs: int = 3, seed: int = 0) -> None:
    """Label positions, train on them, and play the standard match.

    Args:
        teacher: An agent whose move values are shares of its visits, such as mcts:1000.
        games: The number of games from which the positions are taken.
        epochs: The number of passes over the positions and their 8 symmetries.
        seed: The same seed repeats the run.
    """
    torch.manual_seed(seed)

    # 1. Take positions from quick, varied games, and label them with the teacher's visits.
    played = othello_gym.collect([("mcts:30", "mcts:30")], games=games, size=SIZE, seed=seed)
    rows = othello_gym.positions(played)
    labeller: Any = othello_gym.make_agent(teacher, seed=seed)
    visits = np.nan_to_num(labeller.move_values_batch(rows.observations, rows.masks))
    print(f"{len(visits):,} positions, labelled by {teacher}")

    # 2. Add all symmetries. The mask and the label must turn with the board.
    columns = rows.observations, rows.masks, visits.astype(np.float32)
    images = (torch.from_numpy(batch.symmetries(column)).flatten(0, 1) for column in columns)
    loader = DataLoader(TensorDataset(*images), batch_size=BATCH, shuffle=True)

    # 3. Minimise the cross-entropy between the policy and the shares of visits.
    clone = Clone()
    optimizer = torch.optim.Adam(clone.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, epochs * len(loader))
    for epoch in range(1, epochs + 1):
        total = 0.0
        for boards, masks, targets in loader:
            loss = -(targets * clone(boards, masks)).sum(dim=1).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch}: loss {total / len(loader):.3f}", flush=True)

    # 4. Play matches. The network uses no search.
    for opponent in ("random", "mcts:100"):
        print(othello_gym.match(clone, opponent, size=SIZE, seed=seed))


if __name__ == "__main__":
    run_script(main)
