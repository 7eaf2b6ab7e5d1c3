"""`AlphaZero`, as its users call it."""

from othello_agents.alphazero.algorithm import ALPHAZERO
from othello_agents.zero.learner import ZeroLearner


class AlphaZero(ZeroLearner):
    """A policy-value network that learns from searches over the real rules (Silver et al., 2018).

    Example:
        >>> model = AlphaZero(size=4, seed=0).learn_by_self_play(200)
        >>> agent = model.as_agent(simulations=50)

    Args:
        network: "afterstate", the default, is the compiled pattern network with a policy head. It
            applies the rules for one move, and always runs on the CPU. "plain" is a small torch
            network. Or pass anything that builds a torch module when it is called, such as its
            class. The module maps float32 boards `(n, size, size)`, with +1 for the player to act,
            to logits `(n, size * size)` and that player's values `(n,)` from -1 to 1. Illegal moves
            are masked for you.
        size: the board size: 4, 6 or 8.
        seed: makes the first weights and all training repeatable.
        device: where a torch network trains and plays itself: "auto", "cpu", "cuda" or "mps".
        tensorboard_log: a folder for TensorBoard's logs.
        **options: any hyperparameter of `TrainConfig`, such as `simulations` or `search`;
            `margin_weight`, the share of the final reward that depends on the lead in discs; and
            for our networks `width` and `hidden`, the sizes of their layers. What is left out or
            None gets a default that suits the network.

    Attributes:
        config: the hyperparameters, as a `TrainConfig`.
        network: the network that is trained. A module of your own is `network.module`.
        story: what the model is, and what it has learned from so far.
    """

    algorithm = ALPHAZERO
