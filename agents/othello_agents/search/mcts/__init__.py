"""Monte Carlo tree search with random playouts: the baseline for all other agents."""

import math

import numpy as np

from othello_agents.base import CompiledAgent, RatingAgent, digest
from othello_agents.search.mcts import search
from othello_gym.engine.policy import Policy
from othello_gym.errors import check_float, check_int

MAX_SIMULATIONS = 1_000_000


class MCTSAgent(CompiledAgent, RatingAgent):
    """Plain UCT: each simulation plays one random game, and the most visited move wins.

    Args:
        simulations: The number for each move, in a new tree. A forced move is not searched.
        c: The exploration constant, for values from -1 to 1.
        seed: Seeds the random playouts.
    """

    value_unit = "visits"
    """Each move's share of the root's visits."""

    def __init__(
        self, simulations: int = 1000, *, c: float = math.sqrt(2), seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.simulations = check_int("simulations", simulations, 1, MAX_SIMULATIONS)
        self.c = check_float("c", c, 0, 1000)
        self.name = f"mcts:{simulations}" + ("" if c == math.sqrt(2) else f",c={c:g}")

    def _compile(self, size: int) -> Policy:
        return search.make_policy(self.simulations, self.c, size)

    def fingerprint(self) -> str:
        return digest("mcts", self.simulations, self.c)

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        policy, free = self._policy(boards.shape[1]), np.flatnonzero(masks.sum(axis=1) > 1)
        shares, step = masks.astype(float), search.trees_at_once(policy)
        shares[free] = 0
        for start in range(0, len(free), step):
            rows = free[start : start + step]
            self._choose(boards[rows], masks[rows])
            for tree, row in enumerate(rows):
                children = search.root_children(policy, tree)
                shares[row, children["action"]] = children["visits"] / self.simulations
        return shares
