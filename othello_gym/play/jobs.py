"""Many batches as one job, which shows progress and can be resumed."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from othello_gym.data import folder
from othello_gym.data.games import Games
from othello_gym.play.batches import Batch
from othello_gym.play.scheduling import play_batches
from othello_gym.progress import track
from othello_gym.storage import PathLike


def run_job(
    label: str,
    batches: Sequence[Batch],
    settings: Mapping[str, Any],
    *,
    out: PathLike | None,
    workers: int,
    executor: Executor | None,
    progress: bool,
) -> Games:
    """The games of all batches, in order. Those that `out` already holds are not played again."""
    parts: dict[int, Games] = {}
    if out is not None:
        folder.begin(Path(out), batches[0].size, len(batches), settings)
        stored = (i for i in range(len(batches)) if folder.part_path(Path(out), i).exists())
        parts = {index: folder.read_part(Path(out), index, batches[0].size) for index in stored}
    missing = [index for index in range(len(batches)) if index not in parts]
    total, done = sum(map(len, batches)), sum(map(len, parts.values()))

    with track(label, total, done=done, show=progress) as advance:

        def finished(position: int, part: Games) -> None:
            if out is not None:
                folder.write_part(Path(out), missing[position], part)
            parts[missing[position]] = part
            advance(len(part))

        play_batches([batches[index] for index in missing], finished, workers, executor)
    return Games.concatenate(parts[index] for index in range(len(batches)))
