"""`othello train`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cyclopts import App, Parameter

import othello_agents
from othello_agents.ntuple.training import DEFAULT_GAMES, train_ntuple
from othello_gym import load_games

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
    size: int | None = None,
    device: str = "auto",
    skip_unfinished: bool = False,
    encoding: str | None = None,
) -> None:
    """Collect MCTS games, train both DQNs on them and one by self-play, and measure them.

    Args:
        out: Receives the models, results.json and report.md; runs/dqn or runs/dqn-quick by default.
            A stopped run goes on from it.
        seed: The same seed repeats the run.
        quick: The whole path in about a minute.
        steps: Updates on the stored games for each network, in place of the defaults.
        self_play_steps: Updates of the afterstate network's self-play; 0 leaves that stage out.
        data: Learn from these games, not from a new grid: anything that `othello inspect` reads.
        reward: shaped, outcome, margin or potential; or recorded, for history files, which trains
            the plain network only.
        augment: rotations, symmetries, start-symmetries or none.
        size: Of the board: 4, 6 or 8. By default that of the data, or else 6.
        device: Where torch trains: auto, cpu, cuda or mps.
        skip_unfinished: Leave out the data's unfinished games.
        encoding: Of the data's text files, if it is not UTF-8.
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
        size=size,
        reading=_reading(skip_unfinished, encoding),
    )
    games = run.games()

    def train(network: str) -> dict[str, Any]:
        options: dict[str, Any] = {
            "reward": reward,
            "size": run.size,
            "seed": seed,
            "device": device,
        }
        model = othello_agents.OthelloDQN(network, buffer_size=run.buffer_size(games), **options)
        othello_agents.prefill(model, games, augment=augment)
        model.learn_offline(run.steps[network], out=run.out / network, evaluate=run.evaluate)
        agents = {network: model.as_agent()}
        if run.self_play_steps and network == list(run.steps)[-1]:
            folder = run.out / "self-play"
            model.learn_by_self_play(run.self_play_steps, out=folder, evaluate=run.evaluate)
            agents["self-play"] = model.as_agent()
        return agents

    arms = othello_agents.side_by_side(*(partial(train, network) for network in run.steps))
    print(run.report(games, *arms))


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
    """Learn from these games first: anything that `othello inspect` reads."""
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
    device: str = "auto"
    """Where torch trains: auto, cpu, cuda or mps."""
    skip_unfinished: bool = False
    """Leave out the data's unfinished games."""
    encoding: str | None = None
    """Of the data's text files, if it is not UTF-8."""

    def arguments(self) -> dict[str, Any]:
        given = asdict(self)
        reading = _reading(given.pop("skip_unfinished"), given.pop("encoding"))
        return given | {"data": self.data and load_games(self.data, size=self.size, **reading)}


_NO_FLAGS = _ZeroFlags()


@app.command
def alphazero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Train a policy-value network by self-play, and measure it against MCTS."""
    print(*othello_agents.train_alphazero(**flags.arguments()), sep="\n\n")


@app.command
def muzero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Learn a model of the game from MCTS games and then by self-play, and measure it."""
    print(*othello_agents.train_muzero(**flags.arguments()), sep="\n\n")


@app.command
def ntuple(*, out: Path = Path("runs/ntuple"), games: int = DEFAULT_GAMES, seed: int = 0) -> None:
    """Learn the pattern evaluation of the ntuple agent by self-play, and measure it.

    Args:
        out: Receives the weights and report.md. A stopped run goes on from it.
        games: Of self-play.
        seed: The same seed gives the same weights.
    """
    agent = train_ntuple(out, games=games, seed=seed)
    report = othello_agents.compare({"ntuple": agent}, out=out, seed=seed, title="The n-tuple")
    print(f"{report.verdict()}\n\nReport: {out / 'report.md'}\nPlay it as ntuple,path={out}")


def _reading(skip_unfinished: bool, encoding: str | None) -> dict[str, Any]:
    return {"unfinished": "skip" if skip_unfinished else "refuse", "encoding": encoding}
