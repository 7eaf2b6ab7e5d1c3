"""The interface that OthelloDQN, AlphaZero and MuZero share."""

import contextlib
import functools
from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from othello_agents.training.folder import RunFolder, StartingPoints
from othello_agents.training.identity import own_arguments, subclass_fingerprint, subclass_name
from othello_agents.training.loop import LoopOptions, Trainable, tensorboard_logger
from othello_agents.training.schedules import round_ends
from othello_agents.training.story import SELF_PLAY, STORED_GAMES, Point, Stage
from othello_gym.data.games import Games
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

Evaluate = Callable[[Any], Mapping[str, float]]
"""From the model to figures about it, such as its score in a short match."""


@dataclass(frozen=True)
class StageConfig:
    """One call of `learn_offline` or `learn_by_self_play`."""

    self_play: bool
    ends: list[int]
    """The number of updates made by the end of each round."""
    out: Path | None = None
    workers: int | None = None
    executor: Executor | None = None


class Learner(Trainable):
    """A model that learns from stored games and by self-play, and can resume from a folder.

    Attributes:
        story: what the model is, and what it has learned from so far.
        tensorboard_log: the folder for TensorBoard's runs, or None.
    """

    tensorboard_log: Any = None
    _log: Any = None
    _run_name: str | None = None
    _option_names: tuple[str, ...] = ()  # what `__init__` takes as `**options`
    _own_arguments: dict[str, Any]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)  # only here are the arguments of a user's `__init__` visible
        model._own_arguments = own_arguments(model, args, kwargs)
        return model

    def learn_offline(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
        snapshots: bool = False,
        tb_log_name: str | None = None,
    ) -> Self:
        """Train on the replay buffer as it is, for example after `prefill`.

        The learning rate warms up briefly, and falls to zero over the second half of the steps.

        Args:
            steps: the number of gradient updates.
            out: a folder that receives a checkpoint after each round. The same call, on a model
                that was built and filled in the same way, resumes from there.
            rounds: the steps are divided into this many equal rounds.
            evaluate: called with the model after each round, as `score_against("mcts:100")` is.
                The figures that it returns go into `history` and the log.
            progress: whether to show a progress bar.
            snapshots: whether to keep each round's agent in `out`, for `rating_curve`.
            tb_log_name: the name of the run in `tensorboard_log`; by default that of the last call,
                or else the algorithm's.

        Returns:
            The model itself.

        Raises:
            OthelloError: if the loss or the weights become NaN or infinite.
        """
        stage = StageConfig(False, round_ends(steps, rounds), _folder(out))
        return self._learn(stage, rounds, evaluate, progress, snapshots, tb_log_name)

    def learn_by_self_play(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        progress: bool = True,
        snapshots: bool = False,
        tb_log_name: str | None = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Play against itself and train on those games. Checkpoints also hold the replay buffer.

        The arguments are those of `learn_offline`, and two more for AlphaZero and MuZero. Neither
        of the two changes the result.

        Args:
            workers: how many cores play; by default all of them.
            executor: plays the games in place of our own workers, such as Dask's.

        Returns:
            The model itself.
        """
        stage = StageConfig(True, round_ends(steps, rounds), _folder(out), workers, executor)
        return self._learn(stage, rounds, evaluate, progress, snapshots, tb_log_name)

    @abstractmethod
    def as_agent(self) -> Any:
        """A frozen copy of the model that plays on the CPU."""

    @abstractmethod
    def save(self, path: Any) -> None:
        """Store the model, so that `load` can train it further and a spec can play it."""

    @classmethod
    @abstractmethod
    def load(cls, path: Any, *args: Any, **changes: Any) -> Self:
        """The model that `save` stored."""

    @property
    def history(self) -> list[Point]:
        """One dict for each round of training: the updates so far, the loss and the evaluation."""
        return self.story.history

    @history.setter
    def history(self, points: list[Point]) -> None:
        *earlier, last = self.story.stages or [Stage.unrecorded()]
        stages = *(replace(s, history=()) for s in earlier), replace(last, history=tuple(points))
        self.story = replace(self.story, stages=stages)

    @abstractmethod
    def _prefill(self, games: Games, augment: str) -> int:
        """Add stored games to the replay buffer, for `prefill`; returns the number of new rows."""

    @abstractmethod
    def _training(self, stage: StageConfig) -> contextlib.AbstractContextManager[None]:
        """Surrounds a stage. It refuses one that cannot run, and holds what `_update` needs."""

    @abstractmethod
    def _starting_point(self) -> dict[str, Any]:
        """Fingerprints of what training and `prefill` change, such as weights and buffer.

        The random generator's goes under the key `folder.GENERATOR`.
        """

    @abstractmethod
    def _open_folder(self, stage: StageConfig, job: dict[str, Any]) -> RunFolder:
        """Claim `stage.out` for this job, to which the learner adds its own hyperparameters."""

    def _begin_stage(self) -> None:
        """Called once the folder has accepted the stage, before the story records its settings."""

    def _logger_for(self, name: str | None) -> Any:
        """Later stages log to the same run, unless they give another name."""
        if self.tensorboard_log is not None and (
            self._log is None or name not in (None, self._run_name)
        ):
            self._run_name = name or type(self).__name__
            self._log = tensorboard_logger(self.tensorboard_log, self._run_name)
        return self._log

    @functools.cached_property
    def _starts(self) -> StartingPoints:
        return StartingPoints()

    def _learn(
        self,
        stage: StageConfig,
        rounds: int,
        evaluate: Evaluate | None,
        progress: bool,
        snapshots: bool,
        tb_log_name: str | None,
    ) -> Self:
        if snapshots and stage.out is None:
            raise OthelloError("snapshots are kept in the run's folder; give one as out=")
        self.story, folder = replace(self.story, subclass=subclass_name(self)), None
        options = LoopOptions(
            evaluate=evaluate and functools.partial(evaluate, self),
            label="Self-play" if stage.self_play else f"Training {self.story.network}",
            progress=progress,
            snapshots=snapshots,
            log=self._logger_for(tb_log_name),
        )
        with self._training(stage):
            if stage.out is not None:
                start = self._starts.of(stage.out, self._starting_point())
                job = {"steps": stage.ends[-1], "rounds": rounds, "self-play": stage.self_play}
                folder = self._open_folder(
                    stage, start | job | {"subclass": subclass_fingerprint(self)}
                )
                self._starts.began(stage.out, start)
                if any(earlier.job == folder.job for earlier in self.story.stages[:-1]):
                    return self._skip(folder, stage)
            try:
                self._begin_stage()
                self._run_stage(
                    SELF_PLAY if stage.self_play else STORED_GAMES, stage.ends, folder, options
                )
            finally:
                self._starts.left_at(self._starting_point() if folder else None)
        return self

    def _skip(self, folder: RunFolder, stage: StageConfig) -> Self:
        """A model that has trained on since this folder's stage is never reset to it."""
        rounds = len(stage.ends)
        if not any(s.job == folder.job and len(s.history) == rounds for s in self.story.stages):
            raise DataError(f"the model has trained on since {folder.path}; choose another folder")
        return self


def _folder(out: PathLike | None) -> Path | None:
    return None if out is None else storage.as_path(out)
