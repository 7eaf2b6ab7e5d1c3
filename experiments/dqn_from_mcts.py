"""Does a DQN trained on MCTS-against-MCTS games reach the level of MCTS?

Copy this file and edit it. The report tells what really ran, whatever you change, delete or add.
Give each variant its own --out: a folder goes on only with the job that began it.
"""

from pathlib import Path
from typing import Any

from othello_agents import DQNRun, OthelloDQN, prefill, side_by_side
from othello_gym import collect, published_grid
from othello_gym.cli import run_script

TEACHERS = published_grid()  # 100 pairs of Black and White, from mcts:100 to mcts:1000
GAMES = 100  # of each pair
REWARD: Any = "shaped"  # or "outcome", "margin", "potential", Reward(win=1, flips=0.1), a function
AUGMENT = "rotations"  # or "symmetries", "start-symmetries", "none"
STEPS = {"plain": 15_000, "afterstate": 10_000, "self-play": 60_000}
OPPONENTS = ["random", *(f"mcts:{n}" for n in (10, 30, 100, 300, 1000, 3000, 10_000))]


def main(*, out: Path | None = None, seed: int = 0, quick: bool = False, size: int = 6) -> None:
    """Collect the games, train two DQNs on them and one by self-play, and measure them.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
        size: Of the board: 4, 6 or 8.
    """
    run = DQNRun(out, seed=seed, quick=quick, size=size, reward=REWARD, augment=AUGMENT)
    steps = {stage: max(1, count // 30) if quick else count for stage, count in STEPS.items()}

    # 1. The teachers play each other.
    each = max(1, GAMES // 10) if quick else GAMES
    games = collect(TEACHERS, games=each, size=size, seed=seed, out=run.out / "games")

    # 2. Every move, in 4 rotations, goes into the replay buffer of a new model. Its network is
    #    "plain", "afterstate", or a torch module's class of your own.
    def filled(network: Any) -> OthelloDQN:
        rows = run.buffer_size(games)
        model = OthelloDQN(network, reward=REWARD, size=size, buffer_size=rows, seed=seed)
        prefill(model, games, augment=AUGMENT)
        return model

    # 3. Each network learns from its buffer, with a checkpoint and a short match now and then.
    #    The agents that these functions return are measured, under the names that they give them.
    def plain() -> dict[str, Any]:
        model = filled("plain")
        model.learn_offline(steps["plain"], out=run.out / "plain", evaluate=run.evaluate)
        return {"plain": model.as_agent()}

    def afterstate() -> dict[str, Any]:
        model = filled("afterstate")
        model.learn_offline(steps["afterstate"], out=run.out / "afterstate", evaluate=run.evaluate)
        agents = {"afterstate": model.as_agent()}

        # 4. This network, which is the stronger one, goes on by playing against itself.
        folder = run.out / "self-play"
        model.learn_by_self_play(steps["self-play"], out=folder, evaluate=run.evaluate)
        agents["self-play"] = model.as_agent()
        return agents

    # One on each core. The afterstate network works out its rewards, so it takes no function.
    arms = side_by_side(plain) if callable(REWARD) else side_by_side(plain, afterstate)

    # 5. Standard matches, and a grade against perfect play.
    print(run.report(games, *arms, opponents=OPPONENTS))


if __name__ == "__main__":
    run_script(main)
