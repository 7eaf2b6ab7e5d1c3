"""Does a DQN trained on MCTS-against-MCTS games reach the level of MCTS?

Copy this file and edit it. Give each variant its own --out: a folder refuses other settings.
"""

from pathlib import Path

from othello_agents import DQNRun, OthelloDQN, prefill
from othello_gym import collect, published_grid
from othello_gym.cli import run_script

REWARD = "shaped"
AUGMENT = "rotations"


def main(*, out: Path | None = None, seed: int = 0, quick: bool = False) -> None:
    """Collect the grid, train both DQNs on it and one by self-play, and measure them against MCTS.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
    """
    run = DQNRun(out, seed=seed, quick=quick, reward=REWARD, augment=AUGMENT)

    # 1. MCTS plays MCTS: 100 pairings, from 100 to 1,000 simulations a side.
    games = collect(published_grid(), games=10 if quick else 100, seed=seed, out=run.out / "games")

    for network, steps in run.steps.items():  # "plain", then "afterstate"
        # 2. Every move, in 4 rotations, goes into the replay buffer.
        model = OthelloDQN(network, reward=REWARD, buffer_size=run.buffer_size(games), seed=seed)
        prefill(model, games, augment=AUGMENT)

        # 3. It learns from the buffer alone, with a checkpoint and a short match now and then.
        model.learn_offline(steps, out=run.out / network, evaluate=run.evaluate)

    # 4. The afterstate network, which is the stronger one, goes on by playing against itself.
    model.learn_by_self_play(run.self_play_steps, out=run.out / "self-play", evaluate=run.evaluate)

    # 5. Standard matches against random and MCTS, and a grade against perfect play.
    print(run.report(games))


if __name__ == "__main__":
    run_script(main)
