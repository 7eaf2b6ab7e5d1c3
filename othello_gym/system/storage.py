"""Reading and writing our own files: format versions, atomic writes and folder locks."""

import contextlib
import functools
import io
import json
import os
import sys
import threading
import time
import uuid
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from othello_gym.errors import DataError, OthelloError, describe

PathLike = str | os.PathLike[str]

MAX_BYTES = 2**30
"""The largest size of one file, after decompression."""

LOCK = ".lock"
"""The name of the empty file that `locked` uses to lock a folder."""

_TEMPORARY_SUFFIX = ".unfinished"
_ABANDONED_AFTER = 3600  # seconds; no temporary file takes that long to write
_REPLACE_RETRIES = (0.01, 0.1, 0.5, 1, 2)  # the seconds between attempts
_held: set[tuple[int, int, Path]] = set()  # process, thread and folder


def as_path(path: PathLike) -> Path:
    """Convert a path that a user gave to a `Path`, expanding a leading `~` to the home folder."""
    # `Path.expanduser` raises for a name such as "~old.csv", which is an ordinary file name.
    return Path(os.path.expanduser(path))  # noqa: PTH111


@dataclass(frozen=True)
class Format:
    """A JSON file format: its name, and the newest version that this release reads and writes."""

    name: str
    version: int

    def stamp(self, content: Mapping[str, Any]) -> dict[str, Any]:
        """Return the content with the format's name and version added."""
        return {"format": f"othello-gym/{self.name}", "version": self.version, **plain(content)}

    def write(self, path: PathLike, content: Mapping[str, Any]) -> None:
        """Write a JSON file of this format."""
        write_bytes(path, (json.dumps(self.stamp(content), indent=1) + "\n").encode())

    def read(self, path: PathLike) -> dict[str, Any]:
        """Read a JSON file of this format, and return its content without name and version."""
        path = as_path(path)
        with reading(path):
            return self.check(json.loads(path.read_bytes()), path)

    def check(self, content: Any, path: Path) -> dict[str, Any]:
        """Check the name and version of content read from `path`, and return the rest."""
        if not isinstance(content, dict) or content.get("format") != self.stamp({})["format"]:
            raise DataError(f"{path} is not an othello-gym {self.name} file")
        if content["version"] > self.version:
            raise DataError(
                f"{path} has format version {content['version']}, and this release reads up to"
                f" {self.version}; upgrade othello-gym"
            )
        return {key: value for key, value in content.items() if key not in ("format", "version")}


def plain(content: Any) -> Any:
    """Convert numpy and torch values to Python numbers and lists, for JSON."""
    if isinstance(content, Mapping):
        return {plain(key): plain(value) for key, value in content.items()}
    if isinstance(content, list | tuple):
        return [plain(item) for item in content]
    return content.tolist() if hasattr(content, "tolist") else content


@contextlib.contextmanager
def locked(folder: PathLike) -> Iterator[Path]:
    """Create a folder if necessary, and lock it against other processes and threads.

    The lock is reentrant. If its holder is killed, the operating system releases it, and the next
    holder removes any temporary files that were left behind.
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
                f"{folder} is in use by a running program; wait for it, or use another folder"
            ) from None
    _held.add(holder)
    try:
        _remove_temporary_files(folder, older_than=0)
        yield folder
    finally:
        _held.discard(holder)
        lock.release()


def _remove_temporary_files(folder: Path, older_than: float) -> None:
    for temporary in folder.glob(f".*{_TEMPORARY_SUFFIX}"):
        with contextlib.suppress(OSError):
            if not older_than or time.time() - temporary.stat().st_mtime > older_than:
                temporary.unlink()


@functools.cache  # once for each folder, which may have many files
def _remove_abandoned_files(folder: Path) -> None:
    _remove_temporary_files(folder, older_than=_ABANDONED_AFTER)


def check_same_settings(folder: Path, stored: Mapping[str, Any], asked: Mapping[str, Any]) -> None:
    """Refuse a folder whose work has other settings, and name what differs."""
    if different := _difference(stored, json.loads(json.dumps(plain(asked)))):
        raise DataError(
            f"{folder} holds a run with other settings ({different}); use the same settings to"
            " resume it, or another folder"
        )


def _difference(stored: Any, asked: Any, name: str = "") -> str | None:
    """How two JSON values differ, in words; None if they are equal."""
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
    """Turn the errors of reading a missing or damaged file into a `DataError` that names it."""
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
    """Create a folder if necessary, check that it is writable, and return its path."""
    folder = as_path(folder)
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        probe = folder / f".{uuid.uuid4().hex}{_TEMPORARY_SUFFIX}"
        probe.touch()
        probe.unlink(missing_ok=True)
    return folder


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a file atomically: after a crash, it has either its old or its new content."""
    path = as_path(path)
    temporary = path.with_name(f".{uuid.uuid4().hex}{_TEMPORARY_SUFFIX}")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned_files(path.parent)
        try:
            with temporary.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            _replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def _replace(source: Path, target: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    for seconds in _REPLACE_RETRIES if sys.platform == "win32" else ():
        try:
            source.replace(target)
            return
        except PermissionError:
            time.sleep(seconds)
    source.replace(target)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write into a `DataError` that names the path."""
    try:
        yield
    except OSError as error:
        cause = "a file is in the way" if isinstance(error, FileExistsError) else error.strerror
        raise DataError(f"cannot write to {path}: {cause}; choose a writable folder") from error


def write_arrays(path: PathLike, named: Mapping[str, Any], *, compress: bool = True) -> None:
    """Write arrays as an .npz file, whose checksums reveal damage."""
    buffer = io.BytesIO()
    (np.savez_compressed if compress else np.savez)(buffer, **named)
    write_bytes(path, buffer.getvalue())


def read_arrays(file: PathLike | IO[bytes], max_bytes: float = MAX_BYTES) -> dict[str, np.ndarray]:
    """Read the arrays of an .npz file, by name. The file may be a path or already open."""
    source = as_path(file) if isinstance(file, str | os.PathLike) else file
    path = source if isinstance(source, Path) else "the file"
    with reading(path), zipfile.ZipFile(source) as archive:
        if sum(member.file_size for member in archive.infolist()) > max_bytes:
            raise DataError(f"{path} unpacks to more than the limit of {max_bytes:,} bytes")
        return {
            Path(name).stem: np.lib.format.read_array(archive.open(name), allow_pickle=False)
            for name in archive.namelist()
        }
