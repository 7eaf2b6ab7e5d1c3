"""An n-tuple model's folder."""

from othello_agents.networks import weights
from othello_agents.networks.ntuple import FORMAT
from othello_agents.training.story import Story
from othello_gym.system import storage
from othello_gym.system.storage import PathLike


def load_story(folder: PathLike | None) -> Story:
    """The story of the model in a folder, or of the shipped one."""
    folder = folder or weights.SHIPPED / "ntuple"
    with storage.reading(folder):
        return Story.from_dict(weights.load(FORMAT, folder)[0]["story"])
