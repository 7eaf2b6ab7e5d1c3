"""The afterstate network: the compiled pattern network, as the module that SB3 expects."""

from typing import Any, Self

import numpy as np
import torch
from torch import nn

from othello_agents.dqn.fresh_play import Lesson
from othello_agents.dqn.network import QNetwork
from othello_agents.dqn.settings import Design
from othello_agents.networks.patterns import files, stored
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.networks.patterns.optimizer import PatternOptimizer
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError
from othello_gym.rewards import Steps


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
    def new(cls, design: Design) -> Self:
        """With weights from torch's global generator."""
        compiled = files.new_network(design.to_dict())
        compiled.randomise(np.random.default_rng(int(torch.randint(2**31, ()))))
        return cls(compiled)

    def of_actions(self, own: np.ndarray, other: np.ndarray, actions: np.ndarray) -> torch.Tensor:
        return self.of_positions(own, other)[np.arange(len(own)), actions]

    def of_positions(self, own: np.ndarray, other: np.ndarray) -> torch.Tensor:
        return self.tensor(self.rate(own, other) / self.scale)

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        return self.compiled.rate(own, other)

    def frozen(self) -> PatternNetwork:
        self.compiled.require_finite()
        return self.compiled.copy()

    def make_optimizer(self, optimizer_class: Any, **options: Any) -> torch.optim.Optimizer:
        if optimizer_class is not None or options.keys() - {"lr", "weight_decay"}:
            raise OthelloError(
                "the afterstate network has an optimiser of its own; leave out policy_kwargs"
            )
        return _Optimizer(self, {"weight_decay": 0.0} | options)

    def update(
        self,
        steps: Steps,
        paid: np.ndarray,
        *,
        target: Any,
        optimizer: Any,
        gamma: float,
        max_grad_norm: float | None,
        newest: Lesson | None = None,
    ) -> float:
        """Q and its target hold the same reward, so only the next turn's value is to be learned."""
        own, other, moves, _ = arrays.next_turns(steps.next_own, steps.next_other, self.size)
        goes_on = (moves != 0) & ~steps.dones
        own, other = own[goes_on], other[goes_on]
        lesson = Lesson(own, other, target.compiled.best_moves(own, other)[1])
        if newest is not None:
            lesson = Lesson(*map(np.concatenate, zip(newest, lesson, strict=True)))
        for network in (self, target):
            if network.loaded:
                self.trainer.notice(network.compiled)
                network.loaded = False
        group, most = optimizer.param_groups[0], np.inf if max_grad_norm is None else max_grad_norm
        return self.trainer.fit(
            *lesson, rate=group["lr"], max_norm=most, weight_decay=group["weight_decay"]
        )

    def follow(self, network: Any, tau: float) -> None:
        network.trainer.lead(self.compiled, tau)

    def _apply(self, *conversion: Any, **options: Any) -> Self:
        return self

    def __reduce__(self) -> Any:
        return type(self), (self.compiled, self.trainer), {"loaded": True}

    def _save_to_state_dict(self, destination: Any, prefix: str, keep_vars: bool) -> None:
        for name, array in stored.to_arrays(self.compiled).items():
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
        """Format 1 holds another optimiser's state, which is of no use to this one."""
        given = state_dict["state"].get(0, {})
        for name, tensor in self.state[self._network.table].items():
            tensor.copy_(given.get(name, torch.zeros((), device="cpu")))
        self.param_groups[0] |= {key: state_dict["param_groups"][0][key] for key in self.defaults}
        self._network.loaded = True

    def __reduce__(self) -> Any:
        return type(self), (self._network, self.defaults)
