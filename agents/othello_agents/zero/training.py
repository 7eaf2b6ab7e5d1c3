"""The training loop: stored games first if there are any, then self-play and updates in turn."""

import zlib
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from pathlib import Path

import numpy as np
import torch
from stable_baselines3.common.utils import get_device

from othello_agents.training import states, weights
from othello_agents.training.schedules import rate_share, round_ends
from othello_agents.zero import experience, self_play
from othello_agents.zero.experience import Rows
from othello_agents.zero.network import ZeroNetwork
from othello_gym import storage
from othello_gym.data.games import Games
from othello_gym.errors import DataError, OthelloError, finite, whole
from othello_gym.progress import track

_RUN = storage.Format("zero-run", 1)
_CHECKPOINT = storage.Format("zero-checkpoint", 1)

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
                whole(field.name, getattr(self, field.name), int(field.name != "stored_steps"))
        finite("learning_rate", self.learning_rate, 0, 1)


class Trainer:
    """A run in a folder: the network that plays, and under `checkpoint` what it takes to go on."""

    def __init__(
        self, kind: type[ZeroNetwork], plan: Plan, size: int, seed: int, out: Path
    ) -> None:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.network = kind(size).to(get_device())
        self.history: list[dict[str, float]] = []
        self._plan, self._out, self._rng = plan, out, np.random.default_rng(seed)
        self._optimizer = torch.optim.AdamW(self.network.parameters(), fused=True)
        self._rows: Rows | None = None
        self._updates = self._games = self._stored_steps = 0
        self._settings = {"agent": kind.FORMAT.name, "seed": seed}

    def claim(self, data: Games | None) -> None:
        """Make sure that the folder is new, or belongs to a run of these settings and this data."""
        out = self._out
        if data is not None and not len(data):
            raise OthelloError("the data holds no games")
        if (out / weights.MANIFEST).exists() and not (out / "run.json").exists():
            raise DataError(f"{out} already holds another model; choose another folder")
        checksum = None if data is None else zlib.crc32(data.moves.tobytes())
        settings = self._settings | self.network.design | asdict(self._plan)
        _RUN.claim(out / "run.json", settings | {"checksum of the data": checksum})

    def train(self, stored: Games | None, command: str, evaluate: Evaluate, progress: bool) -> None:
        """Make the updates that the folder does not hold yet."""
        out = self._out
        if stored is not None:
            self._stored_steps = self._plan.stored_steps
            self._rows = experience.rows_of(stored.moves, stored.size)
        if (out / "checkpoint" / weights.MANIFEST).exists():
            self._restore(out / "checkpoint")
        total, label = self._stored_steps + self._plan.steps, f"Training {self._settings['agent']}"
        with track(label, total, done=self._updates, show=progress) as advance:
            for end in round_ends(total, self._plan.rounds)[len(self.history) :]:
                losses = []
                while self._updates < end:
                    self._play_if_due()
                    losses.append(self._update(rate_share(self._updates, total)))
                    advance(1)
                self.network.save(out, command=command)
                means = {name: float(np.mean([x[name] for x in losses])) for name in losses[0]}
                counts = {"updates": end, "games": self._games, "loss": sum(means.values())}
                self.history.append(counts | means | dict(evaluate(len(self.history))))
                self._save(out / "checkpoint")

    def _play_if_due(self) -> None:
        plan, size = self._plan, self.network.size
        batches, rest = divmod(self._updates - self._stored_steps, plan.interval)
        if batches >= 0 and not rest:
            new = self_play.play(
                self.network.model(), size, plan.games, plan.simulations, self._rng
            )
            # Early games are soon outdated, so the window grows at half the pace of the games.
            keep = min(plan.window, len(new.ended) * (4 + batches // 2))
            self._rows = experience.newest(self._rows, new, keep)
            self._games += plan.games

    def _update(self, share: float) -> dict[str, float]:
        assert self._rows is not None
        network, plan = self.network, self._plan
        steps = experience.sample(
            self._rows, network.size, plan.batch_size, network.UNROLL, self._rng
        )
        losses = network.losses(steps)
        self._optimizer.param_groups[0]["lr"] = share * plan.learning_rate
        self._optimizer.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        self._optimizer.step()
        self._updates += 1
        return {name: loss.item() for name, loss in losses.items()}

    def _save(self, folder: Path) -> None:
        assert self._rows is not None
        about = {
            "updates": self._updates,
            "games": self._games,
            "generator": self._rng.bit_generator.state,
            "history": self.history,
        }
        rows = {f"rows.{name}": column for name, column in self._rows._asdict().items()}
        tensors = states.of_module(self.network, "network.") | states.of_optimizer(self._optimizer)
        weights.save(_CHECKPOINT, folder, about, tensors | rows)

    def _restore(self, folder: Path) -> None:
        about, tensors = weights.load(_CHECKPOINT, folder)
        with storage.reading(folder / weights.MANIFEST):
            states.into_module(self.network, tensors, "network.")
            states.into_optimizer(self._optimizer, tensors)
            self._rows = Rows(*(tensors[f"rows.{name}"] for name in Rows._fields))
            self._updates, self._games = about["updates"], about["games"]
            self._rng.bit_generator.state, self.history = about["generator"], about["history"]
