"""Listing the files to read, on disk or in a zip."""

import functools
import io
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from othello_gym.errors import DataError
from othello_gym.system import storage

MAX_TOTAL_BYTES = 2**32


class File(NamedTuple):
    """A file that has not been read yet."""

    path: Path
    size: int
    open: Callable[[], IO[bytes]]
    is_readable: bool = True
    """False for hidden files and folders, broken links, and second links to a folder."""

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def read(self, max_bytes: int) -> bytes:
        """Read the content, and refuse it if it is longer than the limit."""
        if self.size <= max_bytes:
            with storage.reading(self.path), self.open() as stream:
                content = stream.read((self.size or max_bytes) + 1)  # a pipe states no size
            if len(content) <= max_bytes:
                return content
        raise DataError(f"{self.path} is larger than the limit of {max_bytes:,} bytes")


def on_disk(path: Path) -> File:
    """Describe a file on disk, which must exist."""
    with storage.reading(path):
        return File(path, path.stat().st_size, lambda: path.open("rb"))


def beside(path: Path) -> list[File]:
    """List the files in the same folder as `path`."""
    with storage.reading(path.parent):
        paths = _listed(path.parent)
        return [on_disk(p) for p in paths if not p.name.startswith(".") and p.is_file()]


def in_folder(folder: Path, visited: set[Path] | None = None) -> list[File]:
    """List the files of a folder and its subfolders by name, following links to each only once."""
    visited = {folder.resolve()} if visited is None else visited
    files = []
    with storage.reading(folder):
        for path in _listed(folder):
            if _is_metadata(path.name):
                continue
            is_visible = not path.name.startswith(".")
            if is_visible and path.is_dir() and path.resolve() not in visited:
                visited.add(path.resolve())
                files += in_folder(path, visited)
            elif is_visible and path.is_file():
                files.append(on_disk(path))
            else:
                files.append(File(path, 0, io.BytesIO, is_readable=False))
    return files


def in_zip(path: Path, archive: zipfile.ZipFile) -> list[File]:
    """List the files of a zip by name. Nothing is unpacked to disk."""
    files = []
    for member in sorted(archive.infolist(), key=lambda member: member.filename):
        name = PurePath(member.filename.lstrip("/"))
        if not member.is_dir() and not _is_metadata(name.name):
            is_visible = not any(part.startswith(".") for part in name.parts)
            opener = functools.partial(archive.open, member)
            files.append(File(path / name, member.file_size, opener, is_visible))
    return files


def check_total(files: list[File]) -> None:
    """Refuse files that together are larger than the limit for one call."""
    if sum(file.size for file in files) > MAX_TOTAL_BYTES:
        raise DataError(f"these files exceed the limit of {MAX_TOTAL_BYTES:,} bytes; load fewer")


def _listed(folder: Path) -> list[Path]:
    """In the same order on every system. Paths themselves compare without case on Windows."""
    return sorted(folder.iterdir(), key=lambda path: path.name)


def _is_metadata(name: str) -> bool:
    """Whether a file is one of our locks, or one that macOS adds to folders and zips."""
    return name.startswith(".") and (name.startswith(("._", ".DS_Store")) or name.endswith(".lock"))
