"""The `dqn` agent. Torch is imported only for a network that needs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from othello_agents.base import CompiledAgent, ValueAgent, digest
from othello_agents.dqn import probes
from othello_agents.dqn.settings import BUILT_IN, Design
from othello_agents.networks import weights
from othello_agents.networks.patterns import files, stored
from othello_agents.networks.patterns.files import FORMAT, PLAYING_PREFIX
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.training.story import Story
from othello_gym.engine import arrays, symmetry
from othello_gym.engine.policy import Policy
from othello_gym.errors import OthelloError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

Tensors = Mapping[str, np.ndarray]


class Rater(Protocol):
    """All that playing asks of a network."""

    SYMMETRIC: bool
    """Whether it is built to give the same values in all 8 orientations of a board."""

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Q `(n, size * size)` of bitboards `(n,)`, in the reward's units; -inf if illegal."""


class DQNAgent(ValueAgent, CompiledAgent):
    """Plays the legal move with the highest Q, without any search.

    Args:
        path: from `othello train dqn` or `OthelloDQN.save`; by default those shipped for 6x6 and
            8x8.
        symmetric: average Q over the board's 8 orientations, which evens out some of its noise.
            The afterstate network is symmetric by itself.
        network: the class of your own network or features extractor, or its MODULE:NAME.
        policy_kwargs: again, if they held another class of your own.
    """

    value_unit = "return"

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        symmetric: bool = True,
        network: str | Callable[..., Any] | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        folder = files.shipped_folder(6) if path is None else Path(path).expanduser()
        about, tensors = weights.load(FORMAT, folder)
        with storage.reading(folder / weights.MANIFEST):
            design, rater = Design.from_dict(about["design"]), None
            if design.network != "afterstate":
                rater = _torch_rater(design, tensors, network, policy_kwargs)
            elif network not in (None, design.network) or policy_kwargs:
                raise OthelloError("the model has the afterstate network; leave out network=")
            elif path is not None:
                rater = files.playing_network(design.to_dict(), tensors)
            self._adopt(design, rater, tensors, design.new_story().or_stored(about), symmetric)

    @classmethod
    def of(
        cls, design: Design, rater: Rater, tensors: Tensors, story: Story, symmetric: bool
    ) -> Self:
        """The agent of a model in memory."""
        agent = cls.__new__(cls)
        CompiledAgent.__init__(agent, None)
        agent._adopt(design, rater, tensors, story, symmetric)
        return agent

    def _adopt(
        self, design: Design, rater: Rater | None, tensors: Tensors, story: Story, symmetric: bool
    ) -> None:
        """Without a `rater` it plays the shipped networks, and tells and saves that of 6x6."""
        self.size, self.name = None if rater is None else design.size, f"dqn ({story.network})"
        self.story, self._design = story, design.to_dict()
        self._rater, self._symmetric = rater, symmetric
        kept = {} if design.network == "afterstate" else tensors  # that one holds its own
        self._tensors = {k: v.copy() for k, v in kept.items() if k.startswith(PLAYING_PREFIX)}

    def save(self, folder: PathLike, *, command: str | None = None) -> None:
        """Store only the story and what playing needs; for our networks, in lower precision."""
        rater, tensors = self._rater_for(self.story.size), self._tensors
        if isinstance(rater, PatternNetwork):
            shrunk = stored.shrunk(stored.to_arrays(rater))
            tensors = {PLAYING_PREFIX + name: array for name, array in shrunk.items()}
        elif self._design["network"] in BUILT_IN:
            tensors = weights.halved(tensors)
        about = {"command": command, "design": self._design, "story": self.story.to_dict()}
        weights.save(FORMAT, folder, about, tensors)

    def fingerprint(self) -> str:
        if self._rater is None:
            return digest(files.shipped_names())
        if isinstance(self._rater, PatternNetwork):
            return digest(self._design, stored.to_arrays(self._rater))
        ours = self._design["network"] in BUILT_IN
        code = None if ours else probes.typical_value(self._rater.rate, self.story.size)
        return digest(self._design, self._tensors, self._symmetric, code)

    def _rater_for(self, size: int) -> Rater:
        self._check_size(size)
        return files.shipped_network(size) if self._rater is None else self._rater

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return playing_values(self._rater_for(boards.shape[1]), boards, symmetric=self._symmetric)

    def _compile(self, size: int) -> Policy:
        network = self._rater_for(size)
        assert isinstance(network, PatternNetwork)
        return network.policy()

    def compiled_policy(self, size: int) -> Policy | None:
        is_compiled = self._design["network"] == "afterstate"
        return super().compiled_policy(size) if is_compiled else None


def playing_values(rater: Rater, boards: np.ndarray, *, symmetric: bool) -> np.ndarray:
    """Q of observations; if `symmetric`, its mean over their 8 orientations."""
    if rater.SYMMETRIC or not symmetric:
        return rater.rate(*arrays.to_bitboards(boards))
    images = np.concatenate([symmetry.transform_boards(boards, k) for k in symmetry.ALL])
    values = rater.rate(*arrays.to_bitboards(images)).reshape(len(symmetry.ALL), len(boards), -1)
    actions = symmetry.destinations(boards.shape[1])[:, None]
    return np.take_along_axis(values, actions, axis=2).mean(axis=0)


def _torch_rater(design: Design, tensors: Tensors, network: Any, policy_kwargs: Any) -> Rater:
    from othello_agents.dqn import arguments, kinds
    from othello_agents.training import isolation

    with isolation.building(0):
        built = kinds.build(arguments.completed(design, network, policy_kwargs))
    kinds.fill(built, tensors, PLAYING_PREFIX)
    return built.requires_grad_(False).eval()
