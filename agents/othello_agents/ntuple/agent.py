"""The `ntuple` agent."""

import numpy as np

from othello_agents.base import CompiledAgent
from othello_agents.ntuple import files, search
from othello_agents.ntuple.patterns import SIZE, UNIT
from othello_gym.engine import arrays
from othello_gym.engine.policy import Policy
from othello_gym.errors import whole
from othello_gym.storage import PathLike

MOST_DEPTH = 12


class NTupleAgent(CompiledAgent):
    """A learned pattern evaluation for 6x6, searched with alpha-beta.

    Args:
        depth: how many moves it looks ahead; passes do not count. Near the end it looks up to
            six moves further if that reaches the end: depth 6 plays the last 12 squares exactly.
        path: a folder from `othello train ntuple`; by default the shipped weights.
    """

    size = SIZE

    def __init__(
        self, depth: int = 1, *, path: PathLike | None = None, seed: int | None = None
    ) -> None:
        super().__init__(seed)
        self.depth = whole("depth", depth, 1, MOST_DEPTH)
        self.name = f"ntuple:{depth}"
        self._weights = files.shipped_weights() if path is None else files.load_weights(path)

    def _compile(self, size: int) -> Policy:
        self._check_size(size)
        most_at_once = max(1, 10_000_000 // 4**self.depth)  # about a second
        return Policy(search.choose, self._weights, self.depth, most_at_once=most_at_once)

    def move_values(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The final lead in discs that it expects after each move; NaN for an illegal one."""
        boards, (legal,) = self._checked([observation], [mask])
        (own,), (other,) = arrays.to_bitboards(boards)
        values, address = np.full(len(legal), np.nan), self._weights.ctypes.data
        for action in np.flatnonzero(legal).tolist():
            value = search.move_value(address, own, other, action, self.depth, -search.INFINITY)
            values[action] = value / UNIT
        return values
