"""Self-play on many boards, each of which begins a new game as soon as its last has ended."""

from collections.abc import Callable
from typing import Any

import numpy as np

from othello_agents.dqn import environment
from othello_agents.dqn.afterstate import TargetBatch
from othello_agents.dqn.config import NetworkConfig
from othello_agents.dqn.probes import random_actions
from othello_agents.networks.patterns.network import PatternNetwork
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays, rules, symmetry
from othello_gym.rewards import Steps

Step = tuple[Transitions, list[dict[str, Any]] | None]
"""The after-step transitions of one move on every board, and the environment's infos."""


class EnvironmentSelfPlay:
    """Plays in the model's environment, and turns each transition to a random orientation.

    Args:
        predict: the model's, which explores at the model's own rate.
        design: if given, each step is checked against it, since a user's wrapper may change steps.
    """

    def __init__(
        self,
        env: Any,
        predict: Callable[..., Any],
        design: NetworkConfig | None,
        rng: np.random.Generator,
    ) -> None:
        self._env, self._predict, self._design, self._rng = env, predict, design, rng
        env.seed(int(rng.integers(2**31)))
        self._boards = np.asarray(env.reset())

    def step(self, exploration_rate: float) -> Step:
        boards, actions = self._boards, self._predict(self._boards)[0]
        self._boards, step_rewards, dones, infos = self._env.step(actions)
        rows = environment.after_step(boards, actions, step_rewards, dones)
        if self._design is not None:
            environment.check_step(self._design, rows, self._boards, infos)
        images = self._rng.integers(len(symmetry.ALL), size=len(actions))
        turned = rows._replace(
            states=symmetry.transform_each(rows.states, images),
            actions=symmetry.destinations(boards.shape[1])[images, actions],
            next_states=symmetry.transform_each(rows.next_states, images),
        )
        return turned, infos


class CompiledSelfPlay:
    """The afterstate network's self-play, without an environment.

    The target network chooses the moves. Its best Q in a position is also that position's target,
    so learning from the newest positions needs no second pass over their moves.

    Attributes:
        newest: the positions in which the last `step` moved, with their targets.
    """

    def __init__(self, target: PatternNetwork, boards: int, rng: np.random.Generator) -> None:
        self._network, self._rng, self._size, self._steps = target, rng, target.size, 0
        self._start = rules.BLACK_START[self._size], rules.WHITE_START[self._size]
        self._own, self._other = (np.full(boards, discs) for discs in self._start)
        self._played = np.zeros(boards)

    def step(self, exploration_rate: float) -> Step:
        own, other, size = self._own, self._other, self._size
        actions, values = self._network.best_moves(own, other)
        self.newest = TargetBatch(own, other, values)
        self._explore(actions, exploration_rate)
        after = arrays.play(own, other, actions, size)
        self._own, self._other, moves, _ = arrays.next_turns(*after, size)
        dones = moves == 0
        step_rewards = rewards.pay(
            self._network.reward, Steps(own, other, actions, *after, dones), size
        )
        self._restart(dones)
        boards = arrays.to_boards(own, other, size)
        return Transitions(
            boards, actions, arrays.to_boards(*after, size), step_rewards, dones
        ), None

    def _explore(self, actions: np.ndarray, rate: float) -> None:
        """A game's first moves are random more often, or few openings would ever be seen."""
        opening = 1 - (self._played + 1) / (2 * self._size - 4)
        explores = np.flatnonzero(self._rng.random(len(actions)) < np.maximum(rate, opening))
        moves = arrays.legal_moves(self._own[explores], self._other[explores], self._size)
        actions[explores] = random_actions(arrays.to_masks(moves, self._size), self._rng)

    def _restart(self, dones: np.ndarray) -> None:
        """Each board also drops its first game once, so that a step holds all phases of play."""
        longest = rules.longest_game(self._size)
        restarts = dones | (np.arange(len(dones)) % longest == self._steps)
        self._own[restarts], self._other[restarts] = self._start
        self._played = np.where(restarts, 0, self._played + 1)
        self._steps += 1
