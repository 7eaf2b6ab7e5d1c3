"""Writes games as history files. `data.history` describes the format and reads it."""

import contextlib
import filecmp
import glob
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import filelock
import numpy as np

from othello_gym.data import history, pickling
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, Transitions, transitions
from othello_gym.display.progress import track
from othello_gym.engine import arrays
from othello_gym.engine.rules import BLACK, WHITE
from othello_gym.errors import OthelloError
from othello_gym.rewards import RewardLike
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

_GAMES_AT_A_TIME = 2000
_DRAFT = history.SUFFIX + history.WAITING
_LOCK = ".history.lock"  # writers take turns, so any draft that one finds is abandoned
_STAMP = "[0-9]" * 4 + "_" + "[0-9]" * 4 + "_" + "[0-9]" * 6 + "*"


def write_history(
    games: Games, prefix: PathLike, *, reward: RewardLike | None = None, progress: bool = True
) -> tuple[Path, Path]:
    """Write Black's and White's history file, and return their paths.

    Writing the same games and rewards again under the same prefix adds no new files.

    Args:
        games: the games to write.
        prefix: the beginning of both paths, which continue with `_P1_` or `_P2_` and the time.
        reward: by default the recorded rewards if the games have them, and otherwise "shaped".
        progress: show a progress bar.
    """
    if reward is None:
        reward = "shaped" if games.recorded_rewards is None else RECORDED
    if not len(games):
        raise OthelloError("there are no games to write")
    prefix = os.path.expanduser(prefix)  # noqa: PTH111 (a Path would drop a trailing slash)
    folder = storage.make_folder(Path(f"{prefix}_").parent)
    with storage.writing(folder), filelock.FileLock(folder / _LOCK):
        _recover(prefix)
        stamp = datetime.now().strftime("%Y_%m%d_%H%M%S")
        while any(path.exists() for path in _pair(prefix, stamp)):
            stamp += "_"
        drafts = _pair(prefix, stamp, _DRAFT)
        try:
            _write(games, reward, drafts, progress)
            paths = _pair(prefix, _stamp_of_duplicate(prefix, drafts) or stamp)
            for draft, path in zip(drafts, paths, strict=True):
                draft.replace(path)
        finally:
            _recover(prefix)
    return paths


def _pair(prefix: PathLike, stamp: str, suffix: str = history.SUFFIX) -> tuple[Path, Path]:
    return Path(f"{prefix}_P1_{stamp}{suffix}"), Path(f"{prefix}_P2_{stamp}{suffix}")


def _stamps(prefix: PathLike, color: int, suffix: str) -> list[str]:
    """The time stamps of one colour's files with this prefix and suffix."""
    stem = Path(f"{prefix}_P{color + 1}_")
    found = stem.parent.glob(glob.escape(stem.name) + _STAMP + suffix)
    return sorted(path.name[len(stem.name) : -len(suffix)] for path in found)


def _recover(prefix: PathLike) -> None:
    """Recover from an interruption: complete each pair whose Black file exists; remove the rest."""
    for color in (BLACK, WHITE):
        for stamp in _stamps(prefix, color, _DRAFT):
            black, white = _pair(prefix, stamp)
            draft = _pair(prefix, stamp, _DRAFT)[color]
            if color == WHITE and black.exists() and not white.exists():
                draft.replace(white)
            draft.unlink(missing_ok=True)


def _stamp_of_duplicate(prefix: PathLike, drafts: tuple[Path, Path]) -> str | None:
    """The time stamp of an existing pair, or half of one, with the same content as the drafts."""
    for stamp in sorted({s for c in (BLACK, WHITE) for s in _stamps(prefix, c, history.SUFFIX)}):
        pairs = zip(_pair(prefix, stamp), drafts, strict=True)
        if all(filecmp.cmp(path, draft, shallow=False) for path, draft in pairs if path.exists()):
            return stamp
    return None


def _write(games: Games, reward: RewardLike, paths: tuple[Path, Path], progress: bool) -> None:
    counts = [0, 0]
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(track("History files", len(games), show=progress))
        files = [stack.enter_context(path.open("wb")) for path in paths]
        for file in files:
            file.write(pickling.beginning(games.size))
        for start in range(0, len(games), _GAMES_AT_A_TIME):
            chunk = games[start : start + _GAMES_AT_A_TIME]
            for color, rows in enumerate(_rows_by_color(chunk, reward)):
                files[color].write(pickling.rows(rows))
                counts[color] += len(rows.dones)
            advance(len(chunk))
            if max(counts) > history.MAX_ROWS:  # which also keeps it within the limit of bytes
                raise OthelloError(
                    f"a history file holds at most {history.MAX_ROWS:,} moves; write up to"
                    f" {start:,} of these games under one prefix"
                )
        for file in files:
            file.write(pickling.END)
            file.flush()
            os.fsync(file.fileno())


def _rows_by_color(games: Games, reward: RewardLike) -> Iterator[Transitions]:
    # A history row has the reward and `done` of the next-turn view, but the board right after.
    rows = transitions(games, "next-turn", reward=reward, augment="none")
    played = arrays.play(*arrays.to_bitboards(rows.states), rows.actions, games.size)
    rows = rows._replace(next_states=arrays.to_boards(*played, games.size))
    colors = (np.cumsum(rows.dones) - rows.dones) % 2
    for color in (BLACK, WHITE):
        yield Transitions(*(column[colors == color] for column in rows))
