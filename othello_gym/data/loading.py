"""Loading games from any supported file, folder or zip."""

import contextlib
import itertools
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from othello_gym.board import Board
from othello_gym.data import folder, history, records, sources
from othello_gym.data.games import Games
from othello_gym.data.readers import choosing, wthor
from othello_gym.data.readers.entry import Entry
from othello_gym.data.records import GameRecord
from othello_gym.data.sources import File
from othello_gym.display.progress import track
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.system import storage
from othello_gym.system.log import counted, logger
from othello_gym.system.storage import PathLike

MAX_GAMES = 5_000_000
"""The most games that one call reads from text and WTHOR files."""

_ENTRIES_PER_UPDATE = 2000
_WTHOR_LISTS = (wthor.NAMES_SUFFIX, wthor.TOURNAMENTS_SUFFIX)


def load_games(
    path: PathLike,
    *more: PathLike,
    size: int | None = None,
    partial: bool = False,
    unfinished: str = "refuse",
    illegal: str = "refuse",
    encoding: str | None = None,
    progress: bool = True,
) -> Games:
    """Load games, and check them against the rules.

    Files, lines and games that are not loaded are counted in a warning.

    Args:
        path: a data set's folder; a history file (.pth); a file of transcripts, WTHOR, PGN, GGF,
            CSV or TSV; or a folder or zip of such files.
        more: further paths.
        size: the board size of games whose file states none; by default the one that they fit.
        partial: accept a data set whose collection has not finished.
        unfinished: "refuse" or "skip" games that stop early, or have another start or size.
        illegal: "refuse" or "skip" games with an illegal or unreadable move.
        encoding: the encoding of text files, such as "cp1252"; by default it is detected.
        progress: show a progress bar.
    """
    options = size, partial, unfinished, illegal, encoding, progress
    return Games.concatenate(load_parts([path, *more], (), *options))


def load_parts(
    paths: Sequence[PathLike],
    more_sizes: Sequence[int],
    size: int | None = None,
    partial: bool = False,
    unfinished: str = "refuse",
    illegal: str = "refuse",
    encoding: str | None = None,
    progress: bool = True,
) -> list[Games]:
    """`load_games` without joining its parts. Games of `more_sizes` get parts of their own."""
    parts: list[Games] = []
    skip = _skips("unfinished", unfinished), _skips("illegal", illegal)
    with contextlib.ExitStack() as archives:
        found = [_find(source, archives) for source in paths]
        sources.check_total([file for one in found for file in (*one.records, *one.history)])
        # Consecutive paths are checked together, so that an error counts the games of them all.
        for _, group in itertools.groupby(found, lambda one: bool(one.records)):
            entries: list[Entry] = []
            for one in group:
                parts += [folder.read_folder(each, partial=partial) for each in one.data_sets]
                entries += _read(one, encoding, progress, already_read=len(entries))
            if entries:
                sizes = [records.choose_size(entries, size), *more_sizes]
                parts += records.to_games(entries, sizes, *skip)
        if files := [file for one in found for file in one.history]:
            neighbors = [file for one in found for file in one.neighbors]
            parts.append(history.read_files(files, neighbors, progress=progress))
    return parts


def load_records(
    path: PathLike, size: int | None = None, encoding: str | None = None, illegal: str = "refuse"
) -> list[GameRecord]:
    """Load games or positions from text or WTHOR files. They may have any start and length."""
    entries = _read_path(path, encoding)
    chosen = records.choose_size(entries, size)
    entries = entries if size else records.with_sizes(entries, chosen)
    return records.to_records(entries, chosen, _skips("illegal", illegal))


def load_openings(path: PathLike, size: int, encoding: str | None = None) -> list[list[int]]:
    """Load the actions of each game in a file. All games must begin at the usual start."""
    entries, start = _read_path(path, encoding), Board(size=size)
    for entry in entries:
        if entry.unsupported or entry.start not in (None, start):
            raise DataError(
                f"{entry.location} does not begin at the start of {size}x{size} Othello"
            )
    return [list(record.moves) for record in records.to_records(entries, size)]


def parse_records(text: str, size: int = 8) -> list[GameRecord]:
    """Parse pasted games or positions, of any start and length. A transcript may span lines.

    Args:
        text: a transcript, a position, or the content of any supported text file.
        size: the board size, if neither the text nor its moves determine it.
    """
    entries = [entry for entry in choosing.read_text(text, pasted=True) if not entry.ignored]
    if not entries:
        raise OthelloError(
            "this holds no game; valid: moves such as 'e4 c5 b4', a position, PGN or GGF"
        )
    size = records.choose_size(entries, None, size)
    return records.to_records(records.with_sizes(entries, size), size)


@dataclass
class _Contents:
    """The files that a path leads to, by kind."""

    path: Path
    data_sets: list[Path] = field(default_factory=list)
    records: list[File] = field(default_factory=list)
    history: list[File] = field(default_factory=list)
    neighbors: list[File] = field(default_factory=list)
    """Where to look for WTHOR's names, or for the other colour's history file."""


def _find(given: PathLike, archives: contextlib.ExitStack) -> _Contents:
    path = storage.as_path(given)
    if folder.is_manifest(path):
        return _Contents(path, data_sets=[path.parent])
    if path.is_dir():
        files = sources.in_folder(path)
        return _classify(path, files, [f.path.parent for f in files if folder.is_manifest(f.path)])
    file = sources.on_disk(path)
    if file.suffix == ".zip":
        with storage.reading(path):
            archive = archives.enter_context(zipfile.ZipFile(path))
        return _classify(path, sources.in_zip(path, archive), [])
    if file.suffix == ".py":
        raise DataError(f"{path} is code, not games; for an agent in it, write py:{path.stem}:NAME")
    if file.suffix in _WTHOR_LISTS:
        raise DataError(f"{path} holds WTHOR's names, and no games; give the .wtb file beside it")
    neighbors = sources.beside(path) if file.suffix in (history.SUFFIX, wthor.SUFFIX) else []
    if file.suffix == history.SUFFIX:
        return _Contents(path, history=[file], neighbors=neighbors)
    return _Contents(path, records=[file], neighbors=neighbors)


def _classify(path: Path, files: list[File], data_sets: list[Path]) -> _Contents:
    """Decide which files of a folder or zip to read, and warn about the others."""
    readable = [file for file in files if file.is_readable]
    found = _Contents(path, neighbors=readable)
    if path in data_sets:  # other files in its folder are often exports of the same games
        found.data_sets = [path]
    elif histories := [file for file in readable if history.is_history(file.path)]:
        found.history = histories  # their recorded rewards do not mix with other games
    else:
        found.data_sets = data_sets
        outside = (file for file in readable if file.path.parent not in data_sets)
        found.records = [file for file in outside if file.suffix in choosing.SUFFIXES]
    read = {file.path for file in (*found.history, *found.records)}
    read.update(*map(folder.files_of, found.data_sets))
    if not read:
        names = ", ".join(str(file.path) for file in files[:3]) + ", ..." * (len(files) > 3)
        raise DataError(
            f"{path} holds neither a {folder.MANIFEST}, history files nor files of games"
            f" ({', '.join(choosing.SUFFIXES)})" + f"; not supported: {names}" * bool(files)
        )
    warn_unread(path, [file for file in files if file.path not in read])
    return found


def warn_unread(root: Path, files: list[File]) -> None:
    """Name the files of a folder that are left out. WTHOR's lists are part of its games."""
    if unread := [str(file.path) for file in files if file.suffix not in _WTHOR_LISTS]:
        names = ", ".join(unread[:3]) + ", ..." * (len(unread) > 3)
        logger.warning(f"Did not read {len(unread):,} of the files in {root}: {names}")


def _read_path(path: PathLike, encoding: str | None) -> list[Entry]:
    with contextlib.ExitStack() as archives:
        found = _find(path, archives)
        if found.history or found.data_sets:
            raise DataError(f"{path} is a data set or history; valid here: {choosing.SUPPORTED}")
        sources.check_total(found.records)
        return _read(found, encoding, progress=False)


def _read(
    found: _Contents, encoding: str | None, progress: bool, already_read: int = 0
) -> list[Entry]:
    """Read the entries that are games, and warn about the others."""
    entries: list[Entry] = []
    stream = choosing.read_files(found.records, found.neighbors, encoding)
    with track("Reading games", None, show=progress and bool(found.records)) as advance:
        while chunk := list(itertools.islice(stream, _ENTRIES_PER_UPDATE)):
            entries += chunk
            if already_read + len(entries) > MAX_GAMES:
                raise DataError(f"there are more than the limit of {MAX_GAMES:,} games; load fewer")
            advance(len(chunk))
    games = [entry for entry in entries if not entry.ignored]
    if not (games or found.data_sets or found.history):
        raise DataError(f"{found.path} holds no game; valid: {choosing.SUPPORTED}")
    if count := len(entries) - len(games):
        first = next(entry.location for entry in entries if entry.ignored)
        logger.warning(f"Ignored {counted(count, 'line')} with no game (first: {first})")
    return games


def _skips(name: str, policy: str) -> bool:
    return check_choice(name, policy, ("refuse", "skip")) == "skip"
