"""The recipes of the shipped `dqn` and `alphabeta`: the afterstate network, by self-play alone."""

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


# The margin teaches more from each game than the win does, and a search wants it as its value.
# On 6x6 the network is measured without one, against MCTS, which errs: so the win counts too, and
# more exploration visits the lopsided positions to which errors lead.
RECIPES = {
    6: Recipe(
        steps=600_000, width=56, hidden=64, reward=Reward(win=0.25, margin=1), exploration=0.125
    ),
    8: Recipe(steps=440_000, width=32, hidden=32, reward=Reward(margin=1), exploration=0.07),
}


def main(
    *, out: Path | None = None, size: Literal[6, 8] = 6, steps: int | None = None, seed: int = 0
) -> None:
    """Learn from nothing, on one core, and play MCTS.

    Args:
        out: Receives the agent, as `dqn:OUT` or `alphabeta:6,path=OUT`; runs/strongest-6x6 or
            runs/strongest-8x8 by default. A stopped run goes on from it.
        size: Of the board.
        steps: Updates, each after a move on 512 boards, in place of the recipe's.
        seed: The same seed repeats the run.
    """
    out, recipe = out or Path(f"runs/strongest-{size}x{size}"), RECIPES[size]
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
        buffer_size=10_240,  # it learns from the newest rows alone
        seed=seed,
    )
    model.learn_by_self_play(steps or recipe.steps, out=out / "self-play")
    model.as_agent().save(out)
    print(match(f"dqn:{out}", "mcts:1000", size=size))


if __name__ == "__main__":
    run_script(main)
