"""The recipe of the shipped `dqn`: the afterstate network, with much more self-play."""

from pathlib import Path

from othello_agents import OthelloDQN, prefill
from othello_gym import Reward, collect, match, published_grid
from othello_gym.cli import run_script

# The margin teaches more from each game, so it leads at first. In the end only the win counts.
FIRST_REWARD, LAST_REWARD = Reward(win=0.5, margin=1.0), Reward(win=1.0, margin=0.3)


def main(*, out: Path = Path("runs/strongest-dqn"), steps: int = 120_000, seed: int = 0) -> None:
    """Pre-fill, train on the stored games and then by self-play, and play MCTS.

    Args:
        out: Receives the agent, as `dqn:OUT`. A stopped run goes on from it.
        steps: The updates of self-play under the first reward. The stored games get a fiftieth as
            many, and the last reward a quarter.
        seed: The same seed repeats the run.
    """
    games = collect(published_grid(), games=100, seed=seed, out=out / "games")
    model = OthelloDQN(
        "afterstate", reward=FIRST_REWARD, width=40, hidden=64, other_moves=0.4, seed=seed
    )
    prefill(model, games)
    model.learn_offline(max(1, steps // 50), out=out / "stored")
    model.learn_by_self_play(steps, out=out / "self-play")
    model.as_agent().save(out / "first-reward")

    # MCTS errs, and so leads into lopsided positions. More exploration visits them.
    model = OthelloDQN.load(
        out / "first-reward",
        reward=LAST_REWARD,
        other_moves=0.6,
        exploration_initial_eps=0.3,
        exploration_final_eps=0.3,
        learning_rate=7e-4,
        seed=seed,
    )
    model.learn_by_self_play(max(1, steps // 4), out=out / "last-reward")
    command = f"python experiments/strongest_dqn.py --steps {steps} --seed {seed}"
    model.as_agent().save(out, command=command)
    for opponent in ("mcts:1000", "mcts:10000"):
        print(match(f"dqn:{out}", opponent), end="\n\n")


if __name__ == "__main__":
    run_script(main)
