"""A run's folder, and the rule for when training may resume from it.

It holds two manifests. `checkpoint.json` has the run's settings and all of the model's state, and
`model.json` has the parts that playing needs.
"""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from othello_agents import upgrades
from othello_agents.networks import weights
from othello_agents.networks.weights import CHECKPOINT, MANIFEST, Stored
from othello_gym.errors import DataError
from othello_gym.system import storage

SNAPSHOTS = "snapshots"
OPTIMIZER, REPLAY_BUFFER = "optimizer", "replay_buffer"
"""The parts of a state that only training needs."""


def read_checkpoint(folder: Path) -> Stored | None:
    """None if the folder holds no work. It is refused if it holds any that is not a run's own."""
    if any((folder / name).exists() for name in upgrades.SIGNS_OF_A_RUN):
        raise DataError(
            f"{folder} holds a run of an earlier release, which cannot be resumed; load the model"
            " from it, and train that in another folder"
        )
    own = weights.run_of(folder, CHECKPOINT) if (folder / CHECKPOINT).exists() else None
    if own is None:
        is_taken = (folder / MANIFEST).exists() or any(folder.glob(f"{SNAPSHOTS}/*/{MANIFEST}"))
    else:
        is_taken = (folder / MANIFEST).exists() and weights.run_of(folder) != own
    if is_taken:
        raise DataError(f"{folder} already holds another model; choose another folder")
    weights.remove_unused_files(folder)
    return None if own is None else weights.load(folder, name=CHECKPOINT)


def check_resumable(
    folder: Path, stored: Mapping[str, Any], asked: Mapping[str, Any], code: list[str], resume: bool
) -> None:
    """Refuse a folder whose run may not be the one that is asked for.

    Args:
        stored: the settings of the folder's run.
        asked: those of the call. One that is left out is not compared.
        code: the parts of the call that are the user's code, which we cannot identify.
        resume: whether the user has said that the code and the starting weights are unchanged.
    """
    asked = {**stored, **asked}
    storage.check_same_settings(folder, stored, asked | {"start": stored["start"]})
    if not resume and (code or asked["start"] != stored["start"]):
        cause = (
            f"we cannot tell whether your {' or '.join(code)} has changed since"
            if code
            else "it began with other starting weights or another replay buffer than this model's"
        )
        raise DataError(
            f"{folder} already holds a run, and {cause}. To continue that run, give resume=True"
            " (--resume); to start a new one, choose another folder"
        )


def write_checkpoint(folder: Path, model: Stored, settings: Any, snapshot: int | None) -> None:
    """Store a round. Doing so again completes one that a kill interrupted, and changes no other."""
    manifest, files = weights.pack(model)
    playing = manifest | {
        key: {k: v for k, v in manifest[key].items() if k not in (OPTIMIZER, REPLAY_BUFFER)}
        for key in ("state", "files")
    }
    weights.write(folder, CHECKPOINT, manifest | {"settings": settings}, files)
    weights.write(folder, MANIFEST, playing, files)
    if snapshot is not None:
        with storage.locked(folder / SNAPSHOTS / str(snapshot)) as place:
            weights.write(place, MANIFEST, playing, files)


def locked(folder: Path | None) -> contextlib.AbstractContextManager[Any]:
    return contextlib.nullcontext() if folder is None else storage.locked(folder)
