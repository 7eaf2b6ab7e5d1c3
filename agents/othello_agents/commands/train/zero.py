"""`othello train alphazero` and `othello train muzero`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

import othello_agents
from othello_agents.commands.train.reading import reading_options
from othello_gym import load_games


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
        reading = reading_options(given.pop("skip_unfinished"), given.pop("encoding"))
        return given | {"data": self.data and load_games(self.data, size=self.size, **reading)}


_NO_FLAGS = _ZeroFlags()


def alphazero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Train a policy-value network by self-play, and measure it against MCTS."""
    print(*othello_agents.train_alphazero(**flags.arguments()), sep="\n\n")


def muzero(*, flags: _ZeroFlags = _NO_FLAGS) -> None:
    """Learn a model of the game from MCTS games and then by self-play, and measure it."""
    print(*othello_agents.train_muzero(**flags.arguments()), sep="\n\n")
