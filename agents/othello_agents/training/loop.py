"""The one training loop. It runs in rounds, and each ends with an evaluation and a checkpoint."""

import contextlib
import importlib.util
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from othello_agents.networks import weights
from othello_agents.training.folder import CHECKPOINT, SNAPSHOTS, RunFolder
from othello_agents.training.story import Point, Stage, Story
from othello_agents.upgrades import ANY_JOB
from othello_gym.display.progress import Advance, track
from othello_gym.errors import OthelloError
from othello_gym.system import storage
from othello_gym.system.log import logger

_CHECKPOINT_FORMAT = storage.Format("checkpoint", 1)


class Update(NamedTuple):
    """What one call of `Trainable._update` did."""

    losses: Mapping[str, float]
    """The terms of the loss, by name."""
    games: int = 0
    """The self-play games that ended."""
    moves: int = 0
    """The self-play moves that were made."""
    steps: int = 1
    """How many of the stage's steps it made."""


class State(NamedTuple):
    """Everything that is needed to resume training."""

    about: dict[str, Any]
    """The part that JSON can hold."""
    arrays: dict[str, np.ndarray]


@dataclass(frozen=True)
class LoopOptions:
    """What the loop does besides training. None of it changes the trained weights."""

    evaluate: Callable[[], Mapping[str, float]] | None = None
    label: str = "Training"
    progress: bool = True
    snapshots: bool = False
    """Whether to keep each round's agent in the run's folder."""
    log: Any = None
    """A Stable-Baselines3 logger, such as one from `tensorboard_logger`."""


class Trainable(ABC):
    """Anything that trains in the loop. A subclass sets `story` and writes the abstract methods."""

    story: Story
    _checkpoint_format = _CHECKPOINT_FORMAT

    @abstractmethod
    def _update(self, step: int, steps: int) -> Update:
        """Make the next update. The stage has `steps` in all, of which `step` are done."""

    @abstractmethod
    def _weights(self) -> Mapping[str, np.ndarray]:
        """The weights, with the optimiser's state."""

    @abstractmethod
    def _state(self) -> State:
        """The content of a checkpoint."""

    @abstractmethod
    def _restore(self, state: State) -> None:
        """The reverse of `_state`. The loop restores the story itself."""

    @abstractmethod
    def _save_agent(self, folder: Path) -> None:
        """Store what playing needs, with the story."""

    def _end_round(self) -> None:  # noqa: B027
        """Called after a round's evaluation, and before its checkpoint."""

    def _write_checkpoint(self, folder: Path) -> None:
        self._save_agent(folder)  # first, so that a kill never leaves a finished run without it
        about, arrays = self._state()
        about = about | {"story": self.story.to_dict()}
        weights.save(self._checkpoint_format, folder / CHECKPOINT, about, arrays)

    def _read_checkpoint(self, folder: Path) -> State | None:
        if not (folder / CHECKPOINT / weights.MANIFEST).exists():
            return None
        return State(*weights.load(self._checkpoint_format, folder / CHECKPOINT))

    def _run_stage(
        self, kind: str, ends: Sequence[int], folder: RunFolder | None, options: LoopOptions
    ) -> None:
        """Make the updates of a stage that the folder does not hold yet, and record them.

        Args:
            kind: what the stage learns from, for the story.
            ends: the number of updates made by the end of each round.
        """
        with storage.locked(folder.path) if folder else contextlib.nullcontext():
            if folder:
                self._resume(kind, ends, folder)
            else:
                self.story = self.story.begin(kind)
            stage = self.story.stages[-1]
            with track(options.label, ends[-1], done=stage.updates, show=options.progress) as bar:
                for end in ends[len(stage.history) :]:
                    losses = _mean_losses(self._run_round(end, ends[-1], bar))
                    if not all(np.isfinite(array).all() for array in self._weights().values()):
                        raise diverged("the weights are", self.story.updates)
                    figures = storage.plain(options.evaluate()) if options.evaluate else {}
                    self._record(losses, figures, options.log)
                    self._end_round()
                    if folder and options.snapshots:
                        self._save_agent(folder.path / SNAPSHOTS / str(self.story.updates))
                    if folder:
                        self._write_checkpoint(folder.path)

    def _run_round(self, end: int, steps: int, advance: Advance) -> list[Update]:
        step, began = self.story.stages[-1].updates, time.process_time()
        made: list[Update] = []
        try:
            while step < end:
                made.append(self._update(step, steps))
                if not all(map(math.isfinite, made[-1].losses.values())):
                    raise diverged("the loss is", self.story.updates + len(made))
                step += made[-1].steps
                advance(made[-1].steps)
        finally:  # an interrupted model has still made these updates
            games, moves = sum(u.games for u in made), sum(u.moves for u in made)
            seconds = time.process_time() - began
            self.story = self.story.after(sum(u.steps for u in made), games, moves, seconds)
        return made

    def _record(self, losses: Point, figures: Point, log: Any) -> None:
        point = {"updates": self.story.updates, **losses, **figures}
        self.story = self.story.with_last(history=(*self.story.stages[-1].history, point))
        if log is not None:
            for group, values in (("train", losses), ("eval", figures)):
                for name, value in values.items():
                    log.record(f"{group}/{name}", value)
            log.dump(self.story.updates)

    def _resume(self, kind: str, ends: Sequence[int], folder: RunFolder) -> None:
        """Begin the folder's stage, or continue it from the folder's checkpoint."""
        story = self.story
        if not story.stages or story.stages[-1].job != folder.job:
            story = story.begin(kind, folder.job)
        with storage.reading(folder.path):
            if (state := self._read_checkpoint(folder.path)) is not None:
                stored = Story.from_dict(state.about["story"]).stages
                stage = stored[-1] if stored else None
                if stage and stage.job == ANY_JOB:
                    stage = _last_part(stage, story, ends)
                if stage is None or stage.job != folder.job:
                    raise folder.taken()
                self._restore(state)
                story = story.with_last(**vars(stage))
                if folder.unchecked:
                    logger.warning(
                        f"{stage.updates:,} updates came from {folder.path}, which was begun"
                        f" without a record of its {', '.join(folder.unchecked)}; if one of them"
                        " changed, use another folder"
                    )
        self.story = story


def diverged(what: str, updates: int) -> OthelloError:
    """The error for a loss or for weights that are NaN or infinite."""
    return OthelloError(
        f"training has diverged: {what} not finite after {updates:,} updates. Any checkpoint"
        " still holds the last good round. Try a lower learning_rate, and check the network and"
        " the rewards for NaN"
    )


def tensorboard_logger(folder: storage.PathLike | None, name: str, verbose: int = 0) -> Any:
    """A Stable-Baselines3 logger for a new run `folder/name_N`, numbered from 1."""
    from stable_baselines3.common.utils import configure_logger  # it imports torch

    if folder is not None and not importlib.util.find_spec("tensorboard"):
        raise OthelloError("tensorboard_log needs TensorBoard: install the extra [tensorboard]")
    return configure_logger(verbose, None if folder is None else str(storage.as_path(folder)), name)


def _mean_losses(made: Sequence[Update]) -> Point:
    names = made[0].losses if made else {}
    means = {name: float(np.mean([update.losses[name] for update in made])) for name in names}
    return {"loss": sum(means.values())} | means if means else {}


def _last_part(total: Stage, story: Story, ends: Sequence[int]) -> Stage | None:
    """The story's last stage, from a record of all training together; None if they do not fit."""
    *earlier, last = story.stages
    updates = total.updates - sum(stage.updates for stage in earlier)
    if updates not in ends:
        return None
    return replace(
        last,
        updates=updates,
        own_games=total.own_games - sum(stage.own_games for stage in earlier),
        own_moves=total.own_moves and total.own_moves - sum(s.own_moves or 0 for s in earlier),
        history=total.history[-1 - ends.index(updates) :],
        cpu_seconds=None,
        command=None,
    )
