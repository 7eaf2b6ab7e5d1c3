"""Train the networks of the shipped `dqn` and `alphabeta` agents, by self-play alone."""

from pathlib import Path
from typing import Literal, NamedTuple

from othello_agents import OthelloDQN
from othello_gym import Reward, match
from othello_gym.cli import run_script


class Recipe(NamedTuple):
    steps: int
    width: int
    hidden: int
    reward: Reward
    exploration: float


# The final margin teaches more per game than the win alone, and is the value that a search needs.
# On 6x6 the network is measured without search against MCTS, which makes mistakes. So there the
# win counts too, and more exploration visits the one-sided positions that mistakes lead to.
RECIPES = {
    6: Recipe(
        steps=600_000, width=56, hidden=64, reward=Reward(win=0.25, margin=1), exploration=0.125
    ),
    8: Recipe(steps=440_000, width=32, hidden=32, reward=Reward(margin=1), exploration=0.07),
}


def main(
    *, out: Path | None = None, size: Literal[6, 8] = 6, steps: int | None = None, seed: int = 0
) -> None:
    """Train from scratch on one core, and then play a match against MCTS.

    Args:
        out: The folder for the agent, which plays as `dqn:OUT` or `alphabeta:6,path=OUT`; by
            default runs/strongest-6x6 or runs/strongest-8x8. An interrupted run resumes from it.
        size: The board size.
        steps: The number of updates, instead of the recipe's. Each follows a move on 512 boards.
        seed: The same seed repeats the run.
    """
    out, recipe = out or Path(f"runs/strongest-{size}x{size}"), RECIPES[size]
    out = out.expanduser()
    model = OthelloDQN(
        "afterstate",
        size=size,
        reward=recipe.reward,
        gamma=1.0,
        width=recipe.width,
        hidden=recipe.hidden,
        target_update_interval=32,
        exploration_initial_eps=recipe.exploration,
        exploration_final_eps=recipe.exploration,
        buffer_size=10_240,  # it learns only from the newest transitions
        seed=seed,
    )
    model.learn_by_self_play(steps or recipe.steps, out=out / "self-play")
    model.as_agent().save(out)
    print(match(f"dqn:{out}", "mcts:1000", size=size))


if __name__ == "__main__":
    run_script(main)
