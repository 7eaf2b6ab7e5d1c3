"""The learner that AlphaZero and MuZero share: self-play and gradient updates, side by side."""

import contextlib
import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from othello_agents import upgrades
from othello_agents.base import digest
from othello_agents.networks import weights
from othello_agents.puct import SearchOptions
from othello_agents.training.folder import GENERATOR, JOB, RunFolder
from othello_agents.training.identity import warn_of_other_subclass
from othello_agents.training.learner import Learner, StageConfig
from othello_agents.training.loop import State, Update
from othello_agents.training.schedules import rate_share
from othello_agents.training.story import Source, Story
from othello_agents.zero import experience
from othello_agents.zero.agent import ZeroAgent
from othello_agents.zero.algorithm import Algorithm, NetworkLike, without_training_state
from othello_agents.zero.config import TrainConfig, search_from_dict
from othello_agents.zero.experience import Rows
from othello_agents.zero.self_play import SelfPlayJob
from othello_gym.data.games import Games
from othello_gym.errors import OthelloError, check_choice, check_int
from othello_gym.play.scheduling import count_workers, play_batches
from othello_gym.system import machine, storage
from othello_gym.system.storage import PathLike

_RUN_FORMAT = storage.Format("zero-run", 2)

_FIRST_WINDOW = 4  # iterations
_DATA = "checksum of the data"


def stored_job(folder: Path) -> dict[str, Any]:
    """The settings with which a run began in this folder; empty if none did."""
    return _RUN_FORMAT.read(folder / JOB) if (folder / JOB).exists() else {}


class ZeroLearner(Learner):
    """See `AlphaZero` and `MuZero`."""

    algorithm: ClassVar[Algorithm]
    _checkpoint_format = storage.Format("zero-checkpoint", 2)
    _option_names = tuple(option.name for option in fields(TrainConfig))

    def __init__(
        self,
        network: NetworkLike = None,
        *,
        size: int = 6,
        seed: int | None = None,
        device: Any = "auto",
        tensorboard_log: PathLike | None = None,
        **options: Any,
    ) -> None:
        algorithm = self.algorithm
        design, options = algorithm.network_config(network, size, options)
        self._defaults = algorithm.defaults[design.network]
        self.config = self._defaults.config.changed(options)
        if bool(self.config.unroll) != bool(self._defaults.config.unroll):
            raise OthelloError("unroll is at least 1 for MuZero, and AlphaZero has none")
        seed = None if seed is None else check_int("seed", seed, 0, 2**32 - 1)
        self.network = algorithm.build(design, seed)
        self._optimizer = self.network.new_optimizer(device)
        self._rng, self.tensorboard_log = np.random.default_rng(seed), tensorboard_log
        self._rows: Rows | None = None
        self.story = Story(
            learner=algorithm.format.name,
            network=design.name or design.network,
            size=design.size,
            reward="outcome and margin" if design.margin_weight else "outcome",
            seed=seed,
        )
        self._seeded_weights = None if seed is None else digest(self._weights())
        self._first_probe = self.network.probe()
        self._begin_stage()

    def as_agent(
        self,
        simulations: int | None = None,
        *,
        search: SearchOptions | None = None,
        turn_board: bool = False,
    ) -> ZeroAgent:
        """A frozen copy of the model that plays on the CPU.

        Args:
            simulations: the simulations per move; with 0 the policy plays alone. By default 200 for
                AlphaZero and 50 for MuZero.
            search: by default PUCT with `c_puct=0.5` and no noise, whichever search it learned by.
            turn_board: show the network each position in a random orientation.

        Returns:
            An agent, which `match` and `compare` accept.
        """
        simulations = self.algorithm.simulations if simulations is None else simulations
        options, network = search or self.algorithm.search, self.network.frozen()
        return ZeroAgent(network, self.story, simulations, options, turn_board=turn_board)

    def save(self, path: Any, include: Iterable[str] | None = None) -> None:
        """Store the network, the optimiser, the hyperparameters and the story, without a pickle.

        Args:
            path: a folder, a .zip or an open file.
            include: `["replay_buffer"]` stores the replay buffer too.
        """
        with_rows = [check_choice("include", name, ["replay_buffer"]) for name in include or ()]
        about, arrays = self._state()
        about |= self._description()
        weights.save(self.algorithm.format, path, about, arrays if with_rows else self._weights())

    @classmethod
    def load(cls, path: Any, network: NetworkLike = None, **changes: Any) -> Self:
        """A stored model, to play or to train further.

        Args:
            path: from `save`, or a run's folder. From a run it also takes the optimiser and the
                replay buffer of the last checkpoint.
            network: your network's class or its "MODULE:NAME", which a file cannot hold.
            **changes: `device`, `tensorboard_log`, or hyperparameters in place of the stored ones.
                With a `seed`, the model's randomness starts afresh.

        Returns:
            The model.
        """
        about, arrays = weights.load(cls.algorithm.format, path)
        folder, is_reseeded = weights.place(path), changes.get("seed") is not None
        with storage.reading(folder / weights.MANIFEST):
            design = cls.algorithm.stored_config(about["design"], network)
            story, options = Story.from_dict(about["story"]), dict(about.get("config", {}))
            if "search" in options and changes.get("search") is None:
                options["search"] = search_from_dict(options["search"])
        fixed = {"size": design.size, "margin_weight": design.margin_weight, **design.layers}
        for name in (name for name in fixed if changes.get(name, fixed[name]) != fixed[name]):
            raise OthelloError(f"the stored network has {name}={fixed[name]}, which cannot change")
        options |= {name: value for name, value in changes.items() if value is not None}
        options = {"seed": story.seed, **options, **fixed}
        model = cls(design.build or design.network, **options)
        state = State(about, arrays)
        if "generator" not in about and (checkpoint := model._read_checkpoint(folder)):
            state = checkpoint
        with storage.reading(folder):
            model._restore(state)
            stages = Story.from_dict(state.about["story"]).stages
        holds = () if model._rows is None else story.holds
        model.story = replace(model.story, stages=stages, holds=holds, subclass=story.subclass)
        warn_of_other_subclass(model, story.subclass)
        if is_reseeded:
            model._rng = np.random.default_rng(model.story.seed)
        return model

    def _prefill(self, games: Games, augment: str) -> int:
        """Positions are sampled in all their orientations, whatever `augment` says."""
        machine.require_memory(f"{len(games):,} games", games.move_count * 12 * games.size**2)
        passes = self.config.unroll > 0
        rows = experience.rows_of(games.moves, games.size, self.network.rewards, passes=passes)
        self._add([rows])
        self.story = replace(self.story, holds=(*self.story.holds, Source.of(games, "symmetries")))
        return len(rows.values)

    @contextlib.contextmanager
    def _training(self, stage: StageConfig) -> Iterator[None]:
        if not stage.self_play and self._rows is None:
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")
        self._stage, self._workers = stage, count_workers(stage.workers)
        games, squares = self.config.games, self.story.size**2
        machine.require_memory(f"{games:,} games at a time", games * 12 * squares**2)
        try:
            # The workers need the other cores, and so the result is the same on any number.
            with self.network.single_threaded() if stage.self_play else contextlib.nullcontext():
                yield
            self._end_round()  # a stage that its folder holds whole has no round left to end
        finally:
            del self._stage  # it may hold an executor, which cannot be copied or pickled

    def _update(self, step: int, steps: int) -> Update:
        """One update; or an iteration of self-play, with the updates that run beside it."""
        config, earlier = self.config, self.story.stages[:-1]
        warm_up = config.stored_steps - sum(stage.updates for stage in earlier)
        warm_up = max(0, warm_up) if self.story.stages[-1].sources else 0
        iteration, offset = divmod(step - warm_up, config.interval)
        if not self._stage.self_play or iteration < 0 or offset:
            return Update(self._train([rate_share(step, steps)]))

        end = min(step + config.interval, next(end for end in self._stage.ends if end > step))
        shares = [rate_share(update, steps) for update in range(step, end)]
        jobs, is_first = self._jobs(), self._rows is None
        parts, losses = (self._play(jobs), {}) if is_first else self._play_and_train(jobs, shares)
        # Early games are soon outdated, so the window grows at half the pace of the games.
        iteration += sum(stage.own_games for stage in earlier) // config.games
        new_rows = sum(len(part.values) for part in parts)
        self._add(parts, min(config.window, new_rows * (_FIRST_WINDOW + iteration // 2)))
        moves = sum(int((part.actions < self.story.size**2).sum()) for part in parts)
        return Update(losses or self._train(shares), config.games, moves, len(shares))

    def _jobs(self) -> list[SelfPlayJob]:
        config, network = self.config, self.network.frozen(cpu=self._stage.executor is not None)
        starts = range(0, config.games, config.games_per_job)
        counts = (min(config.games_per_job, config.games - start) for start in starts)
        return [SelfPlayJob(network, config, n, int(self._rng.integers(2**63))) for n in counts]

    def _play(self, jobs: list[SelfPlayJob]) -> list[Rows]:
        parts: dict[int, Rows] = {}
        play_batches(jobs, parts.__setitem__, self._workers, self._stage.executor)
        return [parts[index] for index in range(len(jobs))]

    def _play_and_train(
        self, jobs: list[SelfPlayJob], shares: list[float]
    ) -> tuple[list[Rows], dict[str, float]]:
        """The jobs have a frozen network, and the updates see only earlier games."""
        if self._workers == 1 and self._stage.executor is None:
            return self._play(jobs), self._train(shares)
        stop = threading.Event()

        def train() -> dict[str, float]:
            with self.network.single_threaded():
                return self._train(itertools.takewhile(lambda _: not stop.is_set(), shares))

        with ThreadPoolExecutor(1) as thread:
            try:
                losses = thread.submit(train)
                return self._play(jobs), losses.result()
            finally:
                stop.set()

    def _train(self, shares: Iterable[float]) -> dict[str, float]:
        """An update for each share of the learning rate; returns the mean terms of the loss."""
        assert self._rows is not None
        config, update = self.config, self._optimizer.update
        losses = [update(self._rows, config, s * config.learning_rate, self._rng) for s in shares]
        return {k: float(np.mean([loss[k] for loss in losses])) for k in next(iter(losses), ())}

    def _add(self, parts: list[Rows], limit: int | None = None) -> None:
        self._rows = experience.joined(parts if self._rows is None else [self._rows, *parts], limit)

    def _end_round(self) -> None:
        """Record it if this stage's own games have pushed all stored ones out of the buffer."""
        assert self._rows is not None
        if (self.story.stages[-1].own_moves or 0) >= len(self._rows.values):
            self.story = replace(self.story, holds=())

    def _begin_stage(self) -> None:
        design, defaults = self.network.config, self._defaults
        usual = {"margin_weight": defaults.margin_weight, **defaults.layers}
        usual |= defaults.config.to_dict()
        now = {"margin_weight": design.margin_weight, **design.layers, **self.config.to_dict()}
        changed = {name: value for name, value in now.items() if value != usual[name]}
        self.story = replace(self.story, settings=storage.plain(changed))

    def _starting_point(self) -> dict[str, Any]:
        """A new model with a seed needs no fingerprint, which would depend on torch's version."""
        start: dict[str, Any] = dict.fromkeys([_DATA, "weights", "replay buffer", GENERATOR])
        if (trained := digest(self._weights())) == self._seeded_weights:
            checksums = [source.checksum for source in self.story.holds]
            return start | {_DATA: checksums if checksums[1:] else next(iter(checksums), None)}
        buffer = self._rows and digest(self._rows.actions, self._rows.values)
        generator = digest(self._rng.bit_generator.state)
        return start | {"weights": trained, "replay buffer": buffer, GENERATOR: generator}

    def _open_folder(self, stage: StageConfig, job: dict[str, Any]) -> RunFolder:
        assert stage.out is not None
        design = self.network.config.to_dict()
        settings: dict[str, Any] = {"agent": self.story.learner, "seed": self.story.seed}
        settings |= design.pop("layers") | design | self.config.to_dict() | job
        settings["outputs of the new network"] = self._first_probe
        if stage.self_play and job[_DATA] is not None:  # as `train_alphazero` counts them
            settings["steps"] -= self.config.stored_steps
        if upgrades.zero_checksum_is_of_other_games(stored_job(stage.out)):
            del settings[_DATA]
        return RunFolder(stage.out, _RUN_FORMAT, settings)

    def _description(self) -> dict[str, Any]:
        design, config = self.network.config.to_dict(), self.config.to_dict()
        return {"design": design, "config": config, "story": self.story.to_dict()}

    def _weights(self) -> Mapping[str, np.ndarray]:
        network = {f"network.{name}": array for name, array in self.network.to_arrays().items()}
        return network | self._optimizer.to_arrays()

    def _state(self) -> State:
        rows = {} if self._rows is None else self._rows._asdict()
        about = {"config": self.config.to_dict(), "generator": self._rng.bit_generator.state}
        return State(about, {**self._weights(), **{f"rows.{k}": v for k, v in rows.items()}})

    def _restore(self, state: State) -> None:
        about, arrays = state
        self.network.load_arrays(without_training_state(arrays))
        if "generator" in about:  # an agent's file holds the network alone
            self._optimizer.load_arrays(arrays)
            self._rng.bit_generator.state = about["generator"]
        if "rows.boards" in arrays:
            self._rows = Rows(*(arrays[f"rows.{name}"] for name in Rows._fields))

    def _save_agent(self, folder: Path) -> None:
        arrays = self.network.to_arrays(compact=True)
        weights.save(self.algorithm.format, folder, self._description(), arrays)
