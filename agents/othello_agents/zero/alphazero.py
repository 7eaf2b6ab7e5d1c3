"""AlphaZero (Silver et al., 2018): its defaults, its targets and its loss.

A search over the real rules improves on the network's policy and value. The network then learns
to predict what the search found.
"""

from typing import Any

import numpy as np

from othello_agents.zero.config import GUMBEL, OWN, TrainConfig
from othello_agents.zero.experience import Rows
from othello_agents.zero.learner import ZeroLearner
from othello_agents.zero.self_play import Searches
from othello_gym.engine.compiler import kernel

VALUE_WEIGHT = 2

_AFTERSTATE = TrainConfig(
    network="afterstate",
    simulations=2,
    search=GUMBEL,
    exploration=0.08,
    td_lambda=0.7,
    margin_weight=0.6,
    games=2048,
    games_per_job=512,
    interval=128,
    window=260_000,
    batch_size=1024,
    learning_rate=1e-3,
    width=32,
    hidden=32,
)
_OWN = TrainConfig(
    network=OWN,
    simulations=6,
    search=GUMBEL,
    td_lambda=0.93,
    margin_weight=0.9,
    prior_temperature=2.0,
    games=128,
    games_per_job=128,
    interval=56,
    window=40_000,
    batch_size=128,
    learning_rate=3e-3,
)
_PLAIN = TrainConfig(
    network="plain",
    simulations=4,
    search=GUMBEL,
    td_lambda=0.88,
    margin_weight=0.9,
    prior_temperature=2.0,
    games=512,
    games_per_job=512,
    interval=48,
    window=65_000,
    batch_size=512,
    learning_rate=6e-3,
    width=40,
    hidden=128,
)


class AlphaZero(ZeroLearner):
    """A policy-value network that learns from searches over the real rules.

    Example:
        >>> model = AlphaZero(size=4, seed=0).learn_by_self_play(200)
        >>> agent = model.as_agent(simulations=50)

    Args:
        network: "afterstate", the default, is the compiled pattern network with a policy head. It
            applies the rules for one move, and always runs on the CPU. "plain" is a small torch
            network. Or pass a torch module, its class or a function that builds it. The module maps
            float32 boards `(n, size, size)`, with +1 for the player to act, to logits
            `(n, size * size)`, that player's values `(n,)` from -1 to 1, and any further outputs
            for your `compute_loss`. Illegal moves are masked for you.
        size: the board size: 4, 6 or 8.
        seed: makes the first weights and all training repeatable.
        device: where a torch network trains: "auto", "cpu", "cuda" or "mps".
        tensorboard_log: a folder for TensorBoard's logs.
        **options: any hyperparameter of `TrainConfig`, such as `simulations` or `search`. What is
            left out or None gets a default that suits the network.

    Attributes:
        config: the hyperparameters, as a `TrainConfig`.
        network: the network that is trained. A torch module is `network.module`.
    """

    AGENT = "alphazero"
    DEFAULTS = {"afterstate": _AFTERSTATE, "plain": _PLAIN, OWN: _OWN}  # noqa: RUF012

    def _with_targets(self, rows: Rows, searches: Searches) -> Rows:
        return with_targets(rows, searches, self.config.td_lambda)

    def _outputs(self, batch: Any) -> Any:
        return self.network.module(batch.observations)

    def compute_loss(self, outputs: Any, batch: Any) -> dict[str, Any]:
        """The terms of the loss, by name. Their sum is minimised, and `history` gets each.

        Args:
            outputs: all that the network's `forward` returned: logits, values and any others.
            batch: tensors, in one orientation and from the view of the player to act:
                `observations` and `final_boards` `(n, size, size)`, the legal `masks` and the
                target `policies` `(n, size * size)`, and the target `values` `(n,)`.
        """
        from torch.nn.functional import cross_entropy, mse_loss  # "afterstate" needs no torch

        logits = outputs[0].float().masked_fill(~batch.masks, -1e30)  # as 0 times -inf is NaN
        losses = {
            "policy": cross_entropy(logits, batch.policies),
            "value": VALUE_WEIGHT * mse_loss(outputs[1].float(), batch.values),
        }
        if self.config.network == "plain":  # it learns faster by also predicting the final board
            margins = batch.final_boards.mean(dim=(1, 2))
            losses["margin"] = VALUE_WEIGHT * mse_loss(outputs[3], margins)
            losses["ownership"] = mse_loss(outputs[2], batch.final_boards)
        return losses


def with_targets(rows: Rows, searches: Searches, td_lambda: float) -> Rows:
    """The policy target is the search's policy, and the value target a lambda-return.

    Args:
        rows: whose `values` are still the results of their games.
    """
    values, plies = searches.best_values.astype(np.float32), searches.plies
    ends, signs = np.diff(plies.games, append=-1) != 0, 1 - 2 * np.diff(plies.colors, append=0) ** 2
    _lambda_returns(values, searches.played_values, signs, ends, rows.values, float(td_lambda))
    return rows._replace(policies=searches.policies, values=values)


@kernel
def _lambda_returns(
    values: Any, played: Any, signs: Any, ends: Any, results: Any, td_lambda: float
) -> None:
    """Correct each value by how much better the played move turned out than the search expected.

    For the best move this is the lambda-return. The cost of an exploring move stays out of it.
    """
    for i in range(len(values) - 1, -1, -1):
        later = results[i] if ends[i] else signs[i] * values[i + 1]  # -1 if the turn changes sides
        if not np.isnan(played[i]):
            values[i] = min(1.0, max(-1.0, values[i] + td_lambda * (later - played[i])))
