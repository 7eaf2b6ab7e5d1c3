"""The rules of Othello and a policy-value function, as a model to search."""

from collections.abc import Callable

import numpy as np

from othello_agents.puct.searching import Nodes
from othello_gym.engine import arrays
from othello_gym.errors import OthelloError

PolicyValue = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MIN_PRIOR = 1e-6  # a proof must consider every legal move


class RealRules:
    """Expands a leaf by playing the move. A forced pass is played too; the end pays +1, 0 or -1.

    Args:
        evaluate: from observations `(n, size, size)` and masks `(n, size * size)` of unfinished
            games to priors `(n, size * size)` and values `(n,)` from -1 to 1, for the player to
            act. The priors are masked and normalised here. In a match, several threads call it
            at once; see `SearchAgent`.
    """

    def __init__(self, evaluate: PolicyValue) -> None:
        self._evaluate = evaluate

    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes:
        """The roots for positions that have a legal move. Their states are the observations."""
        masks = np.asarray(masks, np.bool_)
        priors, values = map(np.asarray, self._evaluate(observations, masks))
        if priors.shape != masks.shape or values.shape != masks.shape[:1]:
            raise OthelloError(
                f"a policy-value function must give priors {masks.shape} and values"
                f" {masks.shape[:1]}, not {priors.shape} and {values.shape}"
            )
        priors = np.where(masks, priors, 0)
        if priors.min() < 0:
            raise OthelloError("priors cannot be negative; take the softmax of logits")
        priors = np.maximum(priors, _MIN_PRIOR) * masks
        return Nodes(observations, priors / priors.sum(axis=1, keepdims=True), values)

    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes:
        """The positions after one legal action each."""
        size = states.shape[1]
        after = arrays.play(*arrays.to_bitboards(states), actions, size)
        own, other, moves, changed = arrays.next_turns(*after, size)
        boards, masks = arrays.to_boards(own, other, size), arrays.to_masks(moves, size)
        goes_on = moves != 0
        if goes_on.all():
            return self.roots(boards, masks)._replace(changed=changed)
        priors, values = np.zeros(masks.shape, np.float32), np.zeros(len(boards))
        if goes_on.any():
            _, priors[goes_on], values[goes_on], _, _ = self.roots(boards[goes_on], masks[goes_on])
        results = np.where(goes_on, 0, np.sign(boards.sum(axis=(1, 2))))
        return Nodes(boards, priors, values, results, changed)
