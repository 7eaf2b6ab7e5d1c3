"""What AlphaZero and MuZero share: a replay buffer, and self-play beside the gradient updates."""

import contextlib
import functools
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from othello_agents import isolation
from othello_agents.puct import SearchOptions
from othello_agents.puct.real_rules import final_rewards
from othello_agents.training import labels, rounds, saving
from othello_agents.training.learner import Learner
from othello_agents.training.step import Step
from othello_agents.zero import experience
from othello_agents.zero.agent import PLAYING_SEARCH, SIMULATIONS, ZeroAgent, build_network
from othello_agents.zero.config import TrainConfig, defaults_for
from othello_agents.zero.experience import Rows
from othello_agents.zero.self_play import Searches, SelfPlayBatch
from othello_gym.data.games import Games
from othello_gym.data.plies import Plies, plies_of
from othello_gym.errors import OthelloError
from othello_gym.play.scheduling import count_workers, play_batches
from othello_gym.system import machine
from othello_gym.system.storage import PathLike

_FIRST_WINDOW = 4  # iterations


class ZeroLearner(Learner):
    """See `AlphaZero` and `MuZero`."""

    AGENT: ClassVar[str]
    DEFAULTS: ClassVar[Mapping[str, TrainConfig]]
    """For each kind of network; the first is the default one."""

    def __init__(
        self,
        network: Any = None,
        *,
        size: int = 6,
        seed: int | None = None,
        device: Any = "auto",
        tensorboard_log: PathLike | None = None,
        **options: Any,
    ) -> None:
        super().__init__(size=size, seed=seed, device=device, tensorboard_log=tensorboard_log)
        self.defaults = defaults_for(saving.network_argument(network).get("network"), self.DEFAULTS)
        self.config: TrainConfig = self.defaults.changed(options)
        self.network = build_network(self.AGENT, self.size, vars(self.config), self.seed)
        self._trainer = self.network.trainer(self, device)
        self._rows: Rows | None = None
        self._games = 0  # of self-play so far
        self._iteration: Callable[[], list[Searches]] | None = None  # waits for its games
        self._background: tuple[ThreadPoolExecutor, threading.Event] | None = None
        name = self.config.network
        self.story = replace(
            self.story,
            learner=self.AGENT,
            network=name if isinstance(name, str) else labels.name_of(name),
            reward="outcome and margin" if self.config.margin_weight else "outcome",
        )

    @abstractmethod
    def _with_targets(self, rows: Rows, searches: Searches) -> Rows:
        """The rows of self-play games, with their policy and value targets."""

    @abstractmethod
    def _outputs(self, batch: Any) -> Any:
        """What a torch network says about a batch."""

    @abstractmethod
    def compute_loss(self, outputs: Any, batch: Any) -> dict[str, Any]:
        """The terms of the loss, by name. Their sum is minimised."""

    def add_games(self, games: Games, augment: str) -> int:
        """Add the games' positions, with the moves played and the results as targets."""
        machine.require_memory(f"{len(games):,} games", games.move_count * 12 * games.size**2)
        rows = self._rows_of(plies_of(games.moves, games.size))
        rows.origins[:] = len(self.story.buffer_sources) + 1
        rows.symmetries[:] = experience.ORIENTATIONS.index(augment)
        self._add([rows])
        return len(rows.values)

    def update(self, step: Step) -> dict[str, float]:
        """One gradient update on earlier games, while a frozen network plays the next ones."""
        config = self.config
        if step.self_play and step.index % config.interval == 0:
            self._iteration = self._begin_iteration(step)
            if self._rows is None:
                self._end_iteration(step)
        if self._rows is None:
            raise OthelloError("the replay buffer is empty; call prefill(model, games) first")
        index = step.rng.integers(len(self._rows.values), size=config.batch_size)
        step.record(sources=np.flatnonzero(np.bincount(self._rows.origins[index])).tolist())
        learning_rate = rounds.learning_rate_at(config.learning_rate, step.index, step.steps)
        losses = self._trainer.update(self._rows, index, learning_rate, step.rng)
        if (step.index + 1) % config.interval == 0 or step.index == step.round[-1]:
            self._end_iteration(step)
        return {"loss": sum(losses.values())} | losses

    def state_dict(self) -> dict[str, Any]:
        rows = self._rows and self._rows._asdict()
        return {
            "network": self.network.to_arrays(),
            "optimizer": self._trainer.state_dict(),
            "replay_buffer": {"rows": rows, "games": self._games},
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_arrays(state["network"])
        self._trainer.load_state_dict(state["optimizer"])
        rows, self._games = state["replay_buffer"]["rows"], state["replay_buffer"]["games"]
        self._rows = rows and Rows(**rows)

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
            search: changes to the default, which is PUCT with `c_puct=0.5` and no noise.
            turn_board: show the network each position in a random orientation.

        Returns:
            An agent, which `match` and `compare` accept. Its `save` stores only what playing needs.
        """
        simulations = SIMULATIONS[self.AGENT] if simulations is None else simulations
        options = search.over(PLAYING_SEARCH) if search else PLAYING_SEARCH
        model = self.network.frozen(), labels.encode(self.config), self.story
        return ZeroAgent(*model, simulations, options, turn_board=turn_board)

    def learn_by_self_play(self, steps: int, **options: Any) -> Self:
        # The workers need the other cores, and so the result is the same on any number of them.
        with isolation.single_threaded(), contextlib.ExitStack() as stack:
            self._background = stack.enter_context(ThreadPoolExecutor(1)), threading.Event()
            stack.callback(vars(self).update, _background=None, _iteration=None)
            stack.callback(self._background[1].set)
            return super().learn_by_self_play(steps, **options)

    functools.update_wrapper(learn_by_self_play, Learner.learn_by_self_play)  # for `help`

    def _begin_iteration(self, step: Step) -> Callable[[], list[Searches]]:
        config, workers, executor = self.config, count_workers(step.workers), step.executor
        machine.require_memory(
            f"{config.games:,} games at a time", config.games * 12 * self.size**4
        )
        assert self._background is not None
        thread, cancelled = self._background
        # Apple's mps cannot be shared among threads.
        on_cuda = executor is None and getattr(vars(self).get("device"), "type", "") == "cuda"
        shared = {
            k: vars(config)[k] for k in ("simulations", "search", "opening_moves", "exploration")
        }
        shared |= {"network": self.network.frozen(cpu=not on_cuda)}
        shared |= {"cancelled": None if executor else cancelled, "seating": step.seating}
        step.seating.is_used = True  # its copy in another process could not tell us
        batches = [
            SelfPlayBatch(
                games=min(config.games_per_job, config.games - start),
                seed=int(step.rng.integers(2**63)),
                **shared,
            )
            for start in range(0, config.games, config.games_per_job)
        ]

        def play() -> list[Searches]:
            parts: dict[int, Any] = {}
            play_batches(
                batches, lambda i, x: parts.update({i: x}) or cancelled.is_set(), workers, executor
            )
            return [parts[index] for index in sorted(parts)]

        # A user's opponent may draw from the global generators, which the updates use too.
        in_turn = executor is None and (workers == 1 or not batches[0].runs_in_parallel)
        return play if in_turn else thread.submit(play).result

    def _end_iteration(self, step: Step) -> None:
        if self._iteration is None:
            return
        played, self._iteration = self._iteration(), None
        parts = [self._rows_of(searches.plies, searches) for searches in played]
        # Early games are soon outdated, so the window grows at half the pace of the games.
        iterations = _FIRST_WINDOW + self._games // self.config.games // 2
        self._add(parts, min(self.config.window, iterations * sum(len(p.values) for p in parts)))
        self._games += self.config.games
        step.record(self.config.games, sum(len(searches.policies) for searches in played))

    def _rows_of(self, plies: Plies, searches: Searches | None = None) -> Rows:
        rewards = final_rewards(self.size, self.config.margin_weight)
        rows = experience.rows_of(plies, self.size, rewards)
        rows = rows if searches is None else self._with_targets(rows, searches)
        return experience.with_passes(rows, plies, self.size) if self.config.unroll else rows

    def _add(self, parts: list[Rows], limit: int | None = None) -> None:
        self._rows = experience.joined(parts if self._rows is None else [self._rows, *parts], limit)
