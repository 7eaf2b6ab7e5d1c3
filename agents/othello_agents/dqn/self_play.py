"""Self-play on many boards, each of which begins a new game as soon as its last has ended.

It applies the rules itself, so its games in progress are a few arrays that a checkpoint can hold.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from othello_agents.dqn.afterstate import TargetBatch
from othello_agents.dqn.values import random_actions
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.training.seating import NO_OPPONENT
from othello_agents.training.step import Step
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays, rules, symmetry
from othello_gym.rewards import Steps

_GAME = ("own", "other", "colors", "seats", "moves")


class SelfPlay:
    """The games in progress.

    Attributes:
        own: the bitboards of the players to act, and `other` those of their opponents.
        colors: the colours of those players, and `seats` the opponents; see `Seating`.
        moves: how many moves each game has had; -1 if the next step begins a new one.
        steps: how many moves each board has had in all.
    """

    def __init__(self, size: int, boards: int) -> None:
        self.size, self.steps = size, 0
        self.own, self.other, self.colors, self.seats, self.moves = np.full((5, boards), -1)
        self._opponents: list[Any] = []

    def begin_games(self, step: Step, starts: Callable[[], Any] | None) -> None:
        """Set up the boards without a game. `starts` gives a first position for every board."""
        seating = step.seating
        if step.index == 0:  # the games of an earlier call had other opponents and starts
            self.seats[:] = NO_OPPONENT
            if seating.description():
                self.moves[:] = -1
        if step.index == step.round[0]:  # so that a resumed run has the same opponents
            self._opponents = seating.seated(int(step.rng.integers(2**63)))
        if (new := self.moves < 0).any():
            own, other, self.colors[new], self.seats[new] = seating.new_games(new.sum(), step.rng)
            if starts is not None and not seating.has_starts:
                own, other = (bitboards[new] for bitboards in starts())
            self.own[new], self.other[new], self.moves[new] = own, other, 0

    def compiled_moves(
        self, target: PatternNetwork, exploration_rate: float, rng: np.random.Generator
    ) -> tuple[np.ndarray, TargetBatch]:
        """The afterstate network's epsilon-greedy moves, and its targets in these positions.

        The target network chooses. Its best Q in a position is also that position's target, so
        learning from the newest positions needs no second pass over their moves. A game's first
        moves are random more often, or few openings would ever be seen.
        """
        actions, values = target.best_moves(self.own, self.other)
        discs = (
            np.unpackbits((self.own | self.other).view(np.uint8))
            .reshape(-1, 64)
            .sum(axis=1, dtype=int)
        )
        opening = 1 - (discs - 3) / (2 * self.size - 4)
        explores = np.flatnonzero(rng.random(len(actions)) < np.maximum(exploration_rate, opening))
        legal = arrays.legal_moves(self.own[explores], self.other[explores], self.size)
        actions[explores] = random_actions(arrays.to_masks(legal, self.size), rng)
        return actions, TargetBatch(self.own, self.other, values)

    def boards(self) -> np.ndarray:
        return arrays.to_boards(self.own, self.other, self.size)

    def play(self, step: Step, actions: np.ndarray, reward: Any, max_moves: float) -> Transitions:
        """Make a move on every board, ours or an opponent's; returns after-step transitions."""
        games = self.own, self.other, self.colors, self.seats
        step.seating.answer(self._opponents, games, actions)
        size, before, boards = self.size, (self.own, self.other), self.boards()
        after = arrays.play(*before, actions, size)
        self.own, self.other, legal, changed = arrays.next_turns(*after, size)
        self.colors, dones = self.colors ^ changed, legal == 0
        # Each board drops its first game once, so that a step holds all phases of play.
        dropped = np.arange(len(dones)) % rules.longest_game(size) == self.steps
        self.moves = np.where(dones | dropped | (self.moves + 1 >= max_moves), -1, self.moves + 1)
        self.steps += 1
        paid = rewards.pay(reward, Steps(*before, actions, *after, dones), size)
        return Transitions(boards, actions, arrays.to_boards(*after, size), paid, dones)

    def state_dict(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in (*_GAME, "steps")}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Games of another number of boards are dropped."""
        if len(state["own"]) == len(self.own):
            vars(self).update({name: np.array(state[name]) for name in _GAME}, steps=state["steps"])


def turned(rows: Transitions, rng: np.random.Generator) -> Transitions:
    """Each transition in a random one of its 8 orientations."""
    images = rng.integers(len(symmetry.ALL), size=len(rows.actions))
    return rows._replace(
        states=symmetry.transform_each(rows.states, images),
        actions=symmetry.destinations(rows.states.shape[1])[images, rows.actions],
        next_states=symmetry.transform_each(rows.next_states, images),
    )
