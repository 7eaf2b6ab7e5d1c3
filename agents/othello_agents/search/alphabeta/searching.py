"""What the agents that search with alpha-beta share."""

import functools
import math
from abc import abstractmethod

import numpy as np

from othello_agents.base import CompiledAgent, RatingAgent
from othello_agents.search.alphabeta import deciding
from othello_agents.search.evaluation import Evaluation
from othello_agents.search.midgame import SQUARES, Searcher
from othello_agents.search.solver import exact
from othello_agents.search.solver.workspace import Workspace
from othello_agents.search.waiting import run_until_stopped
from othello_gym.engine import arrays
from othello_gym.engine.pointers import address_of
from othello_gym.engine.policy import REQUEST, Policy

_MAX_TABLE_BITS = 21  # 64 MB
_DEPTH_IN_A_SECOND = 14
_QUICK_UP_TO = 8  # deeper searches run where Ctrl-C can stop them


class _Plan(Policy):
    """The policy, with the memory that it searches in."""

    def __init__(self, agent: "SearchingAgent", size: int) -> None:
        self._endings = [agent.ending(depth, size) for depth in range(SQUARES + 1)]
        # Touching a large table for the first time would itself use up a short time limit.
        reach = int(np.clip(_DEPTH_IN_A_SECOND + math.log2(agent.seconds), 1, agent.depth))
        self._space = Workspace(size, self._endings[reach]) if agent.SOLVES else None
        self.stop = self._space.stop if self._space else np.zeros(1, np.int64)
        bits = min(2 * reach, reach + 8, _MAX_TABLE_BITS)
        self._searcher = Searcher(size, agent.evaluation(size), self.stop, bits, agent.pruning)
        solver = (address_of(exact.best_action), *self._space.addresses) if self._space else (0, 0)
        self._record = np.array(
            [(self._searcher.address, *solver, agent.depth, self._endings)], deciding.PLAN
        )
        about_a_second = max(1, 1_000_000 // 5**agent.depth)
        super().__init__(deciding.choose, self._record, max_batch=about_a_second)

    def rate(self, own: int, other: int, depth: int, values: np.ndarray) -> bool:
        """Write the moves' values at a depth; returns whether they are exact."""
        empties = len(values) - (int(own | other) % 2**64).bit_count()
        reaches_end = empties <= self._endings[depth]
        if reaches_end and self._space:
            exact.move_values(self._space.addresses[0], own, other, values)
        else:
            ahead = empties if reaches_end else depth
            deciding.rate(self._searcher.address, own, other, ahead, values)
        return reaches_end


class SearchingAgent(CompiledAgent, RatingAgent):
    """Searches an evaluation. Without a time limit its move depends on the position alone."""

    value_unit = "discs"
    SOLVES = False
    """Whether the solver plays the ending, and not this search."""

    def __init__(
        self, depth: int, seed: int | None, *, pruning: float = 0.0, seconds: float = math.inf
    ) -> None:
        super().__init__(seed)
        self.depth, self.pruning, self.seconds = depth, pruning, seconds

    @abstractmethod
    def ending(self, depth: int, size: int) -> int:
        """The most empty squares with which a search of this depth is exact."""

    @abstractmethod
    def evaluation(self, size: int) -> Evaluation:
        """What it searches on a board."""

    @property
    def _quick(self) -> bool:
        return self.depth <= _QUICK_UP_TO and self.seconds == math.inf

    def _compile(self, size: int) -> Policy:
        self._check_size(size)
        return _Plan(self, size)

    def compiled_policy(self, size: int) -> Policy | None:
        return super().compiled_policy(size) if self._quick else None

    def _plan(self, size: int) -> _Plan:
        plan = self._policy(size)
        assert isinstance(plan, _Plan)
        return plan

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if self._quick:
            return super()._choose(boards, masks)
        plan, size = self._plan(boards.shape[1]), boards.shape[1]
        requests = np.zeros(len(boards), REQUEST)
        requests["own"], requests["other"] = arrays.to_bitboards(boards)
        for index in range(len(boards)):
            decide = functools.partial(plan.answer, requests[index : index + 1], size)
            run_until_stopped([decide], [plan.stop], seconds=self.seconds)
        return requests["action"].copy()

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        plan, values = self._plan(boards.shape[1]), np.zeros(masks.shape)
        for own, other, row in zip(*arrays.to_bitboards(boards), values, strict=True):
            self._rate(plan, own, other, row)
        return values

    def _rate(self, plan: _Plan, own: int, other: int, values: np.ndarray) -> None:
        """With a time limit, the values are those of the deepest search that ended."""
        plan.rate(own, other, self.depth if self._quick else 1, values)
        found = values.copy()

        def deepen() -> None:
            for depth in range(self.depth if self.seconds == math.inf else 2, self.depth + 1):
                is_exact = plan.rate(own, other, depth, found)
                if not plan.stop[0]:
                    values[:] = found
                if is_exact or plan.stop[0]:
                    return

        if not self._quick:
            run_until_stopped([deepen], [plan.stop], seconds=self.seconds)
