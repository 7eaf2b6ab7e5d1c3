"""Many batches as one job, which shows progress and can be resumed."""

import contextlib
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from othello_gym.agent_api.player import Player
from othello_gym.data import folder
from othello_gym.data.games import Games
from othello_gym.display.progress import track
from othello_gym.errors import DataError
from othello_gym.play.batches import Batch
from othello_gym.play.scheduling import play_batches
from othello_gym.system import storage
from othello_gym.system.log import logger
from othello_gym.system.storage import PathLike

_FINGERPRINTS = "fingerprints"


def run_job(
    label: str,
    batches: Sequence[Batch],
    players: Sequence[Player],
    settings: Mapping[str, Any],
    *,
    out: PathLike | None,
    workers: int,
    executor: Executor | None,
    progress: bool,
) -> Games:
    """The games of all batches, in order. Those that `out` already holds are not played again.

    `players` are those of the batches, in the order in which `settings` names them.
    """
    with contextlib.nullcontext() if out is None else storage.locked(out) as kept:
        parts = _resume(kept, batches, players, settings) if kept else {}
        missing = [index for index in range(len(batches)) if index not in parts]
        total, done = sum(map(len, batches)), sum(map(len, parts.values()))

        with track(label, total, done=done, show=progress) as advance:

            def finished(position: int, part: Games) -> None:
                if kept:
                    folder.write_part(kept, missing[position], part)
                parts[missing[position]] = part
                advance(len(part))

            play_batches([batches[index] for index in missing], finished, workers, executor)
    return Games.concatenate(parts[index] for index in range(len(batches)))


def _resume(
    out: Path, batches: Sequence[Batch], players: Sequence[Player], settings: Mapping[str, Any]
) -> dict[int, Games]:
    """The parts that a folder has, if it is new or this job's."""
    unchecked = _claim(out, batches, players, settings)
    stored = (i for i in range(len(batches)) if folder.part_path(out, i).exists())
    parts = {i: part for i in stored if (part := _sound_part(out, i, batches[i])) is not None}
    if parts and unchecked:
        logger.warning(
            f"{sum(map(len, parts.values())):,} of the {sum(map(len, batches)):,} games come from"
            f" {out}, which cannot tell whether {' or '.join(unchecked[:3])} has changed since;"
            " if so, use another folder"
        )
    return parts


def _claim(
    out: Path, batches: Sequence[Batch], players: Sequence[Player], settings: Mapping[str, Any]
) -> list[str]:
    """Refuse another job's folder. Returns the labels whose agents the folder cannot vouch for."""
    known = {player: player.fingerprint() for player in set(players)}
    now = [known[player] for player in players]
    earlier = _manifest(out)
    # The fingerprints are compared below, where a missing one need not be a different one.
    then = now if earlier is None else earlier.get(_FINGERPRINTS)
    stored = {} if then is None else {_FINGERPRINTS: then}
    folder.begin(out, batches[0].size, len(batches), {**settings, **stored})
    with storage.reading(out / folder.MANIFEST):
        compared = list(zip(players, then or [None] * len(now), now, strict=True))
    for player, before, after in compared:
        if before not in (None, after):
            raise DataError(
                f"{out} holds the games of another {player.label}, with other weights or options;"
                " use that agent to go on, or another folder"
            )
    doubtful = (p for p, before, _ in compared if before is None or p.external)
    return list(dict.fromkeys(player.label for player in doubtful))


def _manifest(out: Path) -> dict[str, Any] | None:
    if not (out / folder.MANIFEST).exists():
        return None
    try:
        return folder.FORMAT.read(out / folder.MANIFEST)
    except DataError as error:
        raise DataError(f"{error}; use another folder, or delete {out} to begin anew") from error


def _sound_part(out: Path, index: int, batch: Batch) -> Games | None:
    try:
        part = folder.read_part(out, index, batch.size)
        if batch.could_have_played(part):
            return part
    except DataError:
        pass
    logger.warning(
        f"{folder.part_path(out, index)} is damaged; its {len(batch):,} games are played again"
    )
    return None
