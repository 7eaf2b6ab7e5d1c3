"""Playing the batches of a match or a collection, with progress and a folder to resume from."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym.agent_api.player import Player
from othello_gym.data import folder
from othello_gym.display.progress import track
from othello_gym.errors import DataError
from othello_gym.play.batches import Played, RefereedBatch
from othello_gym.play.scheduling import play_batches
from othello_gym.system import storage
from othello_gym.system.log import logger
from othello_gym.system.storage import PathLike


def run_job(
    label: str,
    batches: Sequence[RefereedBatch],
    players: Sequence[Player],
    settings: Mapping[str, Any],
    *,
    out: PathLike | None,
    resume: bool,
    workers: int,
    executor: Executor | None,
    progress: bool,
    until: Callable[[Played], bool] | None = None,
) -> list[Played]:
    """Play the batches that `out` does not hold yet, and return the games of all, in order.

    Args:
        players: The players of the batches, in the order in which `settings` names them.
        settings: Identify the job. A folder with other settings is refused.
        resume: Whether the user vouches for the players that are not identified.
        until: Called with each batch's games, in order. The job ends when it returns True.
    """
    with contextlib.nullcontext() if out is None else storage.locked(out) as store:
        parts = {}
        if store:
            settings = {"size": batches[0].size, **settings, "parts": len(batches)}
            _claim(store, settings, players, resume)
            parts = _stored_parts(store, batches)
        missing = [index for index in range(len(batches)) if index not in parts]
        total, done = sum(map(len, batches)), sum(len(batches[index]) for index in parts)
        in_order: list[Played] = []

        def should_stop() -> bool:
            while len(in_order) in parts:
                in_order.append(parts[len(in_order)])
                if until and until(in_order[-1]):
                    return True
            return False

        with track(label, total, done=done, show=progress) as advance:

            def finished(position: int, part: Played) -> bool:
                if store:
                    more = {"all_moves": part.moves, "illegal": part.illegal}
                    more = more if part.illegal.any() else {}
                    folder.write_part(store, missing[position], part.games, **more)
                parts[missing[position]] = part
                advance(len(part.moves))
                return should_stop()

            if not should_stop():
                play_batches([batches[index] for index in missing], finished, workers, executor)
        if store and until:  # the data set is complete with the parts that were needed
            manifest = folder.FORMAT.read(store / folder.MANIFEST)
            folder.FORMAT.write(store / folder.MANIFEST, manifest | {"parts": len(in_order)})
    return in_order


def _claim(out: Path, settings: dict[str, Any], players: Sequence[Player], resume: bool) -> None:
    """Write the folder's manifest. A folder with games must be known to belong to this job."""
    manifest, has_games = out / folder.MANIFEST, any(out.glob("part-*.npz"))
    fingerprints = {player: player.fingerprint() for player in set(players)}
    settings = settings | {"fingerprints": [fingerprints[player] for player in players]}
    try:
        stored = folder.FORMAT.read(manifest) if has_games or manifest.exists() else {}
    except DataError as error:
        raise DataError(f"{error}; use another folder, or delete {out} to start again") from error
    if not has_games:
        folder.FORMAT.write(manifest, settings)
        return
    if "sprt" in settings:  # a finished test has stored how many parts it needed
        settings["parts"] = stored.get("parts")
    storage.check_same_settings(out, stored, settings)
    unknown = [player.label for player in fingerprints if not player.identified]
    if unknown and not resume:
        raise DataError(
            f"{out} already holds games of {min(unknown)}, and we cannot tell whether its code has"
            " changed since; if it has not, pass resume=True (--resume), or else use another folder"
        )


def _stored_parts(out: Path, batches: Sequence[RefereedBatch]) -> dict[int, Played]:
    """Return the games of the batches that the folder holds undamaged, by index."""
    parts = {}
    for index, batch in enumerate(batches):
        if (path := folder.part_path(out, index)).exists():
            with contextlib.suppress(DataError), storage.reading(path):
                games, arrays = folder.read_part(out, index, batch.size), storage.read_arrays(path)
                illegal = arrays.get("illegal", np.zeros((len(games), 2), np.int8))
                part = batch.record((arrays.get("all_moves", games.moves), illegal))
                if batch.begins(part.moves) and np.array_equal(part.games.seeds, games.seeds):
                    parts[index] = part
                    continue
            logger.warning(f"{path} is damaged; its {len(batch):,} games are played again")
    return parts
