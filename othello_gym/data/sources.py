"""Files to read, whether they lie alone, in a folder or in a zip."""

import functools
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from othello_gym.errors import DataError
from othello_gym.system import storage

MAX_TOTAL_BYTES = 2**32


class File(NamedTuple):
    """A file that has not been read yet."""

    path: PurePath
    size: int
    open: Callable[[], IO[bytes]]

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    def read(self, max_bytes: int) -> bytes:
        """The content, which may not be longer than the limit."""
        if self.size <= max_bytes:
            with storage.reading(self.path), self.open() as stream:
                content = stream.read((self.size or max_bytes) + 1)  # a pipe states no size
            if len(content) <= max_bytes:
                return content
        raise DataError(f"{self.path} is larger than the limit of {max_bytes:,} bytes")


def on_disk(path: Path) -> File:
    """A file that must exist."""
    with storage.reading(path):
        return File(path, path.stat().st_size, lambda: path.open("rb"))


def beside(path: Path) -> list[File]:
    """The files of a file's folder."""
    with storage.reading(path.parent):
        return [on_disk(p) for p in sorted(path.parent.iterdir()) if _shows(p.name) and p.is_file()]


def in_folder(folder: Path) -> list[File]:
    """The files of a folder and of the folders in it, by name."""
    with storage.reading(folder):
        paths = sorted(folder.rglob("*"))
        return [on_disk(p) for p in paths if _shows(*p.relative_to(folder).parts) and p.is_file()]


def in_zip(path: Path, archive: zipfile.ZipFile) -> list[File]:
    """The files of an archive, by name. Nothing is unpacked to disk."""
    return [
        File(PurePath(path, *parts), member.file_size, functools.partial(archive.open, member))
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if not member.is_dir() and _shows(*(parts := PurePath(member.filename.lstrip("/")).parts))
    ]


def check_total(files: list[File]) -> None:
    """Refuse more than one call may read."""
    if sum(file.size for file in files) > MAX_TOTAL_BYTES:
        raise DataError(f"these files exceed the limit of {MAX_TOTAL_BYTES:,} bytes; load fewer")


def _shows(*names: str) -> bool:
    """Hidden files are drafts, locks, and the shadows that macOS adds."""
    return not any(name.startswith(".") for name in names)
