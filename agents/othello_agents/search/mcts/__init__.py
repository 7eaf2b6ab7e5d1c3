"""Monte Carlo tree search with random playouts: the yardstick of every figure."""

import math

import numpy as np

from othello_agents.base import CompiledAgent
from othello_agents.search.mcts import search
from othello_gym.engine.policy import Policy
from othello_gym.errors import finite, whole

MOST_SIMULATIONS = 1_000_000


class MCTSAgent(CompiledAgent):
    """Plain UCT: one uniformly random playout a simulation, and the most visited move wins.

    Args:
        simulations: for each move, in a new tree. A forced move is played without a search.
        c: the weight of exploration, on values from -1 to 1.
    """

    def __init__(
        self, simulations: int = 1000, *, c: float = math.sqrt(2), seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.simulations = whole("simulations", simulations, 1, MOST_SIMULATIONS)
        self.c = finite("c", c, 0, 1000)
        self.name = f"mcts:{simulations}" + ("" if c == math.sqrt(2) else f",c={c:g}")

    def _compile(self, size: int) -> Policy:
        return search.make_policy(self.simulations, self.c, size)

    def move_values(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Each legal move's share of a search's visits; NaN for an illegal one."""
        boards, masks = self._checked([observation], [mask])
        shares = np.where(masks[0], 1.0, np.nan)
        if masks.sum() > 1:
            self._choose(boards, masks)
            children = search.root_children(self._policy(boards.shape[1]))
            shares *= 0
            shares[children["action"]] = children["visits"] / self.simulations
        return shares
