"""A run's folder, which only the job that began it can resume."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from othello_agents import upgrades
from othello_agents.base import digest
from othello_agents.networks.weights import MANIFEST
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

JOB, STAGE_JOB = "run.json", "training.json"
CHECKPOINT, SNAPSHOTS = "checkpoint", "snapshots"
GENERATOR = "state of the generator"

_SIGNS_OF_A_MODEL = (MANIFEST, f"{CHECKPOINT}/{MANIFEST}", f"{CHECKPOINT}.npz", JOB, STAGE_JOB)


class RunFolder:
    """Claims a folder for a job, or makes sure that the job found there is the same one.

    Args:
        out: the folder.
        kind: the format of the job's file.
        settings: the job's description, which is compared with the stored one.
        name: the name of the job's file.

    Attributes:
        path: the folder.
        job: a hash of the job's file.
        unchecked: the settings that an earlier release did not record, and so were not compared.
    """

    def __init__(
        self, out: PathLike, kind: storage.Format, settings: Mapping[str, Any], *, name: str = JOB
    ) -> None:
        self.path = storage.as_path(out)
        with storage.locked(self.path):
            begun = kind.read(self.path / name) if (self.path / name).exists() else {}
            if not begun and any((self.path / sign).exists() for sign in _SIGNS_OF_A_MODEL):
                raise self.taken()
            implied = upgrades.implied_settings(kind.name, begun)
            optional = [k for k, value in settings.items() if implied.get(k, value) == value]
            # A stored setting that is no longer asked about has no bearing on the result.
            stored = kind.claim(self.path / name, {**begun, **settings}, newer=optional)
        self.job = digest(kind.name, stored)
        self.unchecked = [k for k, value in settings.items() if value and k not in stored | implied]

    def taken(self) -> DataError:
        """The error for a folder with a model that this job did not write."""
        return DataError(f"{self.path} already holds another model; choose another folder")


class StartingPoints:
    """Remembers the state in which a model began in each folder.

    A job includes that state, so a repeated call, as in a rerun notebook cell, would otherwise
    look like another job. The memory counts only while nothing else has changed the model.
    """

    def __init__(self) -> None:
        self._starts: dict[Path, dict[str, Any]] = {}
        self._left_at: dict[str, Any] | None = None

    def of(self, folder: Path, now: dict[str, Any]) -> dict[str, Any]:
        """The state in which the model began in this folder, or else the one that it has `now`."""
        # Merely playing advances the generator, and does not count as a change.
        if now | {GENERATOR: None} != (self._left_at or {}) | {GENERATOR: None}:
            self._starts.clear()
        is_claimed = any((folder / name).exists() for name in (JOB, STAGE_JOB))
        return self._starts.get(folder.resolve(), now) if is_claimed else now

    def began(self, folder: Path, start: dict[str, Any]) -> None:
        self._starts[folder.resolve()] = start

    def left_at(self, state: dict[str, Any] | None) -> None:
        self._left_at = state
