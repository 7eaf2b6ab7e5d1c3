"""Files that carry a format version, hold no pickle, and appear whole or not at all."""

import contextlib
import functools
import io
import json
import os
import threading
import time
import uuid
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym.errors import DataError, OthelloError, describe

PathLike = str | os.PathLike[str]

MAX_BYTES = 2**30
"""The most that one file may hold or unpack to."""

LOCK = ".lock"
"""The empty file through which a folder is held."""

_UNFINISHED = ".unfinished"
_ABANDONED_AFTER = 3600  # seconds; no draft takes that long to write
_held: set[tuple[int, int, Path]] = set()  # process, thread and folder


@dataclass(frozen=True)
class Format:
    """A kind of stored thing, and the newest version of it that we read and write."""

    name: str
    version: int

    def stamp(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """The content with the format's name and version."""
        return {"format": f"othello-gym/{self.name}", "version": self.version, **plain(content)}

    def write(self, path: Path, content: Mapping[str, Any]) -> None:
        """Write a JSON file of this format."""
        write_bytes(path, (json.dumps(self.stamp(content), indent=1) + "\n").encode())

    def read(self, path: Path) -> dict[str, Any]:
        """The content of a JSON file of this format, without the stamp."""
        with reading(path):
            return self.check(json.loads(path.read_bytes()), path)

    def check(self, content: Any, path: Path) -> dict[str, Any]:
        """What was read from `path` without its stamp, if that is one of ours and not too new."""
        if not isinstance(content, dict) or content.get("format") != self.stamp({})["format"]:
            raise DataError(f"{path} is not an othello-gym {self.name} file")
        if content["version"] > self.version:
            raise DataError(
                f"{path} has format version {content['version']}, and this release reads up to"
                f" {self.version}; upgrade othello-gym"
            )
        return {key: value for key, value in content.items() if key not in ("format", "version")}

    def claim(
        self, path: Path, settings: Mapping[str, Any], *, newer: Collection[str] = ()
    ) -> dict[str, Any]:
        """Start a job in `path`'s folder, or make sure that the job found there is this one.

        Returns the stored settings. Those named in `newer`, which earlier releases did not store,
        are compared only if they are there.
        """
        with locked(path.parent):
            if not path.exists():
                self.write(path, settings)
            stored, asked = self.read(path), json.loads(json.dumps(plain(settings)))
        asked = {key: value for key, value in asked.items() if key in stored or key not in newer}
        if difference := _difference(stored, asked, ""):
            raise DataError(
                f"{path.parent} holds a run with other settings ({difference});"
                " use the same settings to go on, or another folder"
            )
        return stored


def plain(content: Any) -> Any:
    """Content for JSON: Python's numbers and lists in place of numpy's and torch's."""
    if isinstance(content, Mapping):
        return {plain(key): plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [plain(item) for item in content]
    return content.tolist() if hasattr(content, "tolist") else content


@contextlib.contextmanager
def locked(folder: PathLike) -> Iterator[Path]:
    """Create a folder if need be, and keep other processes and threads from holding it meanwhile.

    The holder may hold it again. The system lets go for a process that is killed, and the next
    holder removes the drafts that it left.
    """
    import filelock  # slow to import, and most programs store nothing

    folder = make_folder(folder)
    holder = (os.getpid(), threading.get_ident(), folder.resolve())
    if holder in _held:
        yield folder
        return
    lock = filelock.FileLock(holder[-1] / LOCK)
    with writing(folder):
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise DataError(
                f"{folder} is in use by a job that still runs; wait for it, or use another folder"
            ) from None
    _held.add(holder)
    try:
        _remove_drafts(folder, older_than=0)
        yield folder
    finally:
        _held.discard(holder)
        lock.release()


def _remove_drafts(folder: Path, older_than: float) -> None:
    for draft in folder.glob(f".*{_UNFINISHED}"):
        with contextlib.suppress(OSError):
            if not older_than or time.time() - draft.stat().st_mtime > older_than:
                draft.unlink()


@functools.cache  # once for each folder, which may have many files
def _remove_abandoned_drafts(folder: Path) -> None:
    _remove_drafts(folder, older_than=_ABANDONED_AFTER)


def _difference(stored: Any, asked: Any, name: str) -> str | None:
    if stored == asked:
        return None
    if isinstance(stored, dict) and isinstance(asked, dict):
        parts = [(stored.get(k), asked.get(k), f"{name} {k}".strip()) for k in stored | asked]
        return "; ".join(filter(None, (_difference(*part) for part in parts)))
    if isinstance(stored, list) and isinstance(asked, list):
        if len(stored) != len(asked):
            return f"{name}: {len(stored)} there, {len(asked)} here"
        stored, asked = next(pair for pair in zip(stored, asked, strict=True) if pair[0] != pair[1])
    return f"{name}: {stored!r} there, {asked!r} here"


@contextlib.contextmanager
def reading(path: PathLike) -> Iterator[None]:
    """Turn whatever a missing or damaged file raises into a `DataError` that names it."""
    try:
        yield
    except DataError:
        raise
    except OthelloError as error:
        raise DataError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise DataError(f"{error.filename or path} does not exist") from error
    except OSError as error:
        raise DataError(f"cannot read {path}: {error.strerror or error}") from error
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        OverflowError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise DataError(f"{path} is damaged or cut off ({describe(error)[:200]})") from error


def make_folder(folder: PathLike) -> Path:
    """Create a folder if need be, and prove that it can be written to."""
    folder = Path(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".{uuid.uuid4().hex}{_UNFINISHED}"
        probe.touch()
        probe.unlink(missing_ok=True)
    return folder


def write_bytes(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a kill leaves the old one or the new one."""
    draft = path.with_name(f".{uuid.uuid4().hex}{_UNFINISHED}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_drafts(path.parent)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a `DataError` that names the path."""
    try:
        yield
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise DataError(f"cannot write to {path}: {cause}; choose a writable folder") from error


def write_arrays(path: Path, named: Mapping[str, Any], *, compress: bool = True) -> None:
    """Write arrays as an .npz file, whose checksums reveal damage."""
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, **named)
    write_bytes(path, buffer.getvalue())


def read_arrays(path: Path, max_bytes: float = MAX_BYTES) -> dict[str, np.ndarray]:
    """The arrays of an .npz file."""
    with reading(path), zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise DataError(f"{path} unpacks to more than the limit of {max_bytes:,} bytes")
        return {
            Path(name).stem: np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
