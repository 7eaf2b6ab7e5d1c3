"""Trained weights on disk: `model.json`, and a safetensors file beside it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from othello_gym import storage
from othello_gym.errors import DataError
from othello_gym.storage import PathLike

SHIPPED = Path(__file__).parents[1] / "shipped"
MANIFEST = "model.json"


def save(
    kind: storage.Format, folder: PathLike, about: Mapping[str, Any], tensors: Mapping[str, Any]
) -> None:
    """Replace the model in a folder.

    The tensors' file is named after its content, and the manifest is written last, so that a kill
    leaves either the old pair or the new one.
    """
    folder = storage.make_folder(folder)
    previous = kind.read(folder / MANIFEST)["weights"] if (folder / MANIFEST).exists() else None
    content = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in tensors.items()})
    name = _name_for(content)
    storage.write_bytes(folder / name, content)
    kind.write(folder / MANIFEST, {**about, "weights": name})
    if previous not in (None, name):
        (folder / Path(previous).name).unlink(missing_ok=True)


def load(kind: storage.Format, folder: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """What the manifest says of the model in a folder, and its tensors."""
    manifest = Path(folder) / MANIFEST
    if not manifest.is_file():
        raise DataError(
            f"{folder} holds no {MANIFEST}; give a folder that `othello train {kind.name}` finished"
        )
    about = kind.read(manifest)
    with storage.reading(manifest):
        path = manifest.with_name(about.pop("weights"))
    with storage.reading(path):
        content = path.read_bytes()
    if _name_for(content) != path.name:
        raise DataError(f"{path} is damaged or cut off: its content does not match its name")
    return about, safetensors.numpy.load(content)


def _name_for(content: bytes) -> str:
    return f"weights-{hashlib.sha256(content).hexdigest()[:12]}.safetensors"
