"""The `ntuple` agent."""

from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.networks.ntuple import SIZE, load_weights, shipped_weights
from othello_agents.search.alphabeta.base import SearchingAgent
from othello_agents.search.evaluation import Evaluation
from othello_agents.training.story import Story
from othello_gym.errors import check_int
from othello_gym.system.storage import PathLike

MAX_DEPTH = 12

# So few moves are left near the end that a deep search can afford to go on to it.
_MAX_EXTENSION = 6


class NTupleAgent(SearchingAgent):
    """A learned pattern evaluation for 6x6, searched with alpha-beta.

    Args:
        depth: How many moves it looks ahead; passes do not count. Near the end it looks up to
            six moves further if that reaches the end: depth 6 plays the last 12 squares exactly.
        path: A folder from `othello train ntuple`; by default the shipped weights.
        seed: Accepted like that of any agent; this one uses no randomness.
    """

    size = SIZE

    def __init__(
        self, depth: int = 1, *, path: PathLike | None = None, seed: int | None = None
    ) -> None:
        super().__init__(check_int("depth", depth, 1, MAX_DEPTH), seed)
        self.name = f"ntuple:{depth}"
        self._weights = shipped_weights() if path is None else load_weights(path)
        stored = weights.load(path or weights.SHIPPED / "ntuple")
        self.story = Story.from_dict(stored.metadata["story"])

    def ending(self, depth: int, size: int) -> int:
        return depth + min(2 * (depth - 2), _MAX_EXTENSION)

    def fingerprint(self) -> str:
        return digest("ntuple", self._weights, self.depth)

    def evaluation(self, size: int) -> Evaluation:
        return Evaluation.of(self._weights)
