"""What the torch networks of AlphaZero and MuZero share: their batches and their training."""

import functools
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_map_only

from othello_agents.networks import acceleration, states
from othello_agents.networks.module import BoardNetwork
from othello_agents.training.rounds import diverged
from othello_agents.zero import experience
from othello_agents.zero.experience import Rows
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError, describe

# The targets move quickly in self-play, so the optimiser's averages are short.
_ADAMW = functools.partial(torch.optim.AdamW, betas=(0.8, 0.98), weight_decay=0.1, fused=True)


class Batch(NamedTuple):
    """Sampled positions as tensors, from the view of the player to act; see `compute_loss`."""

    observations: torch.Tensor
    masks: torch.Tensor
    policies: torch.Tensor
    values: torch.Tensor
    final_boards: torch.Tensor
    actions: torch.Tensor
    rewards: torch.Tensor


class TorchNetwork(BoardNetwork):
    """Wraps a module, ours or a user's. It is in training mode only while it is updated."""

    def __init__(self, size: int, margin_weight: float, module: torch.nn.Module) -> None:
        super().__init__(size)
        self.margin_weight, self.module = margin_weight, module

    def trainer(self, learner: Any, device: Any) -> "TorchTrainer":
        return TorchTrainer(learner)

    def batch(self, rows: Rows) -> Batch:
        """For rows `(unroll + 1, n)`. Without an unroll it has neither that axis nor the pass."""
        shape = (*rows.values.shape, self.size, self.size)
        masks: Any = arrays.legal_masks(rows.boards.reshape(-1, *shape[2:])).reshape(
            rows.boards.shape
        )
        if len(rows.values) > 1:
            masks = np.concatenate([masks, ~masks.any(axis=2, keepdims=True)], axis=2)
        boards, final_boards = (x.reshape(shape).astype(np.float32) for x in rows[:2])
        policies = rows.policies[..., : masks.shape[2]]
        columns = boards, masks, policies, rows.values, final_boards, rows.actions, rows.rewards
        return Batch(*(self.tensor(x if len(x) > 1 else x[0]) for x in columns))


def _widened(output: torch.Tensor) -> torch.Tensor:
    """As the module would have given it without acceleration."""
    return (output.float() if output.dtype == torch.bfloat16 else output).contiguous()


class TorchTrainer:
    """Minimises the sum of the terms of a learner's `compute_loss`."""

    def __init__(self, learner: Any) -> None:
        self._learner, config = learner, learner.config
        kind = config.optimizer_class or _ADAMW
        parameters = learner.network.to(learner.device).parameters()
        try:  # `update` sets the learning rate
            self._optimizer = kind(parameters, lr=1e-3, **config.optimizer_kwargs)
        except (TypeError, ValueError) as error:
            raise OthelloError(
                f"check optimizer_class and optimizer_kwargs: {describe(error)}"
            ) from error

    @torch.enable_grad()
    @acceleration.without_denormals()
    def update(
        self, rows: Rows, index: np.ndarray, learning_rate: float, rng: np.random.Generator
    ) -> dict[str, float]:
        learner, network, config = self._learner, self._learner.network, self._learner.config
        batch = network.batch(experience.follow(rows, index, network.size, config.unroll, rng))
        try:
            network.train()
            with network.accelerated(exact=False):
                outputs = learner._outputs(batch)
            losses = learner.compute_loss(tree_map_only(torch.Tensor, _widened, outputs), batch)
        finally:
            network.eval()
        if not isinstance(losses, dict) or "loss" in losses:
            raise OthelloError('compute_loss must return a dict of terms, whose sum is the "loss"')
        if not (loss := torch.stack(list(losses.values())).sum()).isfinite():
            raise diverged("the loss is", learner.story.updates + 1)
        self._optimizer.zero_grad()
        loss.backward()
        if config.max_grad_norm is not None:
            torch.nn.utils.clip_grad_norm_(network.parameters(), config.max_grad_norm)
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate
        self._optimizer.step()
        return {name: term.item() for name, term in losses.items()}

    def state_dict(self) -> dict[int, Any]:
        return states.of_optimizer(self._optimizer)

    def load_state_dict(self, state: dict[int, Any]) -> None:
        states.into_optimizer(self._optimizer, state)
