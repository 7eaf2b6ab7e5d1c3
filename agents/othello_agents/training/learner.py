"""What a learner supplies to the loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np

from othello_agents.networks import weights
from othello_agents.training.folder import CHECKPOINT
from othello_agents.training.story import Point, Stage, Story
from othello_gym.system import storage


class Update(NamedTuple):
    """What one call of `Learner.update` did."""

    losses: Mapping[str, float]
    """The terms of the loss, by name."""
    games: int = 0
    """Of its own, which ended."""
    moves: int = 0
    steps: int = 1
    """How many of the steps it made."""


class State(NamedTuple):
    """All that it takes to go on."""

    about: dict[str, Any]
    """What JSON can hold."""
    arrays: dict[str, np.ndarray]


class Learner(ABC):
    """A subclass writes the four abstract methods, and begins its `story`."""

    CHECKPOINT_FORMAT: ClassVar = storage.Format("checkpoint", 1)

    story: Story

    @abstractmethod
    def update(self, step: int, steps: int) -> Update:
        """Make the next update, after `step` of all `steps`."""

    @abstractmethod
    def state(self) -> State: ...

    @abstractmethod
    def restore(self, state: State) -> None: ...

    @abstractmethod
    def save_agent(self, folder: Path) -> None:
        """Store the agent that it has become, with its story."""

    def round_ended(self, point: Point) -> None:  # noqa: B027
        """Called with the round's point of the learning curve, before the checkpoint."""

    def write_checkpoint(self, folder: Path) -> None:
        """The agent comes first, so that a kill never leaves a finished run without it."""
        self.save_agent(folder)
        about, arrays = self.state()
        about = about | {"story": self.story.to_dict()}
        weights.save(self.CHECKPOINT_FORMAT, folder / CHECKPOINT, about, arrays)

    def read_checkpoint(self, folder: Path) -> State | None:
        if not (folder / CHECKPOINT / weights.MANIFEST).exists():
            return None
        return State(*weights.load(self.CHECKPOINT_FORMAT, folder / CHECKPOINT))

    def stage_without_story(self, state: State) -> Stage | None:
        """What can be told of the stage in a checkpoint from before there were stories."""
        return None
