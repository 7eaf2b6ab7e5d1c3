"""What a model records of itself as it happens, so that a report need take nobody's word.

Stories never change: a model replaces its own, and an agent keeps the one that it was made with.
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

from othello_gym.data.games import Games

STORED_GAMES = "stored games"
SELF_PLAY = "self-play"
UNRECORDED = "unrecorded training"
"""Of weights that were stored without a story, or set from outside."""

Point = dict[str, float]
"""Of a learning curve: the model's "updates" so far, its "loss", and what was evaluated."""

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
    """One spell of training, with the reward, the settings and the stored games of that time."""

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
    """Of all threads, without evaluation."""
    command: str | None = None
    """The process that began it; None in a notebook or at a prompt."""
    history: tuple[Point, ...] = ()
    job: str | None = None
    """Names the job of its run folder, if it had one."""

    def found(self, **known: Any) -> Self:
        """This stage, of which a folder holds a part without a story."""
        unknown: dict[str, Any] = {"own_moves": None, "cpu_seconds": None, "command": None}
        return replace(self, **unknown | known)

    @classmethod
    def unrecorded(cls, **known: Any) -> Self:
        return cls(kind=UNRECORDED).found(**known)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        sources = tuple(Source(**source) for source in stored["sources"])
        return cls(**{**stored, "sources": sources, "history": tuple(stored["history"])})


@dataclass(frozen=True, kw_only=True)
class Story:
    """A model's design as it is now, and how it came to be."""

    learner: str
    """The name of its agent, such as "dqn"."""
    network: str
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
        """With a new stage, under this process's command."""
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

    def go_on(self, kind: str) -> Self:
        """As `begin`, unless the last stage is just like that one."""
        begun = self.begin(kind)
        blank: dict[str, Any] = {"updates": 0, "own_games": 0, "own_moves": 0, "cpu_seconds": 0.0}
        same = self.stages and replace(self.stages[-1], **blank) == begun.stages[-1]
        return self if same else begun

    def after(self, updates: int, games: int = 0, moves: int = 0, seconds: float = 0.0) -> Self:
        """With this much more work in the last stage."""
        last = self.stages[-1]
        return self.with_last(
            updates=last.updates + updates,
            own_games=last.own_games + games,
            own_moves=None if last.own_moves is None else last.own_moves + moves,
            cpu_seconds=None if last.cpu_seconds is None else last.cpu_seconds + seconds,
        )

    def with_last(self, **changes: Any) -> Self:
        """With some fields of the last stage replaced."""
        return replace(self, stages=(*self.stages[:-1], replace(self.stages[-1], **changes)))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        holds = tuple(Source(**source) for source in stored["holds"])
        stages = tuple(map(Stage.from_dict, stored["stages"]))
        return cls(**{**stored, "holds": holds, "stages": stages})

    def or_stored(self, about: Mapping[str, Any]) -> Self:
        """The story in a model's manifest; without one, this one after unrecorded training."""
        if "story" in about:
            return self.from_dict(about["story"])
        history = tuple(about.get("history", ()))
        updates = about.get("counters", {}).get("_n_updates", 0)
        return replace(self, stages=(Stage.unrecorded(updates=updates, history=history),))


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
