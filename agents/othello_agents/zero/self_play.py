"""Games of a search against itself, many at once."""

import contextlib
import threading
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from othello_agents import isolation
from othello_agents.puct import SearchOptions, search
from othello_agents.training.seating import Seating
from othello_gym.data.plies import NO_MOVE, Plies
from othello_gym.engine import arrays, rules


class Searches(NamedTuple):
    """The moves of some games, game after game, and what the search found before each."""

    plies: Plies
    policies: np.ndarray
    """float16 `(n, size * size + 1)`."""
    best_values: np.ndarray
    """Q of the visited action that the search prefers."""
    played_values: np.ndarray
    """Q of the action that was played; NaN if the search did not visit it."""


@dataclass(frozen=True, kw_only=True)
class SelfPlayBatch:
    """Games that depend on nothing but these fields, wherever they are played."""

    network: Any
    """A frozen copy."""
    simulations: int
    search: SearchOptions
    opening_moves: int
    exploration: float
    seating: Seating
    games: int
    seed: int
    cancelled: threading.Event | None = None

    label = "the network"

    @property
    def runs_in_parallel(self) -> bool:
        return all(player.forks for player in self.seating.opponents)

    def play(self, stop: threading.Event | None = None) -> Searches | None:
        """None if the games were cancelled. Random moves are searched too."""
        with isolation.single_threaded(), contextlib.ExitStack() as stack:
            players = [stack.enter_context(player) for player in self.seating.seated(self.seed)]
            return self._play(players, [event for event in (stop, self.cancelled) if event])

    def record(self, searches: Searches) -> Searches:
        return searches

    def _play(self, players: list[Any], stops: list[threading.Event]) -> Searches | None:
        size, model = self.network.size, self.network.model(for_self_play=True)
        rng, games = np.random.default_rng(self.seed), np.arange(self.games)
        shape = self.games, rules.longest_game(size)
        plies = Plies(*np.full((len(Plies._fields), *shape), NO_MOVE))
        policies, values = np.zeros((*shape, size * size + 1), np.float16), np.zeros((2, *shape))
        opening_moves = rng.integers(self.opening_moves + 1, size=self.games)
        explores = rng.random(shape) < self.exploration
        if not self.seating.has_starts:
            explores |= np.arange(shape[1]) < opening_moves[:, None]
        own, other, colors, seats = self.seating.new_games(self.games, rng)
        legal = arrays.legal_moves(own, other, size)

        for ply in range(shape[1]):
            if any(stop.is_set() for stop in stops):
                return None
            masks = arrays.to_masks(legal, size)
            roots = model.roots(arrays.to_boards(own, other, size), masks)
            result = search(roots, model.expand, self.simulations, self.search, seed=rng)
            actions, random = result.actions, masks[explores[games, ply]]
            actions[explores[games, ply]] = (random + rng.random(random.shape)).argmax(axis=1)
            self.seating.answer(players, (own, other, colors, seats[games]), actions)
            best = np.where(result.visits > 0, result.policy, -1).argmax(axis=1)
            for column, now in zip(plies, (own, other, actions, colors, games), strict=True):
                column[games, ply] = now
            policies[games, ply, : result.policy.shape[1]] = result.policy
            values[:, games, ply] = result.values[np.arange(len(games)), [best, actions]]
            own, other, legal, changed = arrays.next_turns(
                *arrays.play(own, other, actions, size), size
            )
            now = games, own, other, legal, colors ^ changed
            games, own, other, legal, colors = (array[legal != 0] for array in now)
            if not len(games):
                break

        played = plies.actions != NO_MOVE
        return Searches(Plies(*(x[played] for x in plies)), policies[played], *values[:, played])
