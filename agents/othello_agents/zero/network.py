"""What training and the agents ask of a network, whether it is compiled or made with torch."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Protocol, Self

import numpy as np

from othello_agents.puct.agent import Model
from othello_agents.puct.real_rules import final_rewards
from othello_agents.zero.config import NetworkConfig, TrainConfig
from othello_agents.zero.experience import Rows

Arrays = Mapping[str, np.ndarray]


class Optimizer(Protocol):
    """Trains one network."""

    def update(
        self, rows: Rows, config: TrainConfig, rate: float, rng: np.random.Generator
    ) -> dict[str, float]:
        """Make one update at this learning rate; returns the terms of the loss by name."""

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Its state, under names that begin with "optimizer."."""

    def load_arrays(self, arrays: Arrays) -> None: ...


class ZeroNetwork(ABC):
    """A network that learns from searches over itself."""

    config: NetworkConfig

    @property
    def rewards(self) -> np.ndarray:
        """The reward at the end of a game, indexed by the lead in discs."""
        return final_rewards(self.config.size, self.config.margin_weight)

    @abstractmethod
    def model(self) -> Model:
        """What to search."""

    @abstractmethod
    def new_optimizer(self, device: Any) -> Optimizer:
        """Prepare the network for training on a torch device, if it can use one."""

    @abstractmethod
    def frozen(self, *, cpu: bool = True) -> Self:
        """A copy for playing, on the CPU or on this network's device."""

    @abstractmethod
    def to_arrays(self, *, compact: bool = False) -> dict[str, np.ndarray]:
        """The weights: exactly, or if `compact` with just enough precision to play."""

    @abstractmethod
    def load_arrays(self, arrays: Arrays) -> None: ...

    def probe(self) -> str | None:
        """A text that changes when the code of a user's network does."""
        return None

    def single_threaded(self) -> contextlib.AbstractContextManager[None]:
        """Within this block, the calling thread computes with one core."""
        return contextlib.nullcontext()
