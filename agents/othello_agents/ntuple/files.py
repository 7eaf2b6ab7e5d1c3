"""An n-tuple model's folder."""

from pathlib import Path

import numpy as np

from othello_agents.networks import weights
from othello_agents.networks.ntuple import FORMAT, SIZE
from othello_agents.training.story import Story
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

NEW_STORY = Story(learner="ntuple", network="n-tuple", size=SIZE, reward="margin")


def save(folder: PathLike, tables: np.ndarray, story: Story) -> None:
    weights.save(FORMAT, folder, {"story": story.to_dict()}, {"tables": tables})


def load_story(folder: PathLike | None) -> Story:
    """Of the model in a folder, or of the shipped one."""
    manifest = Path(folder or weights.SHIPPED / "ntuple") / weights.MANIFEST
    with storage.reading(manifest):
        return NEW_STORY.or_stored(FORMAT.read(manifest))
