"""`othello train`."""

from dataclasses import asdict, dataclass
from pathlib import Path

from cyclopts import App, Parameter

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
    self_play_steps: int | None = None,
    data: Path | None = None,
    reward: str = "shaped",
    augment: str = "rotations",
) -> None:
    """Collect MCTS games, train both DQNs on them and one by self-play, and measure them.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
            A stopped run goes on from it.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
        steps: Updates on the stored games for each network, in place of the defaults.
        self_play_steps: Updates of the afterstate network's self-play; 0 leaves that stage out.
        data: Learn from these games, not from a new grid: a data set, history files or transcripts.
        reward: shaped, outcome, margin or potential; or recorded, for history files, which trains
            the plain network only.
        augment: rotations, symmetries, start-symmetries or none.
    """
    run = othello_agents.DQNRun(
        out,
        seed=seed,
        quick=quick,
        steps=steps,
        self_play_steps=self_play_steps,
        data=data,
        reward=reward,
        augment=augment,
    )
    games = run.games()
    for network, updates in run.steps.items():
        model = othello_agents.OthelloDQN(
            network, reward=reward, size=games.size, buffer_size=run.buffer_size(games), seed=seed
        )
        othello_agents.prefill(model, games, augment=augment)
        model.learn_offline(updates, out=run.out / network, evaluate=run.evaluate)
    if run.self_play_steps:
        folder = run.out / "self-play"
        model.learn_by_self_play(run.self_play_steps, out=folder, evaluate=run.evaluate)
    print(run.report(games))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _ZeroFlags:
    out: Path | None = None
    """Receives the network, a checkpoint and report.md; by default the agent's name under runs/.
    A stopped run goes on from it."""
    seed: int = 0
    """The same seed repeats the run."""
    quick: bool = False
    """The whole path in about a minute."""
    data: Path | None = None
    """Learn from these games first: a data set, history files or transcripts."""
    size: int | None = None
    """Of the board: 4, 6 or 8. By default that of the data, or else 6."""
    steps: int | None = None
    """Updates on its own games."""
    stored_steps: int | None = None
    """Updates on the stored games before that."""
    batch_size: int | None = None
    """Positions in an update."""
    learning_rate: float | None = None
    """Of AdamW; it fades over the second half."""
    simulations: int | None = None
    """For each move of self-play."""
    games: int | None = None
    """How many are played side by side."""
    interval: int | None = None
    """Updates between two such batches of games."""
    window: int | None = None
    """The most positions kept."""
    rounds: int | None = None
    """Each ends with a checkpoint and a point of the learning curve."""


_NO_FLAGS = _ZeroFlags()


@app.command
def alphazero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Train a policy-value network by self-play, and measure it against MCTS."""
    print(*othello_agents.train_alphazero(**asdict(flags)), sep="\n\n")


@app.command
def muzero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Learn a model of the game from MCTS games and then by self-play, and measure it."""
    print(*othello_agents.train_muzero(**asdict(flags)), sep="\n\n")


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
