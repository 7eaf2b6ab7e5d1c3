"""The rules of Othello and a policy-value function, as a model to search."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from othello_agents.puct.searching import MIN_PRIOR, Nodes, check_not_negative
from othello_gym.board import as_boards
from othello_gym.engine import arrays
from othello_gym.errors import IllegalMoveError, OthelloError, check_float

PolicyValue = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_MARGIN_GAIN = 3


@functools.lru_cache(maxsize=16)
def final_rewards(size: int, margin_weight: float) -> np.ndarray:
    """The reward at the end of a game, indexed by the lead in discs; a negative index is a loss.

    It is `(1 - margin_weight) * sign(lead) + margin_weight * tanh(3 * lead / squares)`.
    """
    squares = size * size
    leads = np.r_[0 : squares + 1, -squares:0]
    margins = np.tanh(_MARGIN_GAIN * leads / squares)
    return (1 - margin_weight) * np.sign(leads) + margin_weight * margins


class RealRules:
    """A model for `search` that expands a leaf by playing the move, and a forced pass after it.

    Args:
        evaluate: from observations `(n, size, size)` and masks `(n, size * size)` of unfinished
            games to priors `(n, size * size)` and values `(n,)` from -1 to 1, for the player to
            act. The priors are masked and normalised here.
        margin_weight: with 0, the end of a game pays +1, 0 or -1. Otherwise this share of the
            reward is `tanh(3 * lead in discs / squares)` instead.
        thread_safe: lets a match call `evaluate` from several threads at once, which is faster.
    """

    def __init__(
        self, evaluate: PolicyValue, *, margin_weight: float = 0.0, thread_safe: bool = False
    ) -> None:
        self._evaluate, self.thread_safe = evaluate, thread_safe
        self._margin_weight = check_float("margin_weight", margin_weight, 0, 1)

    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes:
        """The roots for positions that have a legal move. Their states are the observations."""
        masks = np.asarray(masks, np.bool_)
        if not masks.any(axis=-1).all():
            raise OthelloError("the player to act has no legal move")
        priors, values = map(np.asarray, self._evaluate(observations, masks))
        if priors.shape != masks.shape or values.shape != masks.shape[:1]:
            raise OthelloError(
                f"a policy-value function must give priors {masks.shape} and values"
                f" {masks.shape[:1]}, not {priors.shape} and {values.shape}"
            )
        priors = np.where(masks, priors, 0)
        check_not_negative(priors)
        priors = np.where(priors.any(axis=1, keepdims=True), priors, masks)
        priors = priors / priors.sum(axis=1, keepdims=True)
        # Every legal move stays available, because a proof must consider all of them.
        return Nodes(observations, np.maximum(priors, MIN_PRIOR) * masks, values)

    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes:
        """The positions that follow observations `(n, size, size)` and legal actions `(n,)`."""
        states = as_boards(states)
        size, (own, other) = states.shape[1], arrays.to_bitboards(states)
        after = arrays.play(own, other, check_actions(own, other, actions, size), size)
        own, other, moves, changed = arrays.next_turns(*after, size)
        boards, masks = arrays.to_boards(own, other, size), arrays.to_masks(moves, size)
        running = moves != 0
        if running.all():
            return self.roots(boards, masks)._replace(changed=changed)
        priors, values = np.zeros(masks.shape, np.float32), np.zeros(len(boards))
        if running.any():
            _, priors[running], values[running], _, _ = self.roots(boards[running], masks[running])
        rewards = final_rewards(size, self._margin_weight)[boards.sum(axis=(1, 2))]
        return Nodes(boards, priors, values, np.where(running, 0, rewards), changed)


def check_actions(own: np.ndarray, other: np.ndarray, actions: Any, size: int) -> np.ndarray:
    """`actions` as int64 `(n,)`, if each is legal in its position."""
    actions = np.asarray(actions)
    if actions.shape != own.shape or (actions.size and actions.dtype.kind not in "iu"):
        raise OthelloError(f"give one whole number as the action for each of {len(own)} states")
    actions, moves = arrays.words(actions), arrays.legal_moves(own, other, size)
    legal = (actions >= 0) & (actions < size * size) & (moves >> actions & 1 == 1)
    if not legal.all():
        index = legal.argmin()
        raise IllegalMoveError(f"action {actions[index]} is not legal in state {index}")
    return actions
