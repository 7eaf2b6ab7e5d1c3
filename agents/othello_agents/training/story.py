"""A model's record of its own training, from which reports are written.

It is only a record, and never decides what training does. A story is immutable: a model replaces
its own, and an agent keeps the one that it was made with.
"""

import collections
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from othello_agents.upgrades import UNRECORDED
from othello_gym.data.games import Games
from othello_gym.system.command import running_command

STORED_GAMES = "stored games"
SELF_PLAY = "self-play"
AGENTS = {"dqn": "DQN", "alphazero": "AlphaZero", "muzero": "MuZero", "ntuple": "n-tuple"}
"""The agents that play the files of our learners, with their names in prose."""

Point = dict[str, float]
"""A point of a learning curve: the "updates" so far, the "loss", and what was evaluated."""

_GROWING = ("updates", "own_games", "own_moves", "cpu_seconds", "sources")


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
    subclass: str | None = None
    reward: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()
    """The stored games that it sampled."""
    updates: int = 0
    own_games: int = 0
    own_moves: int | None = 0
    """This and the time are None if a part of them was not recorded."""
    cpu_seconds: float | None = None
    """The CPU time of all threads, without evaluation."""
    command: str | None = None
    """The command line that began it, if that was `othello` or a script with `run_script`."""
    history: tuple[Point, ...] = ()
    run: str | None = None
    """Identifies the run in its folder, if it had one."""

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
    """The name of its agent, such as "dqn"; for a user's learner, that of its class."""
    network: str = ""
    subclass: str | None = None
    """The name of the user's subclass of the learner, if one trained it."""
    size: int
    reward: str | None = None
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Those that differ from the learner's defaults."""
    buffer_sources: tuple[Source, ...] = ()
    """The stored games that were added to its replay buffer, in order."""
    stages: tuple[Stage, ...] = ()

    @property
    def sources(self) -> list[Source]:
        """The stored games that any stage sampled, each once."""
        found = [source for stage in self.stages for source in stage.sources]
        return [source for index, source in enumerate(found) if source not in found[:index]]

    @property
    def updates(self) -> int:
        return sum(stage.updates for stage in self.stages)

    @property
    def history(self) -> list[Point]:
        return [point for stage in self.stages for point in stage.history]

    def begin(self, kind: str, run: str | None = None, **settings: Any) -> Self:
        """This story with a new stage, which has the model's settings and these further ones."""
        stage = Stage(
            kind=kind,
            subclass=self.subclass,
            reward=self.reward,
            settings={**self.settings, **settings},
            cpu_seconds=0.0,
            command=running_command(),
            run=run,
        )
        return replace(self, stages=(*self.stages, stage))

    def begin_or_continue(self, kind: str, **settings: Any) -> Self:
        """As `begin`, unless the last stage is just like that one."""
        begun = self.begin(kind, **settings)
        blank = {k: vars(begun.stages[-1])[k] for k in _GROWING}
        same = self.stages and replace(self.stages[-1], **blank) == begun.stages[-1]
        return self if same else begun

    def after(
        self, updates: int, games: int, moves: int, seconds: float, sources: Iterable[int]
    ) -> Self:
        """This story with more work in its last stage. `sources` count from 1; 0 is own games."""
        last, numbers = self.stages[-1], set(sources)
        sampled = (source for n, source in enumerate(self.buffer_sources, 1) if n in numbers)
        return self.with_last(
            updates=last.updates + updates,
            own_games=last.own_games + games,
            own_moves=None if last.own_moves is None else last.own_moves + moves,
            cpu_seconds=None if last.cpu_seconds is None else last.cpu_seconds + seconds,
            sources=(*last.sources, *(source for source in sampled if source not in last.sources)),
        )

    def with_last(self, **changes: Any) -> Self:
        """This story with some fields of its last stage replaced."""
        return replace(self, stages=(*self.stages[:-1], replace(self.stages[-1], **changes)))

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        sources = tuple(Source(**source) for source in stored["buffer_sources"])
        stages = tuple(map(Stage.from_dict, stored["stages"]))
        return cls(**{**stored, "buffer_sources": sources, "stages": stages})
