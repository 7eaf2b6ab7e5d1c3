"""The `dqn` agent. Torch is imported only for a network that needs it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from othello_agents.base import ValueAgent, digest
from othello_agents.dqn import probes
from othello_agents.dqn.settings import BUILT_IN, FORMAT, PLAYING_PREFIX, Design
from othello_agents.training import weights
from othello_agents.training.story import Story
from othello_gym import storage
from othello_gym.engine import arrays, symmetry
from othello_gym.storage import PathLike

Tensors = Mapping[str, np.ndarray]


class Rater(Protocol):
    """All that playing asks of a network."""

    SYMMETRIC: bool
    """Whether it is built to give the same values in all 8 orientations of a board."""

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Q `(n, size * size)` of bitboards `(n,)`, in the reward's units; -inf if illegal."""


class DQNAgent(ValueAgent):
    """Plays the legal move with the highest Q, without any search.

    Args:
        path: from `othello train dqn` or `OthelloDQN.save`; by default the shipped one.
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
        folder = weights.SHIPPED / "dqn" if path is None else Path(path).expanduser()
        about, tensors = weights.load(FORMAT, folder)
        with storage.reading(folder / weights.MANIFEST):
            design = Design.from_dict(about["design"])
            rater = _torch_rater(design, tensors, network, policy_kwargs)
            self._adopt(design, rater, tensors, design.new_story().or_stored(about), symmetric)

    @classmethod
    def of(
        cls, design: Design, rater: Rater, tensors: Tensors, story: Story, symmetric: bool
    ) -> Self:
        """The agent of a model in memory."""
        agent = cls.__new__(cls)
        ValueAgent.__init__(agent, None)
        agent._adopt(design, rater, tensors, story, symmetric)
        return agent

    def _adopt(
        self, design: Design, rater: Rater, tensors: Tensors, story: Story, symmetric: bool
    ) -> None:
        self.size, self.name, self.story = design.size, f"dqn ({story.network})", story
        self._design, self._rater, self._symmetric = design.to_dict(), rater, symmetric
        self._tensors = {k: v.copy() for k, v in tensors.items() if k.startswith(PLAYING_PREFIX)}

    def save(self, folder: PathLike, *, command: str | None = None) -> None:
        """Store only the story and what playing needs; for our networks, in half precision."""
        ours = self._design["network"] in BUILT_IN
        about = {"command": command, "design": self._design, "story": self.story.to_dict()}
        weights.save(
            FORMAT, folder, about, weights.halved(self._tensors) if ours else self._tensors
        )

    def fingerprint(self) -> str:
        ours = self._design["network"] in BUILT_IN
        code = None if ours else probes.typical_value(self._rater.rate, self.story.size)
        return digest(self._design, self._tensors, self._symmetric, code)

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return playing_values(self._rater, boards, symmetric=self._symmetric)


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
