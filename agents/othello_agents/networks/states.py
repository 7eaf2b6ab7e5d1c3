"""The states of torch's modules and optimisers as numpy arrays, which load without torch."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from othello_gym.errors import DataError, describe


def of_module(module: torch.nn.Module) -> dict[str, Any]:
    return _to_numpy(module.state_dict())


def into_module(module: torch.nn.Module, arrays: Mapping[str, Any]) -> None:
    try:
        module.load_state_dict(_to_torch(arrays))
    except RuntimeError as error:
        cause = describe(error).partition(": ")[2].partition(": ")[2][:160]
        raise DataError(
            f"the stored weights do not fit this network ({cause}); pass the one that was trained"
        ) from error


def of_optimizer(optimizer: torch.optim.Optimizer) -> dict[int, Any]:
    """Without its settings, which are hyperparameters of the model."""
    return _to_numpy(optimizer.state_dict()["state"])


def into_optimizer(optimizer: torch.optim.Optimizer, state: Mapping[int, Any]) -> None:
    optimizer.load_state_dict(optimizer.state_dict() | {"state": _to_torch(state)})


def _to_numpy(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {key: _to_numpy(value) for key, value in state.items()}
    return state.detach().cpu().numpy() if torch.is_tensor(state) else state


def _to_torch(state: Any) -> Any:
    if isinstance(state, Mapping):
        return {key: _to_torch(value) for key, value in state.items()}
    return torch.tensor(state) if isinstance(state, np.ndarray) else state
