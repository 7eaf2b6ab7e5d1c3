"""A DQN's stages, on stored games or by self-play, in the loop that all our learners share."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.base import digest
from othello_agents.dqn import buffers, environment, kinds, probes
from othello_agents.dqn.arguments import SampledSchedule
from othello_agents.dqn.fresh_play import FreshPlay, Lesson
from othello_agents.dqn.saving import SavedDQN
from othello_agents.dqn.settings import Design
from othello_agents.networks import weights
from othello_agents.networks.patterns.files import FORMAT
from othello_agents.training import loop
from othello_agents.training.folder import STAGE_JOB, RunFolder
from othello_agents.training.learner import Learner, State, Update
from othello_agents.training.schedules import rate_share, round_ends
from othello_agents.training.story import SELF_PLAY, Point, Stage, Story
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import rules, symmetry
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

_JOB = storage.Format("dqn-training", 1)
_NO_PART_OF_THE_JOB = (
    *("verbose", "tensorboard_log", "stats_window_size"),
    *("learning_starts", "train_freq", "gradient_steps"),  # only `learn` reads these
    "exploration_initial_eps",  # a stage changes it, so it belongs to the start
)
_FIRST_EDITIONS_DEFAULTS = {
    "batch_size": 1024,
    "learning_rate": 2e-3,
    "target_update_interval": 4,
    "tau": 0.35,
}


class StagedDQN(SavedDQN):
    """The part of `OthelloDQN` that trains in rounds, and can go on from a folder."""

    def __init__(self, design: Design, env: Any, options: dict[str, Any]) -> None:
        super().__init__(design, env, options)
        self._starts: dict[Path, dict[str, Any]] = {}
        """How the model stood when it began in each folder..."""
        self._left_as: dict[str, Any] | None = None
        """...which counts as long as it still stands as the last of them left it."""

    def _run_stage(
        self,
        kind: str,
        steps: int,
        rounds: int,
        out: PathLike | None,
        evaluate: Callable[[Any], Mapping[str, float]] | None,
        progress: bool,
    ) -> None:
        ends, folder, first = round_ends(steps, rounds), None, self._n_updates
        if out is not None:
            self._go_on_as_begun(Path(out) / STAGE_JOB)
            start = self._start_in(Path(out).resolve())
            schedule = {"steps": steps, "rounds": rounds, "self-play": kind == SELF_PLAY}
            folder, first = self._claim(out, start | schedule), start["first update"]
            self._starts[Path(out).resolve()] = start
            if any(stage.job == folder.job for stage in self.story.stages[:-1]):
                self._check_finished(folder, len(ends))
                return
        self._tell_settings()
        if kind != SELF_PLAY:
            self._stop_warming_up()
        label = "Self-play" if kind == SELF_PLAY else f"Training {self.story.network}"
        try:
            loop.train(
                _Stage(self, kind == SELF_PLAY, first, ends),
                kind,
                ends,
                folder=folder,
                evaluate=evaluate and functools.partial(evaluate, self),
                label=label,
                progress=progress,
            )
            self._stop_warming_up()
        finally:
            self._left_as = self._standing() if folder else None

    def _go_on_as_begun(self, job: Path) -> None:
        """A new model takes up the first afterstate network, and its defaults, from such a run."""
        if self.design.edition in (None, 1) or self.story.stages or not job.exists():
            return
        begun = _JOB.read(job)
        if begun.get("network") != "afterstate" or "edition" in begun:
            return
        for name, earlier in _FIRST_EDITIONS_DEFAULTS.items():
            if getattr(self, name) == self._defaults()[name] and begun.get(name) == earlier:
                setattr(self, name, earlier)
        self.design = replace(self.design, edition=1)
        self.policy_class = functools.partial(self.policy_class, design=self.design)  # type: ignore[assignment]
        self._setup_model()

    def _check_finished(self, folder: RunFolder, rounds: int) -> None:
        """A model that has gone on from a folder is never wound back to it."""
        if not any(s.job == folder.job and len(s.history) == rounds for s in self.story.stages):
            raise DataError(f"the model has gone on since {folder.path}; choose another folder")

    def _standing(self) -> dict[str, Any]:
        """What training changes. Weights that are as the model built them go by its seed."""
        found = self._weights_digest()
        return {
            "rows": self._buffer.size() * self._buffer.n_envs,
            "checksum of the rows": buffers.checksum(self._buffer),
            "first update": self._n_updates,
            "starting weights": "new" if found == self._first_weights else found,
            "exploration": digest(SampledSchedule.of(self.exploration_schedule).values),
        }

    def _start_in(self, path: Path) -> dict[str, Any]:
        standing = self._standing()
        if standing != self._left_as:
            self._starts.clear()
        if path in self._starts and (path / STAGE_JOB).exists():
            return self._starts[path]
        generator = None if self.seed is None else digest(self._rng.bit_generator.state)
        return standing | {"state of the generator": generator}

    def _claim(self, out: PathLike, stage: dict[str, Any]) -> RunFolder:
        design, options = self.design, self._options()
        for name in _NO_PART_OF_THE_JOB:
            del options[name]
        rates, options["learning_rate"] = options["learning_rate"], self.lr_schedule(1)
        code = {
            "schedule": digest(rates) if isinstance(rates, dict) else None,
            "layers": kinds.fingerprint(design),
            "reward function": None,
            "environment": None,
        }
        if stage["self-play"] and callable(design.reward):
            paid = rewards.pay(design.reward, probes.steps(design.size), design.size)
            code["reward function"] = digest(paid)
        if stage["self-play"] and not self._default_env:
            assert self.env is not None
            code["environment"], self._last_obs = environment.fingerprint(self.env), None
        implied: dict[str, Any] = {
            **self._defaults(),
            "self-play": False,
            "policy_kwargs": {},
            "name": None,
        }
        implied |= {"edition": design.edition and 1}
        implied |= {name: None for name, found in code.items() if found is None}
        if options["replay_buffer_class"] or options["replay_buffer_kwargs"]:
            del implied["replay_buffer_class"], implied["replay_buffer_kwargs"]
        settings = design.to_dict() | options | code | stage
        return RunFolder(out, _JOB, settings, name=STAGE_JOB, implied=implied)

    def _stop_warming_up(self) -> None:
        self.learning_starts = 0
        self.exploration_initial_eps = self.exploration_rate = self.exploration_final_eps
        self.exploration_schedule = lambda _: self.exploration_final_eps


class _Stage(Learner):
    """A model as the loop's learner. Its checkpoint is the saved model itself."""

    def __init__(self, model: StagedDQN, plays: bool, first: int, ends: list[int]) -> None:
        self._model, self._plays, self._first, self._ends = model, plays, first, ends
        self._games: FreshPlay | _EnvironmentPlay | None = None

    @property
    def story(self) -> Story:
        return self._model.story

    @story.setter
    def story(self, story: Story) -> None:
        self._model.story = story

    def update(self, step: int, steps: int) -> Update:
        model, left = self._model, 1 - step / steps
        games, moves = self._play(model.exploration_schedule(left)) if self._plays else (0, 0)
        for group in model.policy.optimizer.param_groups:
            group["lr"] = rate_share(step, steps) * model.lr_schedule(left)
        return Update({"loss": model._update(model.batch_size, self._newest())}, games, moves)

    def round_ended(self, point: Point) -> None:
        self._games, logger = None, self._model.logger  # no game outlasts a round, or a checkpoint
        if self.story.stages[-1].updates == self._ends[-1]:
            self._model._stop_warming_up()  # in time for the last checkpoint
        for name, figure in point.items():
            if name != "updates":
                logger.record("train/loss" if name == "loss" else f"eval/{name}", figure)
        logger.dump(self._model._n_updates)

    def state(self) -> State:
        return self._model._state()

    def restore(self, state: State) -> None:
        if self._plays:
            story = self.story  # it knows the stored games, even where the file does not
            self._model.load_replay_buffer(state.about["rows"])
            self.story = story
        self._model._restore(state)

    def save_agent(self, folder: Path) -> None:
        weights.save(FORMAT, folder, *self.state())

    def write_checkpoint(self, folder: Path) -> None:
        """The buffer's file is named after the updates, and is there before they are."""
        rows = _rows_in(folder, self._model._n_updates)
        if self._plays:
            self._model.save_replay_buffer(rows)
        self.save_agent(folder)
        for older in set(folder.glob("buffer-*.npz")) - {rows} if self._plays else ():
            older.unlink()

    def read_checkpoint(self, folder: Path) -> State | None:
        if not (folder / weights.MANIFEST).exists():
            return None
        about, tensors = weights.load(FORMAT, folder)
        if "counters" not in about:
            raise DataError(f"{folder} already holds another model; choose another folder")
        return State(about | {"rows": _rows_in(folder, about["counters"]["_n_updates"])}, tensors)

    def stage_without_story(self, state: State) -> Stage | None:
        updates = state.about["counters"]["_n_updates"] - self._first
        if updates not in self._ends:
            return None
        history = tuple(state.about["history"][-1 - self._ends.index(updates) :])
        games = state.about["counters"]["_episode_num"] - self._model._episode_num
        moves = self._plays * updates * self._model.n_envs
        known = {"updates": updates, "own_games": games, "own_moves": moves, "history": history}
        return self.story.stages[-1].found(**known)

    def _newest(self) -> Lesson | None:
        """In rounds shorter than a game these are all openings, so the buffer is used instead."""
        whole_games = self._ends[0] >= rules.longest_game(self._model.design.size)
        return self._games.lesson if isinstance(self._games, FreshPlay) and whole_games else None

    def _play(self, exploration_rate: float) -> tuple[int, int]:
        """Move on every board; returns how many games ended, and how many moves were made."""
        model = self._model
        self._games = self._games or _new_games(model)
        model.exploration_rate = exploration_rate
        rows = self._games.step(exploration_rate)
        buffers.add(model._buffer, rows, getattr(self._games, "infos", None))
        model.num_timesteps += len(rows.dones)
        model._episode_num += int(rows.dones.sum())
        return int(rows.dones.sum()), len(rows.dones)


def _new_games(model: StagedDQN) -> "FreshPlay | _EnvironmentPlay":
    as_built = model._default_env and not buffers.is_custom(model._buffer)
    if model.design.network == "afterstate" and as_built:
        return FreshPlay(model.q_net_target.compiled, model.n_envs, model._rng)
    return _EnvironmentPlay(model)


class _EnvironmentPlay:
    """Self-play through the model's environment and its `predict`."""

    def __init__(self, model: StagedDQN) -> None:
        assert model.env is not None
        self._model, self._env = model, model.env
        self._env.seed(int(model._rng.integers(2**31)))
        model._last_obs = np.asarray(self._env.reset())

    def step(self, exploration_rate: float) -> Transitions:
        model = self._model
        actions = model.predict(model._last_obs)[0]
        shown, paid, dones, self.infos = self._env.step(actions)
        rows = model._rows(actions, shown, paid, dones, self.infos)
        images = model._rng.integers(len(symmetry.ALL), size=len(actions))
        return rows._replace(
            states=symmetry.transform_each(rows.states, images),
            actions=symmetry.destinations(model.design.size)[images, actions],
            next_states=symmetry.transform_each(rows.next_states, images),
        )


def _rows_in(folder: Path, updates: int) -> Path:
    return folder / f"buffer-{updates}.npz"
