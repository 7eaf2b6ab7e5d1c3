"""A JSON file of solved positions that grows as they are solved, so that a build can resume."""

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
    """The one board that stands for a position's 8 images and both colours, and its symmetry.

    The player to act is X in it.
    """
    images = Board.from_array(board.to_array()).symmetries()
    symmetry = min(range(len(images)), key=lambda k: images[k].to_text())
    return images[symmetry], symmetry


class Ledger:
    """`entries` maps a board's text, with X to act, to what is known of it."""

    def __init__(self, kind: storage.Format, path: Path, about: dict[str, Any]) -> None:
        self._kind, self._path, self._about = kind, path, about
        storage.make_folder(path.parent)
        self.entries: dict[str, Any] = {}
        if path.exists():
            with storage.reading(path):
                self.entries = kind.read(path)["positions"]

    def fill(
        self, label: str, boards: Sequence[Board], work: Callable[[Board], Any], progress: bool
    ) -> None:
        """Add an entry for each board that has none."""
        missing = [board for board in dict.fromkeys(boards) if board.to_text() not in self.entries]
        total, written = len(set(boards)), time.monotonic()
        with track(label, total, done=total - len(missing), show=progress) as advance:
            for board in missing:
                self.entries[board.to_text()] = work(board)
                advance(1)
                if time.monotonic() - written > _SECONDS_BETWEEN_WRITES:
                    self.write(complete=False)
                    written = time.monotonic()

    def write(self, *, complete: bool) -> None:
        self._kind.write(
            self._path, {**self._about, "complete": complete, "positions": self.entries}
        )


def read_complete(kind: storage.Format, path: Path) -> dict[str, Any]:
    """The content of a finished ledger."""
    content = kind.read(path)
    if not content.get("complete"):
        raise DataError(f"{path} is unfinished; run `{content.get('command')}` again")
    return content
