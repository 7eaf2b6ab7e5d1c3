"""`othello train`."""

from pathlib import Path

from cyclopts import App

import othello_agents
from othello_agents.ntuple.training import DEFAULT_GAMES, train_ntuple

app = App(help="Train an agent.")


@app.command
def dqn(
    *,
    out: Path | None = None,
    seed: int = 0,
    quick: bool = False,
    steps: int | None = None,
    data: Path | None = None,
    reward: str = "shaped",
    augment: str = "rotations",
) -> None:
    """Collect MCTS games, pre-fill and train both DQNs, and measure them against MCTS.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
            A stopped run goes on from it.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
        steps: Updates for each network, in place of the defaults.
        data: Learn from these games, not from a new grid: a data set, history files or transcripts.
        reward: shaped, outcome, margin or potential; or recorded, for history files, which trains
            the plain network only.
        augment: rotations, symmetries, start-symmetries or none.
    """
    run = othello_agents.DQNRun(
        out, seed=seed, quick=quick, steps=steps, data=data, reward=reward, augment=augment
    )
    games = run.games()
    for network, updates in run.steps.items():
        size = othello_agents.buffer_size_for(games, augment)
        model = othello_agents.OthelloDQN(
            network, reward=reward, size=games.size, buffer_size=size, seed=seed
        )
        othello_agents.prefill(model, games, augment=augment)
        model.learn_offline(updates, out=run.out / network, evaluate=run.evaluate)
    print(run.report(games))


@app.command
def ntuple(*, out: Path = Path("runs/ntuple"), games: int = DEFAULT_GAMES, seed: int = 0) -> None:
    """Learn the pattern evaluation of the ntuple agent by self-play.

    Args:
        out: Receives the weights. A stopped run goes on from it.
        games: Of self-play.
        seed: The same seed gives the same weights.
    """
    train_ntuple(out, games=games, seed=seed)
    print(f"Done. Play it as ntuple,path={out}")
