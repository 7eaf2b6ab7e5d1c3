"""The learner: stored games first if there are any, then self-play and updates in turn."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
import torch

from othello_agents.training import isolation, loop, states
from othello_agents.training.folder import RunFolder
from othello_agents.training.learner import Learner, State, Update
from othello_agents.training.schedules import rate_share, round_ends
from othello_agents.training.story import SELF_PLAY, STORED_GAMES, Source, Stage
from othello_agents.zero import experience, self_play
from othello_agents.zero.experience import Rows
from othello_agents.zero.network import ZeroNetwork
from othello_gym.data.games import Games
from othello_gym.errors import OthelloError, check_float, check_int
from othello_gym.system import storage

_RUN = storage.Format("zero-run", 1)

Evaluate = Callable[[int], Mapping[str, float]]
"""From the number of a round to figures about the network that was just saved."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A training run's budget, in counts, so that a seed repeats it."""

    steps: int
    """Updates on its own games."""
    stored_steps: int
    """Updates on the stored games before that, if there are any."""
    batch_size: int
    learning_rate: float
    simulations: int
    """For each move of self-play."""
    games: int
    """Played side by side..."""
    interval: int
    """...once in this many updates."""
    window: int
    """The most rows kept, which are the newest."""
    rounds: int
    """Each ends with a checkpoint and a short match."""

    def __post_init__(self) -> None:
        for field in fields(self):
            if field.type is int:
                check_int(field.name, getattr(self, field.name), int(field.name != "stored_steps"))
        check_float("learning_rate", self.learning_rate, 0, 1)


class Trainer(Learner):
    """A run in a folder: the network that plays, and under `checkpoint` what it takes to go on.

    Args:
        usual: the method's default plan. The story names what differs from it, or else everything.
    """

    CHECKPOINT_FORMAT = storage.Format("zero-checkpoint", 1)

    def __init__(
        self,
        kind: type[ZeroNetwork],
        plan: Plan,
        size: int,
        seed: int,
        out: Path,
        *,
        usual: Plan | None = None,
        device: isolation.DeviceLike = "auto",
    ) -> None:
        with isolation.building(seed):
            self.network = kind(size)
        self.network.to(isolation.find_device(device))
        settings = {k: v for k, v in asdict(plan).items() if v != getattr(usual, k, None)}
        self.story = replace(self.network.story, seed=seed, settings=storage.plain(settings))
        self._plan, self._out, self._rng = plan, out, np.random.default_rng(seed)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), fused=True)
        self._rows: Rows | None = None
        self._stored_steps = 0

    @property
    def history(self) -> list[dict[str, float]]:
        return self.story.history

    def claim(self, data: Games | None) -> None:
        """Make sure that the folder is new, or belongs to a run of these settings and this data."""
        if data is not None and not len(data):
            raise OthelloError("the data holds no games")
        checksum = None if data is None else zlib.crc32(data.moves.tobytes())
        settings = {"agent": self.story.learner, "seed": self.story.seed} | self.network.design
        settings |= asdict(self._plan) | {"checksum of the data": checksum}
        self._folder = RunFolder(self._out, _RUN, settings)

    def train(
        self,
        stored: Games | None,
        *,
        evaluate: Evaluate,
        progress: bool = True,
    ) -> None:
        """Make the updates that the claimed folder does not hold yet."""
        kind = SELF_PLAY
        if stored is not None:
            self._stored_steps = self._plan.stored_steps
            self._rows = experience.rows_of(stored.moves, stored.size)
            self.story = replace(self.story, holds=(Source.of(stored, "symmetries"),))
            kind = f"{STORED_GAMES} for {self._stored_steps:,} updates, then {SELF_PLAY}"

        def figures() -> dict[str, float]:
            self.save_agent(self._out)
            return {"games": self.story.stages[-1].own_games, **evaluate(len(self.history))}

        ends = round_ends(self._stored_steps + self._plan.steps, self._plan.rounds)
        label = f"Training {self.story.learner}"
        loop.train(
            self, kind, ends, folder=self._folder, evaluate=figures, label=label, progress=progress
        )

    def update(self, step: int, steps: int) -> Update:
        network, plan = self.network, self._plan
        batches, rest = divmod(step - self._stored_steps, plan.interval)
        games, moves = (plan.games, self._play(batches)) if batches >= 0 and not rest else (0, 0)
        assert self._rows is not None
        losses = network.losses(
            experience.sample(self._rows, network.size, plan.batch_size, network.UNROLL, self._rng)
        )
        self._optimizer.param_groups[0]["lr"] = rate_share(step, steps) * plan.learning_rate
        self._optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self._optimizer.step()
        return Update({name: loss.item() for name, loss in losses.items()}, games, moves)

    def state(self) -> State:
        assert self._rows is not None
        rows = {f"rows.{name}": column for name, column in self._rows._asdict().items()}
        arrays = states.of_module(self.network, "network.") | states.of_optimizer(self._optimizer)
        return State({"generator": self._rng.bit_generator.state}, arrays | rows)

    def restore(self, state: State) -> None:
        states.into_module(self.network, state.arrays, "network.")
        states.into_optimizer(self._optimizer, state.arrays)
        self._rows = Rows(*(state.arrays[f"rows.{name}"] for name in Rows._fields))
        self._rng.bit_generator.state = state.about["generator"]

    def save_agent(self, folder: Path) -> None:
        self.network.story = self.story
        self.network.save(folder)

    def stage_without_story(self, state: State) -> Stage:
        updates, games, history = (state.about[name] for name in ("updates", "games", "history"))
        known = {"updates": updates, "own_games": games, "history": tuple(history)}
        return self.story.stages[-1].found(**known)

    def _play(self, batches: int) -> int:
        """Add a batch of games to the rows, after this many; returns the number of their moves."""
        plan, size = self._plan, self.network.size
        new = self_play.play(self.network.model(), size, plan.games, plan.simulations, self._rng)
        # Early games are soon outdated, so the window grows at half the pace of the games.
        keep = min(plan.window, len(new.ended) * (4 + batches // 2))
        self._rows = experience.newest(self._rows, new, keep)
        return int((new.actions < size * size).sum())
