"""`Learner`: the six members that an algorithm writes, and the training loop that it gets."""

import contextlib
import copy
import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from othello_agents import isolation
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.networks.weights import Stored
from othello_agents.training import folder, labels, rounds, saving
from othello_agents.training.folder import REPLAY_BUFFER
from othello_agents.training.seating import Seating
from othello_agents.training.step import Step
from othello_agents.training.story import SELF_PLAY, STORED_GAMES, Point, Story
from othello_gym.data.games import Games
from othello_gym.display.progress import Advance, track
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_int, describe
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

Evaluate = Callable[[Any], Mapping[str, float]]
"""From the model to figures about it, such as its score in a short match."""

_LOGGING = ("verbose", "tensorboard_log", "stats_window_size")  # they do not change the result


class Learner(ABC):
    """The base class of every learning algorithm, ours and yours.

    Write `config`, `update`, `state_dict`, `load_state_dict`, `as_agent` and, for `prefill`,
    `add_games`. The class then has rounds, checkpoints, logging, `save` and `load`. In `__init__`
    and `update`, the global generators of Python, numpy and torch follow the model's seed.

    Args:
        size: the board size: 4, 6 or 8.
        seed: makes the first weights and all training repeatable.
        device: where a torch network trains: "auto", "cpu", "cuda" or "mps".
        tensorboard_log: a folder for TensorBoard's logs.

    Attributes:
        config: the hyperparameters, as a dict or a dataclass of plain values. `load` passes them
            to `__init__`. Make it a property, or set it in `__init__`.
        defaults: optional. Reports leave out the hyperparameters that have these values.
        surroundings: optional. Further things by name that decide a run, which its folder compares
            but `load` does not need.
        story: what the model is, and what it has learned from so far.
    """

    config: Any
    defaults: Any = None
    surroundings: Mapping[str, Any] = {}
    tensorboard_log: Any = None
    _new_weights: str

    # As in Stable-Baselines3, whose `set_logger` and `verbose` then work for the DQN.
    _logger: Any = None
    _custom_logger, verbose = False, 0
    _log_name: str | None = None

    def __init__(
        self,
        *,
        size: int = 6,
        seed: int | None = None,
        device: Any = "auto",
        tensorboard_log: PathLike | None = None,
    ) -> None:
        self.size = check_choice("board size", size, SIZES)
        self.seed = None if seed is None else check_int("seed", seed, 0, 2**32 - 1)
        self.tensorboard_log = tensorboard_log
        self.story = Story(learner=type(self).__name__, size=self.size, seed=self.seed)
        self._device_name, self._generator = device, np.random.default_rng(self.seed)
        self._arguments: dict[str, Any] = {}  # those that only a user's subclass of ours takes
        self._checkpointed_sources: Any = None  # the story's, when it last matched a folder's
        self._before_first_checkpoint: tuple[Path, Stored] | None = None
        isolation.seed_globally(self.seed)

    def __init_subclass__(cls) -> None:
        """Surround the outermost `__init__`, so that a subclass needs no call at its end."""
        construct = cls.__init__

        @functools.wraps(construct)
        def __init__(self: Learner, *args: Any, **kwargs: Any) -> None:
            if type(self).__init__ is not __init__:
                return construct(self, *args, **kwargs)
            with isolation.seeded(None):
                construct(self, *args, **kwargs)
            if "story" not in vars(self) or not hasattr(self, "config"):
                raise OthelloError("a learner needs a `config`, and must call super().__init__")
            self._arguments = saving.subclass_arguments(self, args, kwargs)
            self._new_weights = _digests(self.state_dict())[0]
            self._describe()

        cls.__init__ = __init__  # type: ignore[method-assign]

    # What an algorithm writes

    def add_games(self, games: Games, augment: str) -> int | None:
        """Add stored games to the training data. `prefill` calls this, and records the games.

        Returns:
            The number of rows that were added, if you wish.
        """
        raise OthelloError(f"{type(self).__name__} has no add_games, so it takes no stored games")

    @abstractmethod
    def update(self, step: Step) -> Mapping[str, Any]:
        """Make one gradient update; in self-play, also play.

        Returns:
            Metrics by name, such as the "loss". `history` gets the mean of each over a round.
        """

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """All that training changes, as nested dicts of tensors, arrays and plain values.

        Two keys are special. "replay_buffer" is stored only in checkpoints and on request, and
        "optimizer" is left out of snapshots. A model that is loaded without them keeps new ones.
        """

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The reverse of `state_dict`."""

    @abstractmethod
    def as_agent(self) -> Any:
        """An agent that further training does not change. It may be a plain function."""

    # What it gets

    @functools.cached_property
    def device(self) -> Any:
        """The `torch.device` to train on."""
        return isolation.find_device(self._device_name)

    @property
    def history(self) -> list[Point]:
        """One dict for each round: the updates so far, the mean metrics and the evaluation."""
        return self.story.history

    def learn_offline(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        resume: bool = False,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        callback: Callable[[Self], Any] | None = None,
        progress: bool = True,
        snapshots: bool = False,
        tb_log_name: str | None = None,
    ) -> Self:
        """Train on the replay buffer as it is, for example after `prefill`.

        Args:
            steps: the number of gradient updates.
            out: a folder that receives a checkpoint after each round. The same call loads the last
                checkpoint into the model, and goes on from there.
            resume: your word that your own code is unchanged since the run in `out` began. Without
                it, a folder that holds work refuses a run that includes such code.
            rounds: the steps are divided into this many equal rounds.
            evaluate: called with the model after each round, as `score_against("mcts:100")` is.
                The figures that it returns go into `history` and the log.
            callback: called with the model after each round's checkpoint. If it returns False,
                training stops there.
            progress: whether to show a progress bar.
            snapshots: whether to keep each round's model in `out`, for `rating_curve`.
            tb_log_name: the name of the run in `tensorboard_log`; by default that of the last call,
                or else the algorithm's.

        Returns:
            The model itself.

        Raises:
            OthelloError: if the loss or the weights become NaN or infinite.
        """
        step = Step(self_play=False, rng=self._generator, seating=Seating(self.size), steps=steps)
        options = evaluate, callback, progress, snapshots, tb_log_name
        return self._learn(step, rounds, out, resume, *options)

    def learn_by_self_play(
        self,
        steps: int,
        *,
        out: PathLike | None = None,
        resume: bool = False,
        rounds: int = 10,
        evaluate: Evaluate | None = None,
        callback: Callable[[Self], Any] | None = None,
        progress: bool = True,
        snapshots: bool = False,
        tb_log_name: str | None = None,
        opponents: Any = (),
        opponent_share: float | None = None,
        starts: Any = None,
        workers: int | None = None,
        executor: Executor | None = None,
    ) -> Self:
        """Play games and train on them. The arguments are those of `learn_offline`, and these:

        Args:
            opponents: agents, models or specs. A game against one of them has a random one, on a
                random side. The model learns from the positions of both sides.
            opponent_share: the share of the games that are against `opponents`; by default half.
            starts: boards or transcripts, as in the environment; or `Games`, for every position in
                them. Each game begins from a random one of them.
            workers: how many cores play for AlphaZero and MuZero; by default all of them. Neither
                this nor `executor` changes the result.
            executor: plays their games in place of our own workers, such as Dask's.

        Returns:
            The model itself.
        """
        with contextlib.closing(Seating(self.size, opponents, opponent_share, starts)) as seating:
            step = Step(self_play=True, rng=self._generator, seating=seating, steps=steps)
            step.workers, step.executor = workers, executor
            options = evaluate, callback, progress, snapshots, tb_log_name
            return self._learn(step, rounds, out, resume, *options)

    def save(self, path: Any, include: Iterable[str] | None = None) -> None:
        """Store the state, the hyperparameters and the story, without a pickle.

        Args:
            path: a folder, a .zip or an open file.
            include: `["replay_buffer"]` stores the replay buffer too.
        """
        weights.save(path, saving.stored(self, include or ()))

    @classmethod
    def load(cls, path: Any, network: Any = None, **changes: Any) -> Self:
        """A stored model, to play or to train further.

        Args:
            path: from `save`, or a run's folder, which also gives the replay buffer.
            network: your network's class or its "MODULE:NAME", since a file holds no code.
            **changes: `device`, `tensorboard_log`, or hyperparameters in place of the stored ones.
                With a `seed`, the model's randomness starts afresh.

        Returns:
            The model.
        """
        changes |= saving.network_argument(network)
        return saving.build(cls, weights.load_for_training(path), changes)

    # The loop

    def _learn(
        self,
        step: Step,
        count: int,
        out: PathLike | None,
        resume: bool,
        evaluate: Evaluate | None,
        callback: Callable[[Self], Any] | None,
        progress: bool,
        snapshots: bool,
        tb_log_name: str | None,
    ) -> Self:
        plan, path = rounds.divide(step.steps, count), None if out is None else storage.as_path(out)
        if path is None and (snapshots or resume):
            raise OthelloError("snapshots and resume need the run's folder; give one as out=")
        label = "Self-play" if step.self_play else f"Training {self.story.network}".strip()

        def checkpoint(state: Stored) -> None:
            if path is not None:
                snapshot = self.story.updates if snapshots else None
                folder.write_checkpoint(path, state, settings, snapshot)
                self._before_first_checkpoint = None

        with folder.locked(path), self._stage(step, len(plan), path, resume) as settings:
            done, logger = self.story.stages[-1], self._logger_for(tb_log_name)
            if done.history:
                checkpoint(saving.stored(self, [REPLAY_BUFFER]))
            with track(label, step.steps, done=done.updates, show=progress) as advance:
                for step.round in plan[len(done.history) :]:
                    metrics = self._run_round(step, advance)
                    rounds.check_finite(state := self.state_dict(), self.story.updates)
                    returned = {} if evaluate is None else evaluate(self)
                    figures = rounds.checked_figures("evaluate", returned, list(metrics))
                    point = {"updates": self.story.updates, **metrics, **figures}
                    self.story = self.story.with_last(
                        history=(*self.story.stages[-1].history, point)
                    )
                    if logger is not None:
                        rounds.log(logger, self.story.updates, metrics, figures)
                    checkpoint(Stored(saving.metadata(self), state))
                    if callback and (answer := callback(self)) is not None and not answer:
                        break
        return self

    def _run_round(self, step: Step, advance: Advance) -> Point:
        """Make a round's updates; returns their mean metrics."""
        step.games, step.moves, step.sources = 0, 0, None
        metrics, before, began = list[Point](), self.story.updates, time.process_time()
        try:
            with self._own_randomness():
                for index in step.round:
                    step.index = index
                    metrics.append(rounds.checked_metrics(self.update(step), before + len(metrics)))
                    advance(1)
        except (OthelloError, MemoryError, OSError):
            raise
        except Exception as error:  # as from a user's network or loss; a command shows one line
            raise OthelloError(
                f"training failed in update {before + len(metrics) + 1:,} ({describe(error)[:300]})"
                "; for a command, OTHELLO_DEBUG=1 shows where"
            ) from error
        finally:  # an interrupted model has still made these updates
            every = () if step.self_play else range(1, len(self.story.buffer_sources) + 1)
            sources, seconds = step.sources or every, time.process_time() - began
            self.story = self.story.after(len(metrics), step.games, step.moves, seconds, sources)
        if step.seating.description() and not step.seating.is_used:
            raise OthelloError(
                f"{type(self).__name__}.update never calls step.seating.new_games, so it takes no"
                " opponents or starts"
            )
        return rounds.mean_metrics(metrics)

    @contextlib.contextmanager
    def _stage(self, step: Step, count: int, out: Path | None, resume: bool) -> Iterator[Any]:
        """Begin a stage of the story, or resume the one in `out`. Yields the run's settings."""
        self._describe()
        kind, settings = SELF_PLAY if step.self_play else STORED_GAMES, None
        if out is None:
            self.story = self.story.begin(kind, **step.seating.description())
        else:
            call = {"kind": kind, "steps": step.steps, "rounds": count}
            settings = self._enter_folder(out, call, step.seating, resume)
        try:
            yield settings
        finally:
            if out is None and not self.story.stages[-1].updates:  # it was refused at once
                self.story = replace(self.story, stages=self.story.stages[:-1])

    def _enter_folder(
        self, out: Path, call: dict[str, Any], seating: Seating, resume: bool
    ) -> dict[str, Any]:
        checkpoint, stages = folder.read_checkpoint(out), self.story.stages
        # A model that has been filled or trained since its last folder is not wound back unasked.
        is_intact = bool(stages and stages[-1].run)
        is_intact &= self._checkpointed_sources == self.story.buffer_sources
        place, start = self._before_first_checkpoint or (None, None)
        if is_intact and start and checkpoint is None and place == out.resolve():
            self._restore(start)

        config = labels.encode(self.config) | labels.encode(self.surroundings)
        state = self.state_dict()
        settings = {k: v for k, v in config.items() if k not in _LOGGING} | call
        settings |= {k: vars(self.story)[k] for k in ("learner", "subclass", "size", "seed")}
        settings |= {
            "opponents and starts": seating.description(),
            "their content": seating.identity(),
        }
        data: dict[str, Any] = {"stored games": list(map(asdict, self.story.buffer_sources))}
        trained, buffer = _digests(state)
        is_new = trained == self._new_weights  # without a seed, new weights differ every time
        data["start"] = [None if is_new else trained, buffer]
        if checkpoint is None:
            start = Stored(saving.metadata(self), copy.deepcopy(state))
            self._before_first_checkpoint = out.resolve(), start
            self._checkpointed_sources = self.story.buffer_sources
            run: str | None = digest(repr(settings | data), trained)
            self.story = self.story.begin(call["kind"], run, **seating.description())
            return settings | data

        stored, run = checkpoint.metadata["settings"], weights.run_of(out, weights.CHECKPOINT)
        began_it = is_intact and any(stage.run == run for stage in self.story.stages)
        code = [name for name, value in settings.items() if labels.holds_users_code(value)]
        code += [type(self).__name__] * (not saving.is_ours(type(self)))
        code += [
            f"opponent {player.label}" for player in seating.opponents if not player.identified
        ]
        folder.check_resumable(out, stored, settings | ({} if began_it else data), code, resume)
        self._restore(checkpoint)
        return stored

    def _restore(self, model: Stored) -> None:
        """The story comes first: after Ctrl-C halfway, it shows that this model began the run."""
        story = Story.from_dict(model.metadata["story"])
        self._checkpointed_sources, self.story = story.buffer_sources, story
        if generator := model.metadata.get("generator"):
            self._generator.bit_generator.state = generator
        self.load_state_dict(model.state)
        self._describe()

    def _describe(self) -> None:
        """Bring the story's account of what the model is up to date."""
        changed = labels.differences(labels.encode(self.config), labels.encode(self.defaults))
        settings = {name: value for name, value in changed.items() if name not in _LOGGING}
        subclass = saving.subclass_name(self)
        self.story = replace(self.story, seed=self.seed, subclass=subclass, settings=settings)

    def _own_randomness(self) -> contextlib.AbstractContextManager[None]:
        """Code such as dropout then draws from the model's seed, so that a resumed run repeats."""
        seed = self._generator.bit_generator.state["state"]["state"] + self.story.updates
        return isolation.seeded(seed % 2**32, vars(self).get("device"))

    def _logger_for(self, name: str | None) -> Any:
        """Later calls log to the same run, unless they give another name."""
        is_new_run = self._log_name is None or name not in (None, self._log_name)
        if is_new_run and not self._custom_logger and (self.tensorboard_log or self.verbose):
            self._log_name = name or type(self).__name__.removeprefix("Othello")
            self._logger = rounds.tensorboard_logger(
                self.tensorboard_log, self._log_name, self.verbose
            )
        return self._logger


def _digests(state: Mapping[str, Any]) -> tuple[str, str]:
    """Hashes of a state without its replay buffer, and of that buffer."""
    rest = {name: part for name, part in state.items() if name != REPLAY_BUFFER}
    return digest(weights.flatten(rest)), digest(weights.flatten(state.get(REPLAY_BUFFER)))
