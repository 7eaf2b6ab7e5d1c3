"""The flags that several commands share."""

import contextlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from othello_gym.data.games import Games
from othello_gym.data.loading import load_games
from othello_gym.errors import OthelloError
from othello_gym.play.cluster import connect


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Playing:
    size: int = 6
    """The board size: 4, 6 or 8."""
    seed: int = 0
    """The same seed gives the same games."""
    resume: bool = False
    """Use the games in --out even if an agent is your own code or an outside engine, whose changes
    we cannot detect."""
    workers: int | None = None
    """The number of threads, by default one per core."""
    cluster: str | None = None
    """The address of a Dask scheduler that plays the games."""

    @contextlib.contextmanager
    def options(self) -> Iterator[dict[str, Any]]:
        """Connect to the cluster, and yield the arguments of `match`, `tournament` or `collect`."""
        options = asdict(self)
        with connect(options.pop("cluster")) as executor:
            yield options | {"executor": executor}


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Parsing:
    skip_unfinished: bool = False
    """Leave out games that stop early, or have another start or size."""
    skip_illegal: bool = False
    """Leave out games with an illegal or unreadable move."""
    encoding: str | None = None
    """The encoding of text files, such as cp1252; by default it is detected."""

    def parsing(self) -> dict[str, Any]:
        """The arguments of `load_games` for these flags."""
        return {
            "unfinished": "skip" if self.skip_unfinished else "refuse",
            "illegal": "skip" if self.skip_illegal else "refuse",
            "encoding": self.encoding,
        }


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Reading(Parsing):
    size: int | None = None
    """The board size, if a file states none; by default the one that the games fit."""
    partial: bool = False
    """Accept a collection that has not finished."""

    def load(self, paths: tuple[Path, ...]) -> Games:
        if not paths:
            raise OthelloError("name a data set's folder, or files of games")
        return load_games(*paths, size=self.size, partial=self.partial, **self.parsing())


PLAYING, PARSING, READING = Playing(), Parsing(), Reading()
