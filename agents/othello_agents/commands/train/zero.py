"""`othello train alphazero` and `othello train muzero`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cyclopts import Parameter

import othello_agents
from othello_gym import MatchResult
from othello_gym.cli.flags import PARSING, Parsing
from othello_gym.play.cluster import connect


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class _ZeroFlags(Parsing):
    out: Path | None = None
    """The folder for the agent, a checkpoint and report.md; by default its name under runs/.
    The same command resumes an interrupted run."""
    resume: bool = False
    """Let a run with your own network resume: you confirm that its code is unchanged."""
    seed: int = 0
    """The same seed repeats the run."""
    quick: bool = False
    """A very short run, to try everything out."""
    data: Path | None = None
    """Learn from these games first: anything that `othello inspect` reads."""
    start: Path | None = None
    """A finished run or a saved model to train further, with its own hyperparameters unless flags
    replace them. Give another --out."""
    size: int | None = None
    """The board size: 4, 6 or 8. By default that of the data, or else 6."""
    network: str | None = None
    """MODULE:NAME of your own torch network's class, or the name of one of ours."""
    search: Literal["puct", "gumbel"] | None = None
    """The search of self-play, with its usual noise."""
    steps: int | None = None
    """The number of gradient updates in self-play."""
    stored_steps: int | None = None
    """The number of gradient updates on the stored games, before self-play."""
    batch_size: int | None = None
    """The number of positions in a gradient update."""
    learning_rate: float | None = None
    """The learning rate. It falls to zero over the second half of the run."""
    simulations: int | None = None
    """Simulations per move in self-play."""
    games: int | None = None
    """Self-play games in each iteration."""
    interval: int | None = None
    """Gradient updates in each iteration."""
    window: int | None = None
    """The most positions in the replay buffer."""
    rounds: int | None = None
    """How many parts the run has. Each ends with a checkpoint and a point of the learning curve."""
    snapshots: bool = False
    """Keep the agent of each round, for `othello rate`."""
    tensorboard_log: Path | None = None
    """A folder for TensorBoard's logs."""
    workers: int | None = None
    """Threads that play; by default one for each core. The result does not depend on it."""
    cluster: str | None = None
    """The address of a Dask scheduler to play on."""
    device: str = "auto"
    """Where a torch network trains: auto, cpu, cuda or mps."""

    def run(self, train: Callable[..., list[MatchResult]]) -> None:
        from othello_agents.puct import SearchOptions
        from othello_agents.runs.zero import read_data

        given = {name: value for name, value in vars(self).items() if name not in vars(PARSING)}
        given["search"] = self.search and SearchOptions(method=self.search)
        given["data"] = self.data and read_data(self.data, size=self.size, **self.parsing())
        with connect(given.pop("cluster")) as executor:
            print(*train(**given, executor=executor), sep="\n\n")


_NO_FLAGS = _ZeroFlags()


def alphazero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Train a policy-value network by self-play, and measure it against MCTS."""
    flags.run(othello_agents.train_alphazero)


def muzero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Learn a model of the game by self-play, and measure it against MCTS."""
    flags.run(othello_agents.train_muzero)
