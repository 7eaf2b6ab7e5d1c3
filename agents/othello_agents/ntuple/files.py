"""An n-tuple model's folder."""

import functools

import numpy as np

from othello_agents.ntuple.patterns import WEIGHTS
from othello_agents.training import weights
from othello_gym import storage
from othello_gym.errors import DataError
from othello_gym.storage import PathLike

FORMAT = storage.Format("ntuple", 1)


def load_weights(folder: PathLike) -> np.ndarray:
    """The int16 tables in a folder."""
    tables = weights.load(FORMAT, folder)[1].get("tables")
    if tables is None or tables.shape != (WEIGHTS,) or tables.dtype != np.int16:
        raise DataError(f"{folder} does not hold {WEIGHTS:,} int16 weights")
    return tables


@functools.cache
def shipped_weights() -> np.ndarray:
    return load_weights(weights.SHIPPED / "ntuple")
