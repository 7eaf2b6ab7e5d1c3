"""`MuZero`, as its users call it."""

from othello_agents.muzero.algorithm import MUZERO
from othello_agents.zero.learner import ZeroLearner


class MuZero(ZeroLearner):
    """Learns a model of the game, and searches that model (Schrittwieser et al., 2020).

    The rules give its search the root's legal moves, and nothing below the root.

    Args:
        network: "rays", the default, is our small model. Or pass anything that builds a torch
            module when it is called, such as its class. The module has three methods:
            `represent(boards)` maps float32 boards `(n, size, size)`, with +1 for the player to
            act, to states `(n, ...)`. `dynamics(states, actions)` maps them and int64 actions
            `(n,)` to the next states and the rewards `(n,)` of the player who moved.
            `predict(states)` returns logits `(n, size * size + 1)` and values `(n,)` from -1 to 1.
            The sides strictly alternate, and the action `size * size` is the pass.
        size: the board size: 4, 6 or 8.
        seed: makes the first weights and all training repeatable.
        device: where the network trains and plays itself: "auto", "cpu", "cuda" or "mps".
        tensorboard_log: a folder for TensorBoard's logs.
        **options: any hyperparameter of `TrainConfig`, such as `simulations` or `search`;
            `margin_weight`, the share of the final reward that depends on the lead in discs; and
            for our network `channels`, `along` and `hidden`: the numbers in a square's state, and
            the units along a line and in the dense layers. What is left out or None gets its
            default.

    Attributes:
        config: the hyperparameters, as a `TrainConfig`.
        network: the network that is trained. A module of your own is `network.module`.
        story: what the model is, and what it has learned from so far.
    """

    algorithm = MUZERO
