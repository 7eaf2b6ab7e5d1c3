"""The `ntuple` agent."""

from othello_agents.base import digest
from othello_agents.ntuple import files
from othello_agents.ntuple.patterns import SIZE
from othello_agents.search.alphabeta.searching import SearchingAgent
from othello_agents.search.evaluation import Evaluation
from othello_gym.errors import whole
from othello_gym.storage import PathLike

MOST_DEPTH = 12

# So few moves are left near the end that a deep search can afford to go on to it.
_MOST_EXTENSION = 6


class NTupleAgent(SearchingAgent):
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
        super().__init__(whole("depth", depth, 1, MOST_DEPTH), seed)
        self.name = f"ntuple:{depth}"
        self._weights = files.shipped_weights() if path is None else files.load_weights(path)
        self.story = files.load_story(path)

    def ending(self, depth: int, size: int) -> int:
        return depth + min(2 * (depth - 2), _MOST_EXTENSION)

    def fingerprint(self) -> str:
        return digest("ntuple", self._weights, self.depth)

    def evaluation(self, size: int) -> Evaluation:
        return Evaluation.of(self._weights)
