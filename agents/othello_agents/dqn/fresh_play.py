"""The afterstate network's games against itself, played without an environment.

The target network chooses the moves. Its best Q in a position is also the target of the row that
led there, so learning from the newest rows costs no second pass over their moves.
"""

from typing import NamedTuple

import numpy as np

from othello_agents.dqn.probes import random_actions
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays, rules
from othello_gym.rewards import Steps


class Lesson(NamedTuple):
    """Positions as bitboards, and the values that they should have."""

    own: np.ndarray
    other: np.ndarray
    targets: np.ndarray


class FreshPlay:
    """Many boards, each of which begins a new game as soon as its last has ended.

    Attributes:
        lesson: from the positions in which the last `step` moved.
    """

    def __init__(self, target: PatternNetwork, boards: int, rng: np.random.Generator) -> None:
        self._network, self._rng, self._size, self._steps = target, rng, target.size, 0
        self._start = rules.BLACK_START[self._size], rules.WHITE_START[self._size]
        self._own, self._other = (np.full(boards, discs) for discs in self._start)
        self._played = np.zeros(boards)

    def step(self, exploration_rate: float) -> Transitions:
        """Move on every board; returns the after-step rows."""
        own, other, size = self._own, self._other, self._size
        actions, values = self._network.best_moves(own, other)
        self.lesson = Lesson(own, other, values)
        self._explore(actions, exploration_rate)
        after = arrays.play(own, other, actions, size)
        self._own, self._other, moves, _ = arrays.next_turns(*after, size)
        dones = moves == 0
        paid = rewards.pay(self._network.reward, Steps(own, other, actions, *after, dones), size)
        self._restart(dones)
        boards = arrays.to_boards(own, other, size)
        return Transitions(boards, actions, arrays.to_boards(*after, size), paid, dones)

    def _explore(self, actions: np.ndarray, rate: float) -> None:
        """A game's first moves stray more often, or few openings would ever be seen."""
        opening = 1 - (self._played + 1) / (2 * self._size - 4)
        strays = np.flatnonzero(self._rng.random(len(actions)) < np.maximum(rate, opening))
        moves = arrays.legal_moves(self._own[strays], self._other[strays], self._size)
        actions[strays] = random_actions(arrays.to_masks(moves, self._size), self._rng)

    def _restart(self, dones: np.ndarray) -> None:
        """Each board also drops its first game once, so that a step holds all phases of play."""
        longest = rules.longest_game(self._size)
        anew = dones | (np.arange(len(dones)) % longest == self._steps)
        self._own[anew], self._other[anew] = self._start
        self._played = np.where(anew, 0, self._played + 1)
        self._steps += 1
