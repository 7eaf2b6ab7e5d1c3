"""Torch's modules and optimisers as named arrays, which `weights` stores, and back."""

from collections.abc import Mapping

import numpy as np
import torch

_OPTIMIZER = "optimizer."

Arrays = Mapping[str, np.ndarray]


def of_module(module: torch.nn.Module, prefix: str = "") -> dict[str, np.ndarray]:
    return {prefix + name: tensor.cpu().numpy() for name, tensor in module.state_dict().items()}


def into_module(module: torch.nn.Module, arrays: Arrays, prefix: str = "") -> None:
    module.load_state_dict(_below(arrays, prefix))


def of_optimizer(optimizer: torch.optim.Optimizer) -> dict[str, np.ndarray]:
    return {
        f"{_OPTIMIZER}{index}.{name}": tensor.cpu().numpy()
        for index, moments in optimizer.state_dict()["state"].items()
        for name, tensor in moments.items()
        if torch.is_tensor(tensor)
    }


def into_optimizer(optimizer: torch.optim.Optimizer, arrays: Arrays) -> None:
    indices = {int(name.split(".")[0]) for name in _below(arrays, _OPTIMIZER)}
    moments = {index: _below(arrays, f"{_OPTIMIZER}{index}.") for index in indices}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})


def _below(arrays: Arrays, prefix: str) -> dict[str, torch.Tensor]:
    names = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in names}
