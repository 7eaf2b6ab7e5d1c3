"""Running many batches of games as one job, which shows progress and can be resumed."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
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
    until: Callable[[Games], bool] | None = None,
) -> Games:
    """Play the batches that `out` does not hold yet, and return the games of all, in order.

    Args:
        players: The players of the batches, in the order in which `settings` names them.
        settings: Identify the job. A folder with other settings is refused.
        until: Called with each batch's games, in order. The job ends when it returns True.
    """
    with contextlib.nullcontext() if out is None else storage.locked(out) as store:
        parts = _resume(store, batches, players, settings, bool(until)) if store else {}
        missing = [index for index in range(len(batches)) if index not in parts]
        total, done = sum(map(len, batches)), sum(map(len, parts.values()))
        in_order: list[Games] = []

        def should_stop() -> bool:
            while len(in_order) in parts:
                in_order.append(parts[len(in_order)])
                if until and until(in_order[-1]):
                    return True
            return False

        with track(label, total, done=done, show=progress) as advance:

            def finished(position: int, part: Games) -> bool:
                if store:
                    folder.write_part(store, missing[position], part)
                parts[missing[position]] = part
                advance(len(part))
                return should_stop()

            if not should_stop():
                play_batches([batches[index] for index in missing], finished, workers, executor)
        if store and until:  # the data set is complete with the parts that were needed
            manifest = folder.FORMAT.read(store / folder.MANIFEST)
            folder.FORMAT.write(store / folder.MANIFEST, manifest | {"parts": len(in_order)})
    return Games.concatenate(in_order)


def _resume(
    out: Path,
    batches: Sequence[Batch],
    players: Sequence[Player],
    settings: Mapping[str, Any],
    may_end_early: bool,
) -> dict[int, Games]:
    """Return the parts that the folder already holds. Another job's folder is refused."""
    earlier = _manifest(out)
    count = earlier.get("parts", 0) if earlier and may_end_early else len(batches)
    fingerprints = {player: player.fingerprint() for player in set(players)}
    current = [fingerprints[player] for player in players]
    # Fingerprints are compared separately, because a missing one need not be a different one.
    stored = current if earlier is None else earlier.get(_FINGERPRINTS)
    extra = {} if stored is None else {_FINGERPRINTS: stored}
    folder.begin(out, batches[0].size, count, {**settings, **extra})
    with storage.reading(out / folder.MANIFEST):
        previous = list(zip(players, stored or [None] * len(players), strict=True))
    for player, fingerprint in previous:
        if fingerprint not in (None, fingerprints[player]):
            raise DataError(
                f"{out} holds the games of another {player.label}, with other weights or options;"
                " resume with that agent, or use another folder"
            )

    present = (i for i in range(len(batches)) if folder.part_path(out, i).exists())
    parts = {i: part for i in present if (part := _valid_part(out, i, batches[i])) is not None}
    unverified = {p.label: None for p, fingerprint in previous if fingerprint is None or p.external}
    if parts and unverified:
        logger.warning(
            f"{sum(map(len, parts.values())):,} of the {sum(map(len, batches)):,} games come from"
            f" {out}. If {' or '.join(list(unverified)[:3])} has changed since they were played,"
            " which cannot be checked, use another folder"
        )
    return parts


def _manifest(out: Path) -> dict[str, Any] | None:
    if not (out / folder.MANIFEST).exists():
        return None
    try:
        return folder.FORMAT.read(out / folder.MANIFEST)
    except DataError as error:
        raise DataError(f"{error}; use another folder, or delete {out} to start again") from error


def _valid_part(out: Path, index: int, batch: Batch) -> Games | None:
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
