"""A user's torch module inside one of our networks, with checks of what it returns."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from othello_agents.networks.own import TRIAL_BOARDS, build_module
from othello_agents.zero.config import NetworkConfig
from othello_agents.zero.torch_network import TorchNetwork
from othello_gym.errors import OthelloError, describe

Shape = tuple[int, ...] | None
"""Of one row of a batch; None allows any."""


class OwnNetwork(TorchNetwork):
    """Builds the module, and refuses one that does not keep to the interface."""

    def __init__(self, config: NetworkConfig) -> None:
        super().__init__(config)
        assert config.build is not None
        self.module: Any = build_module(config.build, config.name)
        self.probe()

    @abstractmethod
    def checked_outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        """Call each of the module's methods through `checked_call`."""

    @torch.no_grad()
    def probe(self) -> str:
        cells = np.random.default_rng(0).integers(-1, 2, (TRIAL_BOARDS, self.size, self.size))
        outputs = self.checked_outputs(self.tensor(cells).float())
        # Too coarse for another machine's rounding to change it.
        return " ".join(f"{output.abs().mean().item():.3g}" for output in outputs)

    def to_arrays(self, *, compact: bool = False) -> dict[str, np.ndarray]:
        return super().to_arrays()  # half precision may not hold a user's weights

    def checked_call(
        self, method: str, inputs: list[torch.Tensor], shapes: Mapping[str, Shape]
    ) -> list[torch.Tensor]:
        """The outputs of one of the module's methods, if they have these names' shapes."""
        name = f"{self.config.name}.{method}"
        wanted = " and ".join(f"{output} {_text(shape)}" for output, shape in shapes.items())
        given = " and ".join(_text(tuple(x.shape[1:])) for x in inputs)
        advice = f"from {given} it must return {wanted}"
        try:
            returned = getattr(self.module, method)(*inputs)
        except Exception as error:
            raise OthelloError(f"{name} fails ({describe(error)}); {advice}") from error
        outputs = (
            list(returned) if isinstance(returned, tuple | list) and len(shapes) > 1 else [returned]
        )
        if len(outputs) != len(shapes) or not all(map(_fits, outputs, shapes.values())):
            got = (
                tuple(x.shape) if torch.is_tensor(x) else f"a {type(x).__name__}" for x in outputs
            )
            raise OthelloError(
                f"{name} returns {' and '.join(map(str, got))} for n = {TRIAL_BOARDS}; {advice}"
            )
        return outputs


def _fits(output: Any, shape: Shape) -> bool:
    is_batch = torch.is_tensor(output) and output.shape[:1] == (TRIAL_BOARDS,)
    return is_batch and shape in (None, output.shape[1:])


def _text(shape: Shape) -> str:
    return "(n, ...)" if shape is None else str(("n", *shape)).replace("'", "")
