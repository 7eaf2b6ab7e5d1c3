"""Trained weights on disk: `model.json` and a safetensors file, in a folder or a .zip."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from othello_agents import upgrades
from othello_gym.errors import DataError
from othello_gym.system import machine, storage

SHIPPED = Path(__file__).parents[1] / "shipped"
MANIFEST = "model.json"

Model = tuple[dict[str, Any], dict[str, np.ndarray]]
"""What the manifest says, and the tensors."""


def save(
    kind: storage.Format, where: Any, about: Mapping[str, Any], tensors: Mapping[str, Any]
) -> None:
    """Replace the model in a folder or a .zip, or write one to an open file.

    The tensors' file is named after its content, and the manifest is written last, so that a kill
    leaves either the old pair or the new one.
    """
    content = safetensors.numpy.save({k: np.asarray(v, order="C") for k, v in tensors.items()})
    name, path = _name_for(content), place(where)
    about = {**about, "weights": name}
    if isinstance(where, io.IOBase):
        where.write(_zipped(kind, about, content))
    elif path.suffix == ".zip" and not path.is_dir():
        storage.write_bytes(path, _zipped(kind, about, content))
    else:
        folder = storage.make_folder(path)
        previous = kind.read(folder / MANIFEST)["weights"] if (folder / MANIFEST).exists() else None
        storage.write_bytes(folder / name, content)
        kind.write(folder / MANIFEST, about)
        if previous not in (None, name):
            (folder / Path(previous).name).unlink(missing_ok=True)


def load(kind: storage.Format, where: Any) -> Model:
    """The model that `save` stored, in the current format. The ".zip" in its name is optional."""
    path = place(where)
    if isinstance(where, io.IOBase):
        return _unzipped(kind, where, path)
    names = [path, Path(f"{path}.zip"), Path(str(path).removesuffix(".zip"))]
    path = next((name for name in names if name.is_file() or (name / MANIFEST).is_file()), path)
    if path.is_file() and path.suffix == ".zip":
        return _unzipped(kind, path, path)
    if not (path / MANIFEST).is_file():
        raise DataError(
            f"{path} holds no {MANIFEST}; give a folder that `othello train {kind.name}` finished"
        )
    about = kind.read(path / MANIFEST)
    with storage.reading(path / MANIFEST):
        file = (path / MANIFEST).with_name(about.pop("weights"))
    with storage.reading(file):
        tensors = _tensors(file.read_bytes(), file)
    with storage.reading(path / MANIFEST):
        return upgrades.model(kind.name, about, tensors)


def place(where: Any) -> Path:
    """A path, or what messages call an open file."""
    if isinstance(where, io.IOBase):
        return Path(str(getattr(where, "name", "the file")))
    return storage.as_path(where)


def halved(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In half precision, which is enough to play."""
    return {name: a.astype(np.float16) if a.dtype.kind == "f" else a for name, a in arrays.items()}


def _zipped(kind: storage.Format, about: Mapping[str, Any], content: bytes) -> bytes:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(kind.stamp(about), indent=1))
        archive.writestr(about["weights"], content)
    return packed.getvalue()


def _unzipped(kind: storage.Format, file: Any, path: Path) -> Model:
    with storage.reading(path), zipfile.ZipFile(file) as archive:
        if MANIFEST not in archive.namelist():
            raise DataError(f"{path} holds no {MANIFEST}; a stock model plays as sb3:{path}")
        machine.require_memory(str(path), sum(member.file_size for member in archive.infolist()))
        about = kind.check(json.loads(archive.read(MANIFEST)), path)
        name = about.pop("weights")
        return upgrades.model(kind.name, about, _tensors(archive.read(name), path / name))


def _tensors(content: bytes, path: Path) -> dict[str, np.ndarray]:
    if _name_for(content) != path.name:
        raise DataError(f"{path} is damaged or cut off: its content does not match its name")
    return safetensors.numpy.load(content)


def _name_for(content: bytes) -> str:
    return f"weights-{hashlib.sha256(content).hexdigest()[:12]}.safetensors"
