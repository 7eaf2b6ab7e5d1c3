"""An n-tuple model's folder."""

import functools
from pathlib import Path

import numpy as np

from othello_agents.ntuple.patterns import SIZE, WEIGHTS
from othello_agents.training import weights
from othello_agents.training.story import Story
from othello_gym import storage
from othello_gym.errors import DataError
from othello_gym.storage import PathLike

FORMAT = storage.Format("ntuple", 1)
NEW_STORY = Story(learner="ntuple", network="n-tuple", size=SIZE, reward="margin")


def save(folder: PathLike, tables: np.ndarray, story: Story) -> None:
    weights.save(FORMAT, folder, {"story": story.to_dict()}, {"tables": tables})


def load_story(folder: PathLike | None) -> Story:
    """Of the model in a folder, or of the shipped one."""
    manifest = Path(folder or weights.SHIPPED / "ntuple") / weights.MANIFEST
    with storage.reading(manifest):
        return NEW_STORY.or_stored(FORMAT.read(manifest))


def load_weights(folder: PathLike) -> np.ndarray:
    """The int16 tables in a folder."""
    tables = weights.load(FORMAT, folder)[1].get("tables")
    if tables is None or tables.shape != (WEIGHTS,) or tables.dtype != np.int16:
        raise DataError(f"{folder} does not hold {WEIGHTS:,} int16 weights")
    return tables


@functools.cache
def shipped_weights() -> np.ndarray:
    return load_weights(weights.SHIPPED / "ntuple")
