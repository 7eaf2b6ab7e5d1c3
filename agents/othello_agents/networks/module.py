"""The base class of the torch networks of all learners: their inputs, copies and stored weights."""

import contextlib
import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from othello_agents import isolation
from othello_agents.networks import acceleration, states, weights
from othello_agents.networks.layers import is_being_traced
from othello_gym.errors import DataError, OthelloError

TRIAL_BOARDS = 7
"""How many boards to try a network on. No board has this size, so mixed-up axes show."""

_CHUNK, _PADDING = 128, 16  # boards
_OUTPUTS = "outputs on the trial boards"


class BoardNetwork(nn.Module):
    """A network for one board size, whose inputs come from numpy.

    Attributes:
        rebuild: builds a new one of its kind. Only a network with a user's code has this.
    """

    def __init__(self, size: int) -> None:
        super().__init__()
        self.size = size
        self.rebuild: Callable[[], Self] | None = None
        self._precisions: Sequence[torch.dtype] | None = None  # None for our own networks

    def outputs(self, boards: torch.Tensor) -> Sequence[torch.Tensor]:
        """What playing reads of the network, for float32 boards."""
        raise NotImplementedError

    def adopt_users_code(self, rebuild: Callable[[], Any]) -> Self:
        """Note how to build another, and find out how it can be sped up."""
        self.rebuild, before = rebuild, copy.deepcopy(states.of_module(self))
        boards = self.tensor(trial_boards(self.size))

        def train() -> None:
            sum(x.sum() for x in self.train().outputs(boards)).backward()  # type: ignore[union-attr]

        def outputs() -> list[torch.Tensor]:
            states.into_module(self.eval(), before)  # training moves batch norm's statistics
            return [x.detach() for x in self.outputs(boards)]

        with isolation.seeded(0), torch.enable_grad():
            self._precisions = acceleration.working_precisions(outputs, train)
        outputs(), self.zero_grad()
        return self

    def accelerated(self, *, exact: bool) -> contextlib.AbstractContextManager[Any]:
        """A context in which its layers run faster on the CPU; if `exact`, still in float32."""
        usable = acceleration.own_precisions() if self._precisions is None else self._precisions
        usable = [dtype for dtype in usable if dtype == torch.float32 or not exact]
        if not usable or is_being_traced() or not next(self.parameters()).is_cpu:
            return contextlib.nullcontext()
        return acceleration.FastLayers(usable[-1])

    @acceleration.without_denormals()
    def evaluate(self, method: Any, *inputs: torch.Tensor, exact: bool) -> list[torch.Tensor]:
        """The outputs of one of its methods in evaluation mode, accelerated."""
        if isinstance(context := self.accelerated(exact=exact), contextlib.nullcontext):
            return list(method(*inputs))
        # Torch compiles a kernel for each batch size, so padding keeps their number small.
        count, parts = len(inputs[0]), []
        padded = torch.arange(count + -count % (_PADDING if count > _PADDING else 1)) % count
        convolves = torch.float32 in (self._precisions or ())  # then a chunk stays in the cache
        for rows in padded.split(_CHUNK) if convolves else [padded]:
            chunk = [x.index_select(0, rows) for x in inputs]
            with context:
                parts.append(method(*chunk))
        return [torch.cat(outputs)[:count].float() for outputs in zip(*parts, strict=True)]

    def tensor(self, array: np.ndarray) -> torch.Tensor:
        """An array on the network's device, with floats in single precision."""
        array = np.ascontiguousarray(array, np.float32 if array.dtype.kind == "f" else None)
        return torch.from_numpy(array).to(next(self.parameters()).device)

    def copy(self) -> Self:
        """A user's network is built again, since many real ones cannot be deep-copied."""
        if self.rebuild is not None:
            try:
                with isolation.building(0):
                    new = self.rebuild()
                new.load_arrays(self.to_arrays())
                return new.to(next(self.parameters()).device)
            except OthelloError:  # the user has changed the module, or what builds it
                pass
        return copy.deepcopy(self)

    def frozen(self, *, cpu: bool = True) -> Any:
        """A copy for playing, on the CPU or on this network's device."""
        new = self.copy().requires_grad_(False).eval()
        return new.cpu() if cpu else new

    def to_arrays(self, *, compact: bool = False) -> dict[str, Any]:
        """The weights. If `compact`, our own networks give just enough precision to play."""
        arrays = states.of_module(self)
        if self.rebuild is not None:
            return arrays | {_OUTPUTS: self._trial_outputs()}
        return weights.halved(arrays) if compact else arrays

    def load_arrays(self, arrays: Mapping[str, Any]) -> None:
        """Take stored weights, unless they give other outputs here than where they come from."""
        states.into_module(self, {k: v for k, v in arrays.items() if k != _OUTPUTS})
        if _OUTPUTS in arrays:
            stored, found = arrays[_OUTPUTS], self._trial_outputs()
            # A GPU may multiply with ten bits.
            tolerance = 5e-3 * np.abs(stored).max() + 1e-6
            if stored.shape != found.shape or np.abs(stored - found).max() > tolerance:
                raise DataError(
                    "the stored weights have the shapes of this network, but it computes something"
                    " else with them than the one that was trained; pass that one"
                )

    @torch.no_grad()
    def _trial_outputs(self) -> np.ndarray:
        outputs = self.eval().outputs(self.tensor(trial_boards(self.size)))
        return torch.cat([x.flatten() for x in outputs]).nan_to_num(neginf=0).cpu().numpy()


def trial_boards(size: int) -> np.ndarray:
    """Fixed boards. Stored models hold their outputs on these, so they must never change."""
    cells = np.arange(TRIAL_BOARDS * size * size) ** 3 % 251 % 3 - 1
    return cells.reshape(-1, size, size).astype(np.float32)
