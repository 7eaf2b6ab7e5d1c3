"""Models on disk: a JSON manifest beside safetensors files, in a folder or a .zip.

A model's state is a dict of parts, such as "network" and "optimizer". The arrays of each part go
into one file, which is named after its content. A part that has not changed is therefore not
written again, and the two manifests of a run's folder share their files.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors.numpy

from othello_agents import upgrades
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import machine, storage

FORMAT = storage.Format("model", 1)
SHIPPED = Path(__file__).parents[1] / "shipped"
MANIFEST, CHECKPOINT = "model.json", "checkpoint.json"


class Stored(NamedTuple):
    metadata: dict[str, Any]
    """What the model is: its "story", its "config" and so on."""
    state: dict[str, Any]
    """Nested dicts of arrays, tensors and plain values."""


def save(where: Any, model: Stored, name: str = MANIFEST) -> None:
    """Replace a model in a folder or a .zip, or write one to an open file."""
    manifest, files = pack(model)
    path = place(where)
    if not isinstance(where, io.IOBase) and (path.suffix != ".zip" or path.is_dir()):
        return write(path, name, manifest, files)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(MANIFEST, json.dumps(FORMAT.stamp(manifest)))
        for file, content in files.items():
            archive.writestr(file, content)
    if isinstance(where, io.IOBase):
        where.write(packed.getvalue())
    else:
        storage.write_bytes(path, packed.getvalue())


def write(folder: Path, name: str, manifest: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """The manifest is written last, so that a kill leaves either the old model or the new one."""
    storage.make_folder(folder)
    upgrades.refuse_to_replace_checkpoint(folder)
    before = _files_in_use(folder)
    for file in set(manifest["files"].values()):
        if not (folder / file).exists() or (folder / file).read_bytes() != files[file]:
            storage.write_bytes(folder / file, files[file])
    FORMAT.write(folder / name, manifest)
    for file in before - _files_in_use(folder):
        (folder / file).unlink(missing_ok=True)


def remove_unused_files(folder: Path) -> None:
    """Delete the weights that a kill left without a manifest."""
    used = _files_in_use(folder)
    for file in folder.glob(f"weights-{'[0-9a-f]' * 12}.safetensors"):
        if file.name not in used:
            file.unlink()


def load(where: Any, learner: str | None = None, name: str = MANIFEST) -> Stored:
    """A stored model in the current format; if `learner` is given, it must be one of that kind."""
    path = place(where) if isinstance(where, io.IOBase) else find(where)
    if isinstance(where, io.IOBase) or (path.is_file() and path.suffix == ".zip"):
        source: Any = where if isinstance(where, io.IOBase) else path
        with storage.reading(path), zipfile.ZipFile(source) as archive:
            if MANIFEST not in archive.namelist():
                raise DataError(f"{path} holds no {MANIFEST}; a stock model plays as sb3:{path}")
            machine.require_memory(str(path), sum(file.file_size for file in archive.infolist()))
            model = _read(archive.read, path, MANIFEST)
    elif (path / name).is_file():
        with storage.reading(path / name):
            model = _read(lambda file: (path / name).with_name(file).read_bytes(), path, name)
    elif first := upgrades.unfinished_ntuple(path):
        model = Stored(*first)
    else:
        raise DataError(f"{path} holds no {name}; give the folder of a run or of a saved model")
    with storage.reading(path):
        if learner not in (None, found := model.metadata["story"]["learner"]):
            raise DataError(f"{path} holds a model of {found}, not of {learner}")
    return model


def load_for_training(where: Any) -> Stored:
    """As `load`; but from a run's folder it takes the checkpoint, with optimiser and buffer."""
    folder = place(where)
    if not (folder / CHECKPOINT).is_file():
        model = load(where)
        with storage.reading(folder):
            return Stored(*upgrades.with_checkpoint(find(folder), *model, load))
    is_replaced = (folder / MANIFEST).exists() and run_of(folder) != run_of(folder, CHECKPOINT)
    return load(folder, name=MANIFEST if is_replaced else CHECKPOINT)


def story_in(folder: Path, name: str = MANIFEST) -> dict[str, Any]:
    """The story in a manifest, without reading any weights."""
    with storage.reading(folder / name):
        manifest = json.loads((folder / name).read_bytes())
        return (upgrades.metadata(manifest, folder / name) or manifest)["story"]


def run_of(folder: Path, name: str = MANIFEST) -> str | None:
    """The id of the run that last trained a stored model."""
    stages = story_in(folder, name)["stages"]
    return stages[-1]["run"] if stages else None


def place(where: Any) -> Path:
    """A path, or what messages call an open file."""
    if isinstance(where, io.IOBase):
        return Path(str(getattr(where, "name", "the file")))
    return storage.as_path(where)


def find(where: storage.PathLike) -> Path:
    """As in Stable-Baselines3, the ".zip" in a model's name is optional."""
    path = storage.as_path(where)
    names = [path, Path(f"{path}.zip"), Path(str(path).removesuffix(".zip"))]
    return next((name for name in names if name.is_file() or (name / MANIFEST).is_file()), path)


def shipped_files(agent: str) -> list[str]:
    """The names of an agent's shipped weights, which identify them."""
    return sorted(file.name for file in SHIPPED.glob(f"{agent}*/*.safetensors"))


def halved(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """In half precision, which is enough for our own networks to play."""
    return {name: a.astype(np.float16) if a.dtype.kind == "f" else a for name, a in arrays.items()}


def pack(model: Stored) -> tuple[dict[str, Any], dict[str, bytes]]:
    """A model's manifest, and the content of its files by name."""
    manifest: dict[str, Any] = model.metadata | {"state": {}, "files": {}}
    files = {}
    for part, value in model.state.items():
        manifest["state"][part], arrays = flatten(value)
        if arrays:
            content = safetensors.numpy.save({str(i): a for i, a in enumerate(arrays)})
            manifest["files"][part] = name = _name_for(content)
            files[name] = content
    return manifest, files


def flatten(state: Any) -> tuple[Any, list[np.ndarray]]:
    """A state as JSON can hold it, with an index in place of each array, and those arrays."""
    arrays: list[np.ndarray] = []

    def encode(value: Any) -> Any:
        if is_tensor := hasattr(value, "detach"):  # numpy has no bfloat16
            value = value.detach().cpu()
            value = (value.float() if "bfloat" in str(value.dtype) else value).numpy()
        if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
            arrays.append(np.asarray(value, order="C"))
            return {"tensor" if is_tensor else "array": len(arrays) - 1}
        if isinstance(value, Mapping):
            return {"dict": [[encode(key), encode(item)] for key, item in value.items()]}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": list(map(encode, value))}
        if isinstance(value, str | int | float | np.number | np.bool_ | None):
            return storage.plain(value)
        raise OthelloError(
            f"state_dict holds a {type(value).__name__}; it may hold tensors, arrays of numbers,"
            " numbers, text and None, in dicts, lists and tuples"
        )

    return encode(state), arrays


def _decode(value: Any, arrays: Mapping[str, np.ndarray]) -> Any:
    match value:
        case {"array": index}:
            return arrays[str(index)]
        case {"tensor": index}:
            import torch  # here, because our compiled networks play without it

            return torch.from_numpy(arrays[str(index)])
        case {"dict": items}:
            return {_decode(key, arrays): _decode(item, arrays) for key, item in items}
        case {"list": items} | {"tuple": items}:
            return (list if "list" in value else tuple)(_decode(item, arrays) for item in items)
    return value


def _read(read: Callable[[str], bytes], path: Path, name: str) -> Stored:
    def arrays(file: str | None) -> dict[str, np.ndarray]:
        if file is None:
            return {}
        if _name_for(content := read(file)) != file:
            raise DataError(f"{path / file} is damaged or cut off: its checksum is wrong")
        return safetensors.numpy.load(content)

    manifest = json.loads(read(name))
    if metadata := upgrades.metadata(manifest, path / name):
        return Stored(metadata, upgrades.state(manifest, arrays(manifest["weights"])))
    metadata = FORMAT.check(manifest, path / name)
    files, parts = metadata.pop("files"), metadata.pop("state")
    return Stored(metadata, {k: _decode(v, arrays(files.get(k))) for k, v in parts.items()})


def _files_in_use(folder: Path) -> set[str]:
    names: set[str] = set()
    for path in (folder / MANIFEST, folder / CHECKPOINT):
        if path.exists():
            with storage.reading(path):
                manifest = json.loads(path.read_bytes())
                if upgrades.metadata(manifest, path):
                    names.add(manifest["weights"])
                else:
                    names.update(FORMAT.check(manifest, path)["files"].values())
    return {Path(name).name for name in names}


def _name_for(content: bytes) -> str:
    return f"weights-{hashlib.sha256(content).hexdigest()[:12]}.safetensors"
