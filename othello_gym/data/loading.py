"""One door for every kind of file that holds games."""

import contextlib
import itertools
import zipfile
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from othello_gym.board import Board
from othello_gym.data import folder, history, records, sources
from othello_gym.data.games import Games
from othello_gym.data.readers import choosing, wthor
from othello_gym.data.readers.entry import Entry
from othello_gym.data.records import GameRecord
from othello_gym.data.sources import File
from othello_gym.display.progress import track
from othello_gym.engine.rules import SIZES
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.game import notation
from othello_gym.system import storage
from othello_gym.system.log import logger
from othello_gym.system.storage import PathLike

MAX_GAMES = 5_000_000
"""That one call reads from files of records."""

_GAMES_PER_ADVANCE = 2000
_VALID = "valid: transcripts such as 'e4 c5 b4 ...', one a line, WTHOR (.wtb), PGN, GGF, CSV or TSV"
_COMPANIONS = (wthor.NAMES_SUFFIX, wthor.TOURNAMENTS_SUFFIX)


def load_games(
    path: PathLike,
    *more: PathLike,
    size: int | None = None,
    partial: bool = False,
    unfinished: str = "refuse",
    encoding: str | None = None,
    progress: bool = True,
) -> Games:
    """Read games, and check them against the rules.

    A path may be a data set's folder; a history file (.pth); a file of transcripts, WTHOR, PGN,
    GGF, CSV or TSV; or a folder or zip of such files.

    Args:
        size: the board size of games whose file states none; by default the one that they fit.
        partial: accept a collection that has not finished.
        unfinished: "refuse" or "skip" games that stop early, or have another start or size.
        encoding: of text files, such as "cp1252"; by default it is guessed.
    """
    size, skip = _size(size), check_choice("unfinished", unfinished, ("refuse", "skip")) == "skip"
    parts, loose = [], []
    with contextlib.ExitStack() as archives:
        found = [_find(Path(source), archives) for source in (path, *more)]
        sources.check_total([file for one in found for file in (*one.records, *one.history)])
        # Neighbouring files of records are judged together, so that a refusal counts them all.
        for has_records, group in itertools.groupby(found, lambda one: bool(one.records)):
            neighbours, entries = list(group), list[Entry]()
            for one in neighbours:
                parts += [folder.read_folder(place, partial=partial) for place in one.data_sets]
                entries += _entries(one, encoding, progress, MAX_GAMES - len(entries))
                loose += one.history
            if has_records:
                parts.append(
                    records.to_games(
                        entries, records.choose_size(entries, size, likeliest=8), skip=skip
                    )
                )
        if loose:
            near = [file for one in found for file in one.near]
            parts.append(history.read_files(loose, near, progress=progress))
    return Games.concatenate(parts)


def load_records(
    path: PathLike, size: int | None = None, encoding: str | None = None
) -> list[GameRecord]:
    """The games or positions in a file of records, or a folder of them: any start, any length."""
    entries = _entries_at(Path(path), encoding)
    return records.to_records(entries, records.choose_size(entries, _size(size)))


def load_openings(path: PathLike, size: int, encoding: str | None = None) -> list[list[int]]:
    """The actions of each game in a file of records. All must begin at the usual start."""
    entries, start = _entries_at(Path(path), encoding), Board(size=size)
    for entry in entries:
        if entry.foreign or entry.start not in (None, start):
            raise DataError(f"{entry.place} does not begin at the start of {size}x{size} Othello")
    return [list(record.moves) for record in records.to_records(entries, size)]


def parse_records(text: str, size: int = 6) -> list[GameRecord]:
    """The games or positions in text that a person pasted: any start, any length.

    Args:
        size: the board size, where neither the text nor its moves decide it.
    """
    size = check_choice("board size", size, SIZES)
    if len(text) > choosing.MAX_BYTES:
        raise OthelloError(f"the text is longer than the limit of {choosing.MAX_BYTES:,}")
    moves, rest = notation.scan(notation.normalize(text))
    if moves and not rest:  # perhaps one game, over several lines
        with contextlib.suppress(OthelloError):
            one = [Entry("", moves)]
            return records.to_records(one, records.choose_size(one, None, size))
    entries = list(choosing.read_text(text))
    if not entries:
        raise OthelloError(
            "this holds no game; valid: moves such as 'e4 c5 b4', a position, PGN or GGF"
        )
    return records.to_records(entries, records.choose_size(entries, None, size))


@dataclass
class _Found:
    """What a path leads to."""

    path: Path
    data_sets: list[Path] = field(default_factory=list)
    records: list[File] = field(default_factory=list)
    history: list[File] = field(default_factory=list)
    near: list[File] = field(default_factory=list)
    """Where WTHOR's names or the other colour's history file may be."""


def _find(path: Path, archives: contextlib.ExitStack) -> _Found:
    if path.name == folder.MANIFEST or (path / folder.MANIFEST).exists():
        return _Found(path, data_sets=[path if path.is_dir() else path.parent])
    if path.is_dir():
        files = sources.in_folder(path)
        return _sort_out(
            path, files, [f.path.parent for f in files if f.path.name == folder.MANIFEST]
        )
    file = sources.on_disk(path)
    if file.suffix == ".zip":
        with storage.reading(path):
            archive = archives.enter_context(zipfile.ZipFile(path))
        return _sort_out(path, sources.in_zip(path, archive), [])
    if file.suffix in _COMPANIONS:
        raise DataError(f"{path} holds WTHOR's names, and no games; give the .wtb file beside it")
    near = sources.beside(path) if file.suffix in (history.SUFFIX, wthor.SUFFIX) else []
    if file.suffix == history.SUFFIX:
        return _Found(path, history=[file], near=near)
    return _Found(path, records=[file], near=near)


def _sort_out(path: Path, files: list[File], data_sets: list[PurePath]) -> _Found:
    """History files have rewards that others lack, so where there are any, only they are read."""
    found = _Found(path, history=[f for f in files if history.is_history(f.path)], near=files)
    if not found.history:
        found.data_sets = [Path(place) for place in data_sets]
        files = [file for file in files if file.path.parent not in data_sets]
        found.records = [file for file in files if file.suffix in choosing.SUFFIXES]
    if not (found.history or found.data_sets or found.records):
        raise DataError(
            f"{path} holds neither a {folder.MANIFEST}, history files nor files of games"
            f" ({', '.join(choosing.SUFFIXES)})"
        )
    read = {file.path for file in (*found.history, *found.records)}
    if left := [f.path for f in files if f.path not in read and f.suffix not in _COMPANIONS]:
        others = f" and {len(left) - 1:,} more" * (len(left) > 1)
        logger.warning(f"Not read, as of another kind: {left[0]}{others}")
    return found


def _entries_at(path: Path, encoding: str | None) -> list[Entry]:
    with contextlib.ExitStack() as archives:
        found = _find(path, archives)
        if found.history or found.data_sets:
            raise DataError(f"{path} is a data set or history, and no file of records; {_VALID}")
        sources.check_total(found.records)
        return _entries(found, encoding, False, MAX_GAMES)


def _entries(found: _Found, encoding: str | None, progress: bool, room: int) -> list[Entry]:
    entries: list[Entry] = []
    coming = choosing.read_files(found.records, found.near, encoding)
    with track("Games read", None, show=progress and bool(found.records)) as advance:
        while some := list(itertools.islice(coming, _GAMES_PER_ADVANCE)):
            entries += some
            if len(entries) > room:
                raise DataError(f"there are more than the limit of {MAX_GAMES:,} games; load fewer")
            advance(len(some))
    if not entries and not found.data_sets and not found.history:
        raise DataError(f"{found.path} holds no game; {_VALID}")
    return entries


def _size(size: int | None) -> int | None:
    return None if size is None else check_choice("board size", size, SIZES)
