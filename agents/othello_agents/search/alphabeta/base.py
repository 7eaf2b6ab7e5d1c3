"""The base class of the agents that search with alpha-beta."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from othello_agents.base import CompiledAgent, RatingAgent
from othello_agents.search.alphabeta.fixed_depth import FixedDepthSearch
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import SQUARES
from othello_agents.search.threads import run_interruptibly
from othello_gym.engine import arrays
from othello_gym.engine.policy import REQUEST, Policy

_MAX_QUICK_DEPTH = 8  # deeper searches run in a thread, so that Ctrl-C can stop them


class SearchingAgent(CompiledAgent, RatingAgent):
    """Searches an evaluation to a fixed depth. Its move depends on the position alone."""

    value_unit = "discs"
    USES_SOLVER = False
    """Whether the solver plays the endgame, instead of the alpha-beta search."""

    def __init__(self, depth: int, seed: int | None, *, pruning: float = 0.0) -> None:
        super().__init__(seed)
        self.depth, self.pruning = depth, pruning

    @abstractmethod
    def ending(self, depth: int, size: int) -> int:
        """The most empty squares with which a search of this depth is exact."""

    @abstractmethod
    def evaluation(self, size: int) -> Evaluation:
        """The evaluation to search on a board of this size."""

    def compiled_policy(self, size: int) -> Policy | None:
        return super().compiled_policy(size) if self.depth <= _MAX_QUICK_DEPTH else None

    def _compile(self, size: int) -> Policy:
        return self._new_search(size).policy

    def _new_search(self, size: int) -> FixedDepthSearch:
        self._check_size(size)
        endings = [self.ending(depth, size) for depth in range(SQUARES + 1)]
        evaluation = self.evaluation(size)
        return FixedDepthSearch(
            size, evaluation, self.depth, self.pruning, endings, self.USES_SOLVER
        )

    def _search(self, size: int) -> FixedDepthSearch:
        searches = vars(self._per_thread).setdefault("searches", {})
        return searches.get(size) or searches.setdefault(size, self._new_search(size))

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        size, requests = boards.shape[1], np.zeros(len(boards), REQUEST)
        requests["own"], requests["other"] = arrays.to_bitboards(boards)
        search = self._search(size)
        policy = search.policy  # compiles in this thread, where Ctrl-C works
        self._run(search, lambda: policy.answer(requests, size))
        return requests["action"].copy()

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        search, values = self._search(boards.shape[1]), np.zeros(masks.shape)

        def fill_values() -> None:
            for own, other, row in zip(*arrays.to_bitboards(boards), values, strict=True):
                search.move_values(own, other, row)

        self._run(search, fill_values)
        return values

    def _run(self, search: FixedDepthSearch, job: Callable[[], None]) -> None:
        if self.depth <= _MAX_QUICK_DEPTH:
            job()
        else:
            run_interruptibly([job], [search.stop])
