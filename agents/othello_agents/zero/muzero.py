"""MuZero (Schrittwieser et al., 2020): its defaults, its unroll and its loss.

It searches a learned model of the game. To train that model, it unrolls it along the moves of a
real game. Each step gets AlphaZero's policy and value targets, and the real reward.
"""

from dataclasses import replace
from typing import NamedTuple

import torch
from torch.nn.functional import binary_cross_entropy, cross_entropy, mse_loss
from torch.nn.functional import binary_cross_entropy_with_logits as logistic_loss

from othello_agents.zero.alphazero import VALUE_WEIGHT, with_targets
from othello_agents.zero.config import GUMBEL, OWN, TrainConfig
from othello_agents.zero.experience import Rows
from othello_agents.zero.learner import ZeroLearner
from othello_agents.zero.self_play import Searches
from othello_agents.zero.torch_network import Batch

_REWARD_WEIGHT = 4

_OWN = TrainConfig(
    network=OWN,
    simulations=4,
    search=GUMBEL,
    td_lambda=0.88,
    margin_weight=0.8,
    prior_temperature=2.0,
    games=256,
    games_per_job=256,
    interval=48,
    window=65_000,
    batch_size=256,
    learning_rate=3e-3,
    unroll=3,
)
_RAYS = replace(_OWN, network="rays", channels=3, along=48, hidden=256)
# Our model learns the rules exactly, so a longer unroll would only cost time.
_PATTERNS = replace(
    _RAYS,
    network="patterns",
    games=1024,
    games_per_job=1024,
    interval=64,
    window=130_000,
    batch_size=512,
    learning_rate=6e-3,
    unroll=1,
    along=32,
    hidden=192,
    width=40,
)


class Unrolled(NamedTuple):
    """What the model says along real games. The first axis is the step: 0 to `unroll`."""

    logits: torch.Tensor
    """`(unroll + 1, n, size * size + 1)`."""
    values: torch.Tensor
    """`(unroll + 1, n)`."""
    rewards: torch.Tensor
    """`(unroll, n)`, for the actions between the steps."""
    states: torch.Tensor
    """`(unroll + 1, n, ...)`."""
    extras: list[torch.Tensor]
    """Any further outputs of `predict`, each `(unroll + 1, n, ...)`."""


class MuZero(ZeroLearner):
    """Learns a model of the game, and searches that model.

    The rules give its search the root's legal moves, and nothing below the root.

    Args:
        network: "patterns", the default, is our small model, and "rays" is the same without
            pattern vectors. Or pass a torch module, its class or a function that builds it. The
            module has three methods:
            `represent(boards)` maps float32 boards `(n, size, size)`, with +1 for the player to
            act, to states `(n, ...)`. `dynamics(states, actions)` maps them and int64 actions
            `(n,)` to the next states and the rewards `(n,)` of the player who moved.
            `predict(states)` returns logits `(n, size * size + 1)`, values `(n,)` from -1 to 1, and
            any further outputs for your `compute_loss`.
            The sides strictly alternate, and the action `size * size` is the pass.
        size: the board size: 4, 6 or 8.
        seed: makes the first weights and all training repeatable.
        device: where the network trains: "auto", "cpu", "cuda" or "mps".
        tensorboard_log: a folder for TensorBoard's logs.
        **options: any hyperparameter of `TrainConfig`, such as `simulations` or `search`. What is
            left out or None gets a default that suits the network.

    Attributes:
        config: the hyperparameters, as a `TrainConfig`.
        network: the network that is trained. The torch module is `network.module`.
    """

    AGENT = "muzero"
    DEFAULTS = {"patterns": _PATTERNS, "rays": _RAYS, OWN: _OWN}  # noqa: RUF012

    def _with_targets(self, rows: Rows, searches: Searches) -> Rows:
        return with_targets(rows, searches, self.config.td_lambda)

    def _outputs(self, batch: Batch) -> Unrolled:
        """The unroll. The model sees the first board, and after that only the actions."""
        module = self.network.module
        states, rewards = [module.represent(batch.observations[0])], []
        for actions in batch.actions[:-1]:
            state, reward = module.dynamics(states[-1], actions)[:2]
            states.append((state + state.detach()) / 2)  # halves the gradient, as the paper does
            rewards.append(reward)
        predicted = module.predict(torch.cat(states))
        logits, values, *extras = (x.unflatten(0, (len(states), -1)) for x in predicted)
        paid = extras[0][1:] if rewards[0] is None else torch.stack(rewards)  # None in "rays"
        return Unrolled(logits, values, paid, torch.stack(states), extras)

    def compute_loss(self, outputs: Unrolled, batch: Batch) -> dict[str, torch.Tensor]:
        """The terms of the loss, by name. Their sum is minimised, and `history` gets each.

        Args:
            outputs: the unrolled `logits`, `values`, `rewards`, `states` and `extras`.
            batch: the fields of AlphaZero's batch, the `actions` and their `rewards`. Each has the
                step as a further first axis, so `observations[k]` are the real boards of
                `outputs.states[k]`. `policies` and `masks` include the pass.
        """
        moved = batch.actions[:-1] < self.size**2  # a pass always pays 0
        losses = {
            "policy": cross_entropy(outputs.logits.flatten(0, 1), batch.policies.flatten(0, 1)),
            "value": VALUE_WEIGHT * mse_loss(outputs.values, batch.values),
            "reward": _REWARD_WEIGHT * mse_loss(outputs.rewards * moved, batch.rewards[:-1]),
        }
        if isinstance(self.config.network, str):  # ours learn faster from these further targets
            module, (_, owners, margins, legal) = self.network.module, outputs.extras
            later, final = batch.observations[1:].flatten(0, 1), batch.final_boards.flatten(2)
            real_states = module.represent(later).detach().view_as(outputs.states[1:])
            losses["margin"] = VALUE_WEIGHT * mse_loss(margins, final.mean(dim=2))
            losses["ownership"] = mse_loss(owners, final)
            losses["consistency"] = 10 * binary_cross_entropy(
                (outputs.states[1:] + 1) / 2, (real_states + 1) / 2
            )
            losses["legality"] = 10 * logistic_loss(
                legal, module.both_sides_moves(batch.observations)
            )
        return losses
