"""What the training loop tells a learner's `update`."""

from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import dataclass, field

import numpy as np

from othello_agents.training.seating import Seating


@dataclass(kw_only=True)
class Step:
    """The argument of `Learner.update`."""

    self_play: bool
    """Whether the call is `learn_by_self_play`."""
    rng: np.random.Generator
    """The source of randomness, which a resumed run repeats."""
    seating: Seating
    """The call's opponents and starts. An algorithm that supports them begins its games with
    `seating.new_games`, and lets `seating.answer` make the opponents' moves."""
    steps: int
    """The number of updates that the call makes in all."""
    index: int = 0
    """How many of them are done."""
    round: range = range(0)
    """The indices of this round's updates. A checkpoint follows the last of them."""
    workers: int | None = None
    """As given to `learn_by_self_play`, and so is `executor`."""
    executor: Executor | None = None
    games: int = field(default=0, init=False)
    moves: int = field(default=0, init=False)
    sources: set[int] | None = field(default=None, init=False)

    @property
    def progress(self) -> float:
        """The share of the call's updates that are done, from 0 to 1."""
        return self.index / self.steps

    def record(self, games: int = 0, moves: int = 0, sources: Iterable[int] | None = None) -> None:
        """Note some work for the model's story. This is optional.

        Args:
            games: the self-play games that have ended.
            moves: the self-play moves that were made.
            sources: the calls of `add_games` whose games were sampled, numbered from 1. If you
                never give these, `learn_offline` credits all stored games, and self-play none.
        """
        self.games, self.moves = self.games + int(games), self.moves + int(moves)
        if sources is not None:
            self.sources = {*(self.sources or ()), *sources}
