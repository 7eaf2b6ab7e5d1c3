"""Games of a search against itself, side by side."""

import threading
from dataclasses import dataclass

import numpy as np

from othello_agents.puct import search
from othello_agents.zero.config import TrainConfig
from othello_agents.zero.experience import Rows, Searches, rows_of
from othello_agents.zero.network import ZeroNetwork
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import arrays, rules


@dataclass(frozen=True)
class SelfPlayJob:
    """Games whose rows depend on nothing but these fields, wherever they are played."""

    network: ZeroNetwork
    """A frozen copy."""
    config: TrainConfig
    games: int
    seed: int

    label = "the network"
    runs_in_parallel = True

    def play(self, stop: threading.Event | None = None) -> Rows | None:
        """The rows of the games, or None if `stop` was set. Random moves are searched too."""
        with self.network.single_threaded():
            return self._play(stop or threading.Event())

    def record(self, rows: Rows) -> Rows:
        return rows

    def _play(self, stop: threading.Event) -> Rows | None:
        config, size, model = self.config, self.network.config.size, self.network.model()
        rng, games = np.random.default_rng(self.seed), np.arange(self.games)
        moves = np.full((self.games, rules.longest_game(size)), NO_MOVE, np.int8)
        policies = np.zeros((*moves.shape, size * size + 1), np.float16)
        best_values, played_values = np.zeros((2, *moves.shape))
        opening_moves = rng.integers(config.opening_moves + 1, size=self.games)
        explores = rng.random(moves.shape) < config.exploration
        explores |= np.arange(moves.shape[1]) < opening_moves[:, None]
        own = np.full(self.games, rules.BLACK_START[size])
        other = np.full(self.games, rules.WHITE_START[size])
        legal = arrays.legal_moves(own, other, size)

        for ply in range(moves.shape[1]):
            if stop.is_set():
                return None
            masks = arrays.to_masks(legal, size)
            roots = model.roots(arrays.to_boards(own, other, size), masks)
            result = search(roots, model.expand, config.simulations, config.search, seed=rng)
            actions, random = result.actions, masks[explores[games, ply]]
            actions[explores[games, ply]] = (random + rng.random(random.shape)).argmax(axis=1)
            best = (result.policy + (result.visits > 0)).argmax(axis=1)  # among the visited
            moves[games, ply], rows = actions, np.arange(len(games))
            policies[games, ply, : result.policy.shape[1]] = result.policy
            best_values[games, ply] = result.values[rows, best]
            played_values[games, ply] = result.values[rows, actions]
            own, other, legal, _ = arrays.next_turns(*arrays.play(own, other, actions, size), size)
            games, own, other, legal = (array[legal != 0] for array in (games, own, other, legal))
            if not len(games):
                break

        searches = Searches(*(x[moves != NO_MOVE] for x in (policies, best_values, played_values)))
        return rows_of(
            moves,
            size,
            self.network.rewards,
            passes=config.unroll > 0,
            searches=searches,
            td_lambda=config.td_lambda,
        )
