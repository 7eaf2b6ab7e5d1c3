"""A run's folder, which goes on only with the job that began it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from othello_agents.base import digest
from othello_agents.networks.weights import MANIFEST
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

JOB, STAGE_JOB = "run.json", "training.json"
CHECKPOINT = "checkpoint"

_SIGNS_OF_A_MODEL = (MANIFEST, f"{CHECKPOINT}/{MANIFEST}", f"{CHECKPOINT}.npz", JOB, STAGE_JOB)


class RunFolder:
    """Claims a folder for a job, or makes sure that the job found there is this one.

    Args:
        kind, name: the format and the name of the job's file.
        settings: all that changes the result.
        implied: what a job file means by leaving a setting out. Any other setting that it lacks
            was not yet recorded when it was written, and cannot be compared.

    Attributes:
        path: the folder.
        job: a name for what the job's file says.
        unchecked: the settings that could not be compared.
    """

    def __init__(
        self,
        out: PathLike,
        kind: storage.Format,
        settings: Mapping[str, Any],
        *,
        name: str = JOB,
        implied: Mapping[str, Any] | None = None,
    ) -> None:
        self.path, implied = Path(out), implied or {}
        newer = [k for k, value in settings.items() if k not in implied or implied[k] == value]
        with storage.locked(self.path):
            if (self.path / name).exists():
                # What it holds and is no longer asked about has no bearing on the result.
                settings = {**kind.read(self.path / name), **settings}
            elif any((self.path / sign).exists() for sign in _SIGNS_OF_A_MODEL):
                raise self.taken()
            stored = kind.claim(self.path / name, settings, newer=newer)
        self.job = digest(kind.name, stored)
        self.unchecked = [key for key in newer if key not in stored and key not in implied]

    def taken(self) -> DataError:
        return DataError(f"{self.path} already holds another model; choose another folder")
