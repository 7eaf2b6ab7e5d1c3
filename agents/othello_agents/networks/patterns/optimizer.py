"""How the pattern network learns: Adagrad for the table's rows, and Adam for the dense layers."""

from typing import Any

import numpy as np

from othello_agents.networks.patterns import backward
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym.engine import arrays

ROW_RATE = 30
"""The rows' learning rate, as a multiple of the dense layers'."""
DAMPING = 0.5
"""Added to a row's sum of squares, which bounds the step of a row that is seldom reached."""
SATURATION, SATURATION_IF_SHAPED = 1 / 3, 1.5
"""Errors count less beyond this value, where they no longer decide who wins. With a shaped reward
the sign of a value does not tell the winner, so large values matter more."""
HALF_LIFE = 8_000_000
"""In samples, of the rows' sums of squares: fading lets much-used rows go on learning."""

_FADE_EVERY = 256  # updates
_BETAS, _EPSILON = (0.9, 0.999), 1e-8
_REACHED = 1e-20  # the least sum of squares of a row that is not zero


class PatternOptimizer:
    """Trains a network, and lets a target network follow it.

    Args:
        saturation: values and targets are squashed to within this limit. By default it suits
            the network's reward.

    Attributes:
        squares: for each table row, the fading sum of its squared gradients.
        moments: Adam's two moments, for the dense weights.
        updates: the number made so far, in an array of one element.
    """

    def __init__(self, network: PatternNetwork, saturation: float | None = None) -> None:
        self.network, reward = network, network.reward
        is_shaped = reward.flips or reward.discs or reward.border or reward.potential
        self.saturation = saturation or (SATURATION_IF_SHAPED if is_shaped else SATURATION)
        self.squares = np.zeros(len(network.table), np.float32)
        self.moments = np.zeros((2, *network.dense.shape), np.float32)
        self.updates = np.zeros(1, np.int64)

    def fit(
        self,
        own: np.ndarray,
        other: np.ndarray,
        targets: np.ndarray,
        *,
        rate: float,
        max_norm: float = np.inf,
        weight_decay: float = 0.0,
    ) -> float:
        """One update of the values of positions; returns the mean squared error."""
        network, count = self.network, max(len(own), 1)
        step = np.array([(ROW_RATE * rate, DAMPING, self.saturation, max_norm)], backward.STEP)
        gradient = np.zeros(network.dense.size, np.float32)
        positions = arrays.words(own), arrays.words(other)
        loss = backward.fit(network.address, *positions, targets, step, self.squares, gradient)
        gradient /= max(count, float(np.sqrt(np.square(gradient).sum())) / max_norm)
        self.updates += 1
        by_phase = gradient.reshape(network.dense.shape)
        adam_step(network.dense, self.moments, by_phase, rate, int(self.updates[0]))
        if weight_decay:
            network.dense *= 1 - rate * weight_decay
            network.table *= 1 - rate * weight_decay
        if self.updates[0] % _FADE_EVERY == 0:
            faded = self.squares * 0.5 ** (_FADE_EVERY * count / HALF_LIFE)
            np.maximum(faded, _REACHED, out=self.squares, where=self.squares > 0)
        return loss / count

    def notice(self, network: PatternNetwork) -> None:
        """Mark a network's loaded rows as reached, so that `lead` moves them."""
        np.maximum(self.squares, _REACHED, out=self.squares, where=network.table.any(axis=1))

    def lead(self, target: PatternNetwork, share: float) -> None:
        """Move a target network a share of the way to the trained one."""
        backward.follow(self.network.table, target.table, self.squares, float(share))
        target.dense += share * (self.network.dense - target.dense)


def adam_step(
    weights: np.ndarray, moments: np.ndarray, gradient: np.ndarray, rate: Any, updates: int
) -> None:
    """Update the weights and Adam's two moments in place. `updates` includes this one."""
    corrected = []
    for moment, beta, new in zip(moments, _BETAS, (gradient, gradient**2), strict=True):
        moment += (1 - beta) * (new - moment)
        moment[np.abs(moment) < 1e-30] = 0  # smaller floats are slow
        corrected.append(moment / (1 - beta**updates))
    weights -= rate * corrected[0] / (np.sqrt(corrected[1]) + _EPSILON)
