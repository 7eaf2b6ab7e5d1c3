"""What the training loop and the agents ask of a network."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, NamedTuple, Self

import torch
from torch.nn import functional

from othello_agents.networks import weights
from othello_agents.networks.layers import BoardNetwork
from othello_agents.puct.agent import Model
from othello_agents.training import isolation, states
from othello_agents.training.story import Story
from othello_agents.zero.experience import Rows
from othello_gym.system import storage
from othello_gym.system.storage import PathLike


class Prediction(NamedTuple):
    """For the player to act. The last two only help the network to learn."""

    logits: torch.Tensor
    values: torch.Tensor
    margins: torch.Tensor
    owners: torch.Tensor


class ZeroNetwork(BoardNetwork, ABC):
    """A network that learns from searches over itself."""

    FORMAT: ClassVar[storage.Format]
    """Of its folder. The format's name is also the agent's."""
    UNROLL: ClassVar[int]
    """How many of the rows after a sampled one `losses` takes."""

    def __init__(self, size: int, **layers: int) -> None:
        super().__init__(size)
        self.design = {"size": size, **layers}
        name = self.FORMAT.name
        self.story = Story(learner=name, network=name, size=size, reward="outcome")

    @abstractmethod
    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        """The weighted terms of the loss, by name."""

    @abstractmethod
    def model(self) -> Model:
        """What to search."""

    def save(self, folder: Path) -> None:
        """Store what playing needs, in half precision."""
        tensors = weights.halved(states.of_module(self))
        about = {"design": self.design, "story": self.story.to_dict()}
        weights.save(self.FORMAT, folder, about, tensors)

    @classmethod
    def load(cls, path: PathLike | None) -> Self:
        """The network in a folder, or the shipped one, frozen and on the CPU."""
        folder = weights.SHIPPED / cls.FORMAT.name if path is None else Path(path).expanduser()
        about, tensors = weights.load(cls.FORMAT, folder)
        with storage.reading(folder / weights.MANIFEST), isolation.building(0):
            network = cls(**about["design"])
            states.into_module(network, tensors)
            network.story = network.story.or_stored(about)
        return network.requires_grad_(False)

    def _prediction_losses(self, said: Prediction, rows: Rows) -> dict[str, torch.Tensor]:
        policies = self.tensor(rows.policies)[:, : said.logits.shape[1]]
        owners = self.tensor(rows.last_boards).float()
        return {
            "policy": functional.cross_entropy(said.logits, policies),
            "value": 2 * functional.mse_loss(said.values, self.tensor(rows.values)),
            "margin": 2 * functional.mse_loss(said.margins, owners.mean(dim=1)),
            "ownership": functional.mse_loss(said.owners, owners),
        }
