"""The afterstate network: the compiled pattern network, as the module that SB3 expects."""

from typing import Any, NamedTuple, Self

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.config import NetworkConfig
from othello_agents.dqn.network import QNetwork
from othello_agents.dqn.values import random_actions
from othello_agents.networks.layers import check_boards, is_being_traced
from othello_agents.networks.patterns import stored
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.networks.patterns.optimizer import PatternOptimizer
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError


class TargetBatch(NamedTuple):
    """Positions as bitboards, and the values that they should have, in typical returns."""

    own: np.ndarray
    other: np.ndarray
    targets: np.ndarray

    @classmethod
    def first(cls, batch: Self | None, count: int) -> Self:
        """Up to `count` positions of a batch, if there is one."""
        return cls(*(column[:count] for column in batch or np.empty((3, 0), np.int64)))

    def join(self, other: Self) -> Self:
        return type(self)(*map(np.concatenate, zip(self, other, strict=True)))


class AfterstateNetwork(QNetwork):
    """Applies the rules for one move: Q is its reward, minus or plus the value of the next turn.

    Its two parameters are the compiled network's own memory, so they stay on the CPU.
    """

    SYMMETRIC = True

    def __init__(self, compiled: PatternNetwork, trainer: PatternOptimizer | None = None) -> None:
        super().__init__(compiled.size, compiled.scale)
        self.compiled, self.trainer = compiled, trainer or PatternOptimizer(compiled)
        self.table = nn.Parameter(torch.from_numpy(compiled.table), requires_grad=False)
        self.dense = nn.Parameter(torch.from_numpy(compiled.dense), requires_grad=False)
        self.loaded = False
        """Whether it has got weights that its optimiser has not seen."""

    @classmethod
    def new(cls, config: NetworkConfig) -> Self:
        """A new network, with weights from torch's global generator."""
        layers: Any = config.width, config.hidden, config.pattern_version
        compiled = PatternNetwork(config.size, config.reward, config.gamma, *layers)
        compiled.randomise(np.random.default_rng(int(torch.randint(2**31, ()))))
        return cls(compiled)

    def forward(self, boards: torch.Tensor, masks: torch.Tensor | None = None) -> torch.Tensor:
        if is_being_traced():
            raise OthelloError(
                "the afterstate network is compiled, so torch cannot trace it; use export_onnx"
            )
        checked = check_boards(boards, self.size).cpu().numpy()
        return self.tensor(self.rate(*arrays.to_bitboards(checked)))

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self.compiled.rate(own, other)

    def frozen(self, *, cpu: bool = True) -> PatternNetwork:
        self.compiled.require_finite()
        return self.compiled.copy()

    def make_optimizer(self, optimizer_class: Any, **options: Any) -> torch.optim.Optimizer:
        if optimizer_class is not None or options.keys() - {"lr", "weight_decay"}:
            raise OthelloError(
                "the afterstate network has an optimiser of its own; leave out policy_kwargs"
            )
        return _Optimizer(self, {"weight_decay": 0.0} | options)

    def targets_after(
        self, rows: Transitions, other_moves: float, rng: np.random.Generator
    ) -> TargetBatch:
        """The positions that follow these moves, each with the value of its best move.

        Q and its target contain the same reward, so only that position's value has to be learned.

        Args:
            other_moves: the share of the moves to replace by random legal ones.
        """
        after, ended = arrays.to_bitboards(rows.next_states), rows.dones
        if other_moves:
            replaced = rng.random(len(ended)) < other_moves
            actions = np.where(
                replaced, random_actions(arrays.legal_masks(rows.states), rng), rows.actions
            )
            after, ended = (
                arrays.play(*arrays.to_bitboards(rows.states), actions, self.size),
                ended & False,
            )
        own, other, moves, _ = arrays.next_turns(*after, self.size)
        own, other = own[(moves != 0) & ~ended], other[(moves != 0) & ~ended]
        return TargetBatch(own, other, self.compiled.best_moves(own, other)[1])

    def fit(self, batch: TargetBatch, optimizer: Any, max_grad_norm: float | None) -> float:
        """Make one update; returns the loss."""
        self._notice_loaded_rows(self.trainer)
        group, limit = optimizer.param_groups[0], np.inf if max_grad_norm is None else max_grad_norm
        return self.trainer.fit(
            *batch, rate=group["lr"], max_norm=limit, weight_decay=group["weight_decay"]
        )

    def follow(self, network: Any, tau: float) -> None:
        self._notice_loaded_rows(network.trainer)
        network.trainer.lead(self.compiled, tau)

    def _notice_loaded_rows(self, trainer: PatternOptimizer) -> None:
        if self.loaded:
            trainer.notice(self.compiled)
            self.loaded = False

    def _apply(self, *conversion: Any, **options: Any) -> Self:
        return self

    def __reduce__(self) -> Any:
        return type(self), (self.compiled, self.trainer), {"loaded": True}

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, array in self.compiled.to_arrays().items():
            destination[prefix + name] = torch.from_numpy(array)

    def _load_from_state_dict(self, state: Any, prefix: str, *more: Any) -> None:
        *_, missing, _, errors = more
        given = {k.removeprefix(prefix): v.cpu().numpy() for k, v in state.items() if prefix in k}
        try:
            stored.fill(self.compiled, given)
        except KeyError as error:
            missing.append(f"{prefix}{error.args[0]}")
        except ValueError as error:
            errors.append(str(error))
        self.loaded = True


class _Optimizer(torch.optim.Optimizer):
    """Holds the compiled optimiser's settings and state where torch's users look for them."""

    def __init__(self, network: AfterstateNetwork, defaults: dict[str, Any]) -> None:
        super().__init__(network.parameters(), defaults)
        self._network = network
        names = ("squares", "moments", "updates")
        self.state[network.table] = {k: torch.from_numpy(vars(network.trainer)[k]) for k in names}

    def load_state_dict(self, state_dict: Any) -> None:
        """An agent's folder has no state, which starts this optimiser afresh."""
        given = state_dict["state"].get(0, {})
        for name, tensor in self.state[self._network.table].items():
            tensor.copy_(given.get(name, torch.zeros((), device="cpu")))
        self.param_groups[0] |= {key: state_dict["param_groups"][0][key] for key in self.defaults}
        self._network.loaded = True

    def __reduce__(self) -> Any:
        return type(self), (self._network, self.defaults)
