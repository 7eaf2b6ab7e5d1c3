"""Does a DQN trained on MCTS-against-MCTS games reach the level of MCTS?

This is the main experiment, which `othello train dqn` runs too. Copy this file and edit it. The
report describes what really ran, whatever you change. Give each variant its own --out, because a
folder only resumes the run that began in it.
"""

from functools import partial
from pathlib import Path
from typing import Any

from othello_agents import DQNRun, OthelloDQN, prefill, side_by_side
from othello_gym import Reward, published_grid
from othello_gym.cli import run_script

TEACHERS = published_grid()  # 100 pairs of Black and White, from mcts:100 to mcts:1000
GAMES = 100  # of each pair
REWARD: Any = Reward(
    flips=0.2, discs=0.05, border=0.5, win=10
)  # "shaped"; or a name, or a function
AUGMENT = "rotations"  # or "symmetries", "start-symmetries", "none"
STAGES: dict[str, dict[str, Any]] = {  # the updates of each stage, and arguments of OthelloDQN
    "plain": {"steps": 8_500, "width": 128, "batch_size": 1024, "tau": 0.2},
    "afterstate": {"steps": 10_000, "exploration_final_eps": 0.25},  # it explores in self-play
    "self-play": {"steps": 38_000},
}
OPPONENTS = None  # other opponents than random and mcts:10 to mcts:10000, as ["greedy", "mcts:500"]


def experiment(run: DQNRun, device: str = "auto") -> str:
    """Train the networks and measure them; returns the verdict."""
    # 1. The teachers play each other.
    games = run.games(TEACHERS, GAMES)

    def train(network: str) -> dict[str, Any]:
        # 2. Every move, in 4 rotations, goes into the replay buffer of a new model. For a torch
        #    module of your own, add a stage such as "mine": {"steps": 5_000, "network": MyNet}.
        options: dict[str, Any] = {"network": network} | run.hyperparameters[network]
        model = OthelloDQN(
            reward=run.reward,
            size=run.size,
            buffer_size=run.buffer_size(games),
            seed=run.seed,
            device=device,
            **options,
        )
        prefill(model, games, augment=run.augment)

        # 3. It learns from the buffer, with a checkpoint and a short match after each round.
        each: dict[str, Any] = {"rounds": 4, "evaluate": run.evaluate, "resume": run.resume}
        model.learn_offline(run.steps[network], out=run.out / network, **each)
        agents = {network: model.as_agent()}

        # 4. The last network, which is the stronger one, then plays against itself.
        if run.self_play_steps and network == list(run.steps)[-1]:
            model.learn_by_self_play(run.self_play_steps, out=run.out / "self-play", **each)
            agents["self-play"] = model.as_agent()
        return agents

    # One network trains on each core.
    agents = side_by_side(*(partial(train, network) for network in run.steps))

    # 5. The agents play standard matches, and are graded against perfect play.
    return run.report(games, *agents, opponents=OPPONENTS)


def main(
    *,
    out: Path | None = None,
    seed: int = 0,
    quick: bool = False,
    size: int = 6,
    resume: bool = False,
) -> None:
    """Collect the games, train two DQNs on them and one by self-play, and measure them.

    Args:
        out: The folder for the models, results.json and report.md; by default runs/dqn.
        seed: The same seed repeats the run.
        quick: Make a small run, which takes about a minute, in runs/dqn-quick.
        size: The board's size: 4, 6 or 8.
        resume: Let a run with your own network, reward function or teacher resume. You confirm
            that its code is unchanged.
    """
    options: dict[str, Any] = {"reward": REWARD, "augment": AUGMENT, "stages": STAGES}
    print(experiment(DQNRun(out, seed=seed, quick=quick, size=size, resume=resume, **options)))


if __name__ == "__main__":
    run_script(main)
