"""Pre-fill an unmodified Stable-Baselines3 DQN with MCTS games, and then train it as usual."""

from pathlib import Path
from typing import Any

import gymnasium as gym
from stable_baselines3 import DQN

import othello_gym
from othello_agents import prefill
from othello_gym.cli import run_script

# This DQN does not use the mask, so it learns from forfeits which moves are illegal. The penalty is
# small, because a large one would hide the differences between the legal moves.
ENVIRONMENT: dict[str, Any] = {
    "id": "othello_gym:Othello6x6-v0",
    "color": "random",
    "reward": "margin",
    "illegal_reward": -1,
    "dtype": "int8",  # the replay buffer takes this type, and so a quarter of the memory
}
SETTINGS: dict[str, Any] = {
    "policy": "MlpPolicy",
    "policy_kwargs": {"net_arch": [256, 256]},
    "learning_starts": 0,
    "train_freq": 4,
    "batch_size": 256,
    "learning_rate": lambda left: 1e-3 * max(left, 0.05),
    "target_update_interval": 200,
    "gamma": 0.97,
    "exploration_initial_eps": 0.05,
    "exploration_final_eps": 0.01,
}
STEPS = 40_000
ROWS_PER_GAME = 300  # 32 moves in 4 rotations, as many illegal moves, and some spare


def main(
    *, out: Path = Path("runs/stock-dqn"), games: int = 2000, steps: int = STEPS, seed: int = 0
) -> None:
    """Collect games, pre-fill the replay buffer, train against random, and play a match.

    Args:
        out: The folder for model.zip.
        games: The number of games of MCTS against MCTS.
        steps: The number of environment steps.
        seed: The same seed repeats the run.
    """
    out.mkdir(parents=True, exist_ok=True)
    played = othello_gym.collect([("mcts:200", "mcts:200")], games=games, seed=seed)

    rows = ROWS_PER_GAME * games + steps
    model = DQN(env=gym.make(**ENVIRONMENT), buffer_size=rows, seed=seed, **SETTINGS)
    print(f"Pre-filled {prefill(model, played):,} rows")
    model.learn(steps)
    model.save(out / "model.zip")

    print(othello_gym.match(f"sb3:{out / 'model.zip'}", "random", seed=seed))


if __name__ == "__main__":
    run_script(main)
