"""PPO by self-play, in one file of plain torch: a template for a learner of your own.

One network plays both sides of many boards. Two things differ from PPO for one player: illegal
moves are masked, and a value changes its sign when the turn changes sides. The turn does not
change after every move, because a player who must pass is skipped.
"""

import math
from pathlib import Path

import gymnasium as gym
import numpy as np
import torch
from torch import nn

import othello_gym
from othello_gym.cli import run_script

SIZE = 6
REWARD = {"win": 0.5, "margin": 1.0}  # for the mover; the opponent's reward is the negative
BOARDS, PLIES = 512, 32  # a rollout has this many boards, and this many moves on each
WIDTH = 256
BATCH, EPOCHS = 1024, 1
LEARNING_RATE = 2e-3  # decays linearly to 0
GAE_LAMBDA, CLIP = 0.8, 0.2
VALUE_WEIGHT, ENTROPY_WEIGHT, MAX_GRADIENT = 1.0, 0.06, 0.5
OPPONENTS = ("random", "mcts:100")


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Linear(3 * SIZE**2, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU()
        )
        self.policy, self.value = nn.Linear(WIDTH, SIZE**2), nn.Linear(WIDTH, 1)

    def forward(
        self, boards: torch.Tensor, masks: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Each move's log-probability `(n, actions)`, and the value `(n,)` for the mover."""
        cells = boards.flatten(1)
        hidden = self.body(torch.cat([cells == 1, cells == -1, masks], dim=1).float())
        logits = self.policy(hidden).masked_fill(~masks, -1e9)
        return logits.log_softmax(dim=1), self.value(hidden)[:, 0]


class Player:
    """An agent needs only `act`; with `act_batch` it plays many games at once."""

    name = "self-play PPO"

    def __init__(self, network: Network) -> None:
        self.network = network

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return int(self.act_batch(observation[None], mask[None])[0])

    @torch.no_grad()
    def act_batch(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        log_policy, _ = self.network(torch.tensor(observations), torch.tensor(masks).bool())
        return log_policy.argmax(dim=1).numpy()


def main(*, out: Path = Path("runs/self_play_ppo"), steps: int = 5_000_000, seed: int = 0) -> None:
    """Train by self-play, save the weights, and play against random and MCTS.

    Args:
        out: The folder for weights.pt.
        steps: The number of self-play moves.
        seed: The same seed repeats the run.
    """
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(seed)
    network = Network()
    optimizer = torch.optim.Adam(network.parameters(), LEARNING_RATE, eps=1e-5)
    envs = gym.make_vec(
        f"Othello{SIZE}x{SIZE}-v0", BOARDS, opponent=None, reward=REWARD, autoreset_mode="SameStep"
    )
    observations, info = envs.reset(seed=seed)

    boards = torch.zeros((PLIES + 1, BOARDS, SIZE, SIZE), dtype=torch.int8)
    masks = torch.zeros((PLIES + 1, BOARDS, SIZE**2), dtype=torch.bool)
    actions = torch.zeros((PLIES, BOARDS, 1), dtype=torch.int64)
    log_probs, rewards, signs = torch.zeros((3, PLIES, BOARDS))
    values, advantages = torch.zeros((2, PLIES + 1, BOARDS))

    rollouts = math.ceil(steps / (PLIES * BOARDS))
    for rollout in range(rollouts):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - rollout / rollouts)

        # Collect a rollout. Its last position only gives a value to bootstrap from.
        for ply in range(PLIES + 1):
            boards[ply], masks[ply] = torch.tensor(observations), torch.tensor(info["action_mask"])
            with torch.no_grad():
                log_policy, values[ply] = network(boards[ply], masks[ply])
            if ply == PLIES:
                break
            actions[ply] = log_policy.exp().multinomial(1)
            log_probs[ply] = log_policy.gather(1, actions[ply])[:, 0]
            mover = info["to_play"]
            observations, reward, ended, _, info = envs.step(actions[ply, :, 0].numpy())
            rewards[ply] = torch.tensor(reward)
            # The next value is the mover's (1), the opponent's (-1), or from a new game (0).
            signs[ply] = torch.tensor(np.where(info["to_play"] == mover, 1, -1) * ~ended)

        # Generalised advantage estimation, without a discount.
        for ply in reversed(range(PLIES)):
            following = values[ply + 1] + GAE_LAMBDA * advantages[ply + 1]
            advantages[ply] = rewards[ply] + signs[ply] * following - values[ply]

        # Update the network with PPO's clipped objective.
        columns = (boards, masks, actions, log_probs, advantages, advantages + values)
        rows = [column[:PLIES].flatten(0, 1) for column in columns]
        for _ in range(EPOCHS):
            for batch in torch.randperm(PLIES * BOARDS).split(BATCH):
                board, mask, action, log_prob, advantage, target = (row[batch] for row in rows)
                log_policy, value = network(board, mask)
                ratio = (log_policy.gather(1, action)[:, 0] - log_prob).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
                gain = torch.min(ratio * advantage, ratio.clamp(1 - CLIP, 1 + CLIP) * advantage)
                entropy = -(log_policy.exp() * log_policy).sum(dim=1).mean()
                value_loss = nn.functional.mse_loss(value, target)
                optimizer.zero_grad()
                (VALUE_WEIGHT * value_loss - gain.mean() - ENTROPY_WEIGHT * entropy).backward()
                nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT)
                optimizer.step()

        if (rollout + 1) % 25 == 0:
            print(
                f"Rollout {rollout + 1} of {rollouts}: value loss {value_loss.item():.3f},"
                f" entropy {entropy.item():.2f}",
                flush=True,
            )

    torch.save(network.state_dict(), out / "weights.pt")
    for opponent in OPPONENTS:
        print(othello_gym.match(Player(network), opponent, size=SIZE, seed=seed), end="\n\n")


if __name__ == "__main__":
    run_script(main)
