"""Train sb3-contrib's MaskablePPO on the environment, and play matches with it.

It needs the extra [contrib].
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv, VecMonitor
from torch import nn

import othello_gym
from othello_agents.sb3 import SB3VecEnv
from othello_gym.cli import run_script

ENV_ID = "othello_gym:Othello6x6-v0"  # the prefix makes a subprocess import the package
OPTIONS: dict[str, Any] = {"opponent": "random", "color": "random", "reward": "margin"}
ROWS_PER_ROLLOUT = 8192


def make_model(env: VecEnv, seed: int) -> MaskablePPO:
    return MaskablePPO(
        "MlpPolicy",
        env,
        n_steps=ROWS_PER_ROLLOUT // env.num_envs,
        batch_size=1024,
        n_epochs=3,
        learning_rate=lambda left: 2e-3 * (0.1 + 0.9 * max(left, 0)),
        gae_lambda=0.8,
        gamma=1.0,
        policy_kwargs={"net_arch": [256, 128], "activation_fn": nn.ReLU},
        seed=seed,
    )


def main(
    *, out: Path = Path("runs/ppo"), steps: int = 2_000_000, processes: int = 0, seed: int = 0
) -> None:
    """Train against random, save the model, and play against random and MCTS.

    Args:
        out: The folder for model.zip.
        steps: The number of environment steps.
        processes: Use this many environments in subprocesses instead of the vector environment.
        seed: The same seed repeats the run.
    """
    out.mkdir(parents=True, exist_ok=True)
    env: VecEnv
    if processes:
        env = make_vec_env(
            lambda: gym.make(ENV_ID, **OPTIONS), processes, vec_env_cls=SubprocVecEnv
        )
    else:
        env = VecMonitor(SB3VecEnv(gym.make_vec(ENV_ID, 256, **OPTIONS)))

    model = make_model(env, seed)
    model.verbose = 1
    model.learn(steps, log_interval=25)
    model.save(out / "model.zip")
    env.close()

    for opponent in ("random", "mcts:100"):
        print(othello_gym.match(f"sb3:{out / 'model.zip'}", opponent, seed=seed), end="\n\n")


if __name__ == "__main__":
    run_script(main)
