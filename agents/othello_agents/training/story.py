"""A model's record of its own training, from which reports are written.

A story is immutable: a model replaces its own, and an agent keeps the one that it was made with.
"""

import collections
import contextlib
import contextvars
import shlex
import sys
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from othello_agents.upgrades import UNRECORDED
from othello_gym.data.games import Games

STORED_GAMES = "stored games"
SELF_PLAY = "self-play"

Point = dict[str, float]
"""A point of a learning curve: the "updates" so far, the "loss", and what was evaluated."""

_COMMANDED = contextvars.ContextVar[tuple[str | None, ...]]("commanded", default=())


@dataclass(frozen=True)
class Source:
    """Stored games that a model was given."""

    games: int
    moves: int
    players: Mapping[str, int]
    """For each label, how many of the `2 * games` seats it took; the most frequent first."""
    augment: str
    checksum: int

    @classmethod
    def of(cls, games: Games, augment: str) -> Self:
        players = dict(collections.Counter(map(str, games.players.ravel())).most_common())
        checksum = zlib.crc32(games.moves.tobytes())
        return cls(len(games), games.move_count, players, augment, checksum)


@dataclass(frozen=True, kw_only=True)
class Stage:
    """One period of training, with the reward, settings and stored games that it used."""

    kind: str
    """What it learned from, in words: such as "stored games" or "self-play"."""
    reward: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    updates: int = 0
    own_games: int = 0
    own_moves: int | None = 0
    """This and the time are None if a part of them was not recorded."""
    cpu_seconds: float | None = None
    """The CPU time of all threads, without evaluation."""
    command: str | None = None
    """The process that began it; None in a notebook or at a prompt."""
    history: tuple[Point, ...] = ()
    job: str | None = None
    """Names the job of its run folder, if it had one."""

    @classmethod
    def unrecorded(cls) -> Self:
        """The training behind weights that were set from outside."""
        return cls(kind=UNRECORDED, own_moves=None)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        sources = tuple(Source(**source) for source in stored["sources"])
        return cls(**{**stored, "sources": sources, "history": tuple(stored["history"])})


@dataclass(frozen=True, kw_only=True)
class Story:
    """What a model is now, and how it was trained."""

    learner: str
    """The name of its agent, such as "dqn"."""
    network: str
    subclass: str | None = None
    """The name of the user's subclass of the learner, if one trained it."""
    size: int
    reward: str
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that differ from the learner's defaults."""
    holds: tuple[Source, ...] = ()
    """The stored games that its next stage would learn from."""
    stages: tuple[Stage, ...] = ()

    @property
    def sources(self) -> list[Source]:
        """The stored games that any stage had, each once."""
        found = [source for stage in self.stages for source in stage.sources]
        return [source for index, source in enumerate(found) if source not in found[:index]]

    @property
    def updates(self) -> int:
        return sum(stage.updates for stage in self.stages)

    @property
    def history(self) -> list[Point]:
        return [point for stage in self.stages for point in stage.history]

    def begin(self, kind: str, job: str | None = None) -> Self:
        """This story with a new stage, which names the command of this process."""
        stage = Stage(
            kind=kind,
            reward=self.reward,
            settings=self.settings,
            sources=self.holds,
            cpu_seconds=0.0,
            command=running_command(),
            job=job,
        )
        return replace(self, stages=(*self.stages, stage))

    def begin_or_continue(self, kind: str) -> Self:
        """As `begin`, unless the last stage is just like that one."""
        begun = self.begin(kind)
        blank: dict[str, Any] = {"updates": 0, "own_games": 0, "own_moves": 0, "cpu_seconds": 0.0}
        same = self.stages and replace(self.stages[-1], **blank) == begun.stages[-1]
        return self if same else begun

    def after(self, updates: int, games: int = 0, moves: int = 0, seconds: float = 0.0) -> Self:
        """This story with so much more work in its last stage."""
        last = self.stages[-1]
        return self.with_last(
            updates=last.updates + updates,
            own_games=last.own_games + games,
            own_moves=None if last.own_moves is None else last.own_moves + moves,
            cpu_seconds=None if last.cpu_seconds is None else last.cpu_seconds + seconds,
        )

    def with_last(self, **changes: Any) -> Self:
        """This story with some fields of its last stage replaced."""
        return replace(self, stages=(*self.stages[:-1], replace(self.stages[-1], **changes)))

    def to_dict(self) -> dict[str, Any]:
        return {k: v for k, v in asdict(self).items() if k != "subclass" or v}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        holds = tuple(Source(**source) for source in stored["holds"])
        stages = tuple(map(Stage.from_dict, stored["stages"]))
        return cls(**{**stored, "holds": holds, "stages": stages})


@contextlib.contextmanager
def commanded_by(command: str | None) -> Iterator[None]:
    """In a worker: stages that begin here name the command of the process that it works for."""
    token = _COMMANDED.set((command,))
    try:
        yield
    finally:
        _COMMANDED.reset(token)


def running_command() -> str | None:
    """This process's command line, without the folders in which things are installed."""
    for command in _COMMANDED.get():
        return command
    program, *words = sys.argv or [""]
    spec = getattr(sys.modules["__main__"], "__spec__", None)
    if program in ("", "-", "-c") or "ipykernel" in sys.modules or hasattr(sys, "ps1"):
        return None
    if spec is not None and spec.name != "__main__":
        return shlex.join(["python", "-m", spec.name.removesuffix(".__main__"), *words])
    script = Path(program)
    if script.suffix != ".py":
        return shlex.join([script.stem, *words])
    return shlex.join(["python", script.name if script.is_absolute() else program, *words])
