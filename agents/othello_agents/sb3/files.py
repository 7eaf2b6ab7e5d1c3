"""Reads what playing needs from a Stable-Baselines3 file, without running any of its code.

The file's pickles are never given a real class. Their names stay labels until they are looked up in
the allow-list below.
"""

import base64
import json
import math
import pickle
import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.torch_layers import CombinedExtractor, FlattenExtractor, NatureCNN

from othello_agents.networks.weights import MANIFEST
from othello_agents.sb3.learning import BoardCNN
from othello_gym.data.unpickling import Array, Label, loads, stack
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import machine, storage

OWN = object()
"""Stands for a value that is not in the allow-list, such as a user's class."""

_DATA = ("observation_space", "action_space", "_last_obs")
_ACTIVATIONS = [getattr(torch.nn, name) for name in torch.nn.modules.activation.__all__]
_POLICIES = [*DQN.policy_aliases.values(), *PPO.policy_aliases.values()]
_ALLOWED = {
    f"{known.__module__}.{known.__name__}": known
    for known in (
        *_POLICIES,
        *_ACTIVATIONS,
        CombinedExtractor,
        FlattenExtractor,
        NatureCNN,
        BoardCNN,
    )
}
# MaskablePPO's policies have the same layers as PPO's, so playing does not need sb3-contrib.
_ALLOWED |= {
    f"sb3_contrib.common.maskable.policies.Maskable{policy.__name__}": policy
    for policy in PPO.policy_aliases.values()
}


def read(path: Path) -> tuple[dict[str, Any], Any]:
    """A saved model's attributes, and the state dict of its policy."""
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    is_zip = zipfile.is_zipfile(path)
    if (zipfile.Path(path, MANIFEST) if is_zip else path / MANIFEST).exists():
        raise DataError(f"{path} holds one of our own models; an OthelloDQN plays as dqn:{path}")
    if not path.is_file():
        raise DataError(f"{path} does not exist; give the .zip that model.save() wrote")
    if not is_zip:
        raise DataError(f"{path} is cut off, or not the .zip that model.save() wrote")
    with storage.reading(path), zipfile.ZipFile(path) as archive:
        machine.require_memory(str(path), sum(member.file_size for member in archive.infolist()))
        data = json.loads(archive.read("data"))
        attributes = {name: _rebuilt(_unpickled(data[name])) for name in _DATA}
        attributes["policy_class"] = _rebuilt_or_own(_unpickled(data["policy_class"]))
        attributes["policy_kwargs"] = {
            key: _rebuilt_or_own(value)
            for key, value in dict(_unpickled(data["policy_kwargs"])).items()
            if key not in ("optimizer_class", "optimizer_kwargs")
        }
        try:
            return attributes, torch.load(archive.open("policy.pth"), "cpu", weights_only=True)
        except pickle.UnpicklingError:  # torch's own message advises to switch its check off
            raise DataError(f"{path} is damaged, or its weights hold more than tensors") from None


def _unpickled(entry: Any) -> Any:
    if isinstance(entry, dict) and ":serialized:" in entry:
        return loads(base64.b64decode(entry[":serialized:"]), labels=True)
    return entry


def _rebuilt_or_own(value: Any) -> Any:
    try:
        return _rebuilt(value)
    except OthelloError:
        return OWN


def _rebuilt(value: Any) -> Any:
    """A value with real arrays, spaces and allowed classes in place of their stand-ins."""
    match value:
        case None | str() | int() | float():
            return value
        case dict():
            return {key: _rebuilt(item) for key, item in value.items()}
        case list() | tuple():
            return type(value)(map(_rebuilt, value))
        case Array():
            return stack([value], math.inf)[0]
        case Label(name="gymnasium.spaces.box.Box", state={"low": low, "high": high}):
            return gym.spaces.Box(_rebuilt(low), _rebuilt(high), dtype=_rebuilt(low).dtype)
        case Label(name="gymnasium.spaces.discrete.Discrete", state={"n": n, "start": start}):
            return gym.spaces.Discrete(n, start=start)
        case Label(name="gymnasium.spaces.dict.Dict", state={"spaces": spaces}):
            return gym.spaces.Dict(list(_rebuilt(spaces).items()))
    name = str(getattr(value, "name", type(value).__name__))
    if isinstance(value, type) and name in _ALLOWED:
        return _ALLOWED[name]
    raise OthelloError(f"it refers to {name[:80]!r}, which no model of our environments needs")
