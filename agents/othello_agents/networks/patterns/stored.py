"""A pattern network's weights as named arrays. Rows that no position has reached are left out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

Arrays = Mapping[str, np.ndarray]

_LEVELS = 127


def to_arrays(network: Any) -> dict[str, np.ndarray]:
    """The weights exactly."""
    reached = network.table.any(axis=1)
    rows = {"reached": np.packbits(reached), "rows": network.table[reached, : network.width]}
    rows["units"] = np.ones((len(rows["rows"]), 1), np.float16)
    return rows | {name: layer.copy() for name, layer in network.layers().items()}


def shrunk(arrays: Arrays) -> dict[str, np.ndarray]:
    """With a byte for each weight of the table, in a unit for each row: enough to play."""
    rows = arrays["rows"]
    units = (np.abs(rows).max(axis=1, keepdims=True) / _LEVELS).astype(np.float16)
    levels = np.divide(rows, units, np.zeros_like(rows), where=units > 0)
    return {
        **arrays,
        "rows": levels.round().clip(-_LEVELS, _LEVELS).astype(np.int8),
        "units": units,
    }


def fill(network: Any, arrays: Arrays) -> None:
    """Give a network of the same shape the weights of `to_arrays` or `shrunk`."""
    reached = np.unpackbits(arrays["reached"], count=len(network.table)).view(np.bool_)
    layers = network.layers()
    shapes = {name: layer.shape for name, layer in layers.items()}
    for name, shape in (shapes | {"rows": (int(reached.sum()), network.width)}).items():
        if arrays[name].shape != shape:
            raise ValueError(f"the {name} are {arrays[name].shape}, not {shape}")
    network.table[network.table.any(axis=1)] = 0
    network.table[reached, : network.width] = arrays["rows"] * np.float32(arrays["units"])
    for name, layer in layers.items():
        layer[:] = arrays[name]
