"""The `alphabeta` agent."""

import math

from othello_agents.base import digest
from othello_agents.networks.patterns import files, stored
from othello_agents.search.alphabeta.searching import SearchingAgent
from othello_agents.search.evaluation import Evaluation
from othello_gym.errors import check_float, check_int
from othello_gym.system.storage import PathLike

MAX_DEPTH = 24

_USUAL_DEPTH = 6
_PRUNING = 1.5


class AlphaBetaAgent(SearchingAgent):
    """The pattern network, searched with alpha-beta, with an exact ending.

    Args:
        depth: how many moves it looks ahead; passes do not count. By default 6, or with `seconds`
            as deep as it gets. Depth 6 solves the last 16 squares of 8x8, and depth 10 the last 20.
        path: a DQN's folder with the afterstate network; by default those shipped for 6x6 and 8x8.
        seconds: a time limit for each move, with which a seed no longer repeats the games.
        pruning: leave out a line that a shallow search finds worse by this many typical errors; 0
            searches all. By default 1.5 beyond depth 6, and else 0.
    """

    SOLVES = True

    def __init__(
        self,
        depth: int | None = None,
        *,
        path: PathLike | None = None,
        seconds: float | None = None,
        pruning: float | None = None,
        seed: int | None = None,
    ) -> None:
        if depth is None:
            depth = _USUAL_DEPTH if seconds is None else MAX_DEPTH
        depth = check_int("depth", depth, 1, MAX_DEPTH)
        usual = _PRUNING if depth > _USUAL_DEPTH else 0
        super().__init__(
            depth,
            seed,
            pruning=check_float("pruning", usual if pruning is None else pruning, 0, 100),
            seconds=math.inf if seconds is None else check_float("seconds", seconds, 0.001),
        )
        self.name = f"alphabeta:{depth}" + ("" if seconds is None else f",seconds={seconds:g}")
        self._own = None if path is None else files.load_network(path)
        self.size = None if self._own is None else self._own.size

    def ending(self, depth: int, size: int) -> int:
        return min(2 * depth + 4, depth + 10) + (2 if size == 6 else 0)

    def fingerprint(self) -> str:
        own = self._own
        weights = (stored.to_arrays(own), own.reward) if own else files.shipped_names()
        return digest("alphabeta", weights, self.depth, self.pruning, self.seconds)

    def evaluation(self, size: int) -> Evaluation:
        return Evaluation.of(self._own or files.shipped_network(size))
