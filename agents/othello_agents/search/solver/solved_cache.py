"""A JSON file of solved positions, saved as they are solved, so that a build can resume."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from othello_gym.board import Board
from othello_gym.display.progress import track
from othello_gym.errors import DataError
from othello_gym.system import storage

_SECONDS_BETWEEN_WRITES = 1


def canonical(board: Board) -> tuple[Board, int]:
    """The representative of a position under the 8 symmetries and a swap of colours.

    Returns:
        That board, in which X is to act, and the index of the symmetry that gives it.
    """
    images = Board.from_array(board.to_array()).symmetries()
    symmetry = min(range(len(images)), key=lambda k: images[k].to_text())
    return images[symmetry], symmetry


class SolvedCache:
    """Solved positions, and the file that stores them.

    Args:
        file_format: The format of the file.
        path: The file. If it exists, its entries are loaded.
        metadata: Further fields to store in it.

    Attributes:
        entries: Maps a board's text, with X to act, to its solution.
    """

    def __init__(self, file_format: storage.Format, path: Path, metadata: dict[str, Any]) -> None:
        self._format, self._path, self._metadata = file_format, path, metadata
        storage.make_folder(path.parent)
        self.entries: dict[str, Any] = {}
        if path.exists():
            with storage.reading(path):
                self.entries = file_format.read(path)["positions"]

    def fill(
        self, label: str, boards: Sequence[Board], solve: Callable[[Board], Any], progress: bool
    ) -> None:
        """Solve the boards that have no entry yet, and save regularly."""
        missing = [board for board in dict.fromkeys(boards) if board.to_text() not in self.entries]
        total, written = len(set(boards)), time.monotonic()
        with track(label, total, done=total - len(missing), show=progress) as advance:
            for board in missing:
                self.entries[board.to_text()] = solve(board)
                advance(1)
                if time.monotonic() - written > _SECONDS_BETWEEN_WRITES:
                    self.write(complete=False)
                    written = time.monotonic()

    def write(self, *, complete: bool) -> None:
        self._format.write(
            self._path, {**self._metadata, "complete": complete, "positions": self.entries}
        )


def read_complete(file_format: storage.Format, path: Path) -> dict[str, Any]:
    """Read a `SolvedCache`'s file; raise a `DataError` if its build has not finished."""
    content = file_format.read(path)
    if not content.get("complete"):
        raise DataError(f"{path} is unfinished; run `{content.get('command')}` again")
    return content
