"""The `alphabeta` agent."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from othello_agents.base import digest
from othello_agents.networks.patterns import files, stored
from othello_agents.search.alphabeta.base import SearchingAgent
from othello_agents.search.alphabeta.clock import GameClock, TimeLimit
from othello_agents.search.alphabeta.timed import TimedSearch
from othello_agents.search.evaluation import Evaluation
from othello_gym.board import Board
from othello_gym.engine import arrays
from othello_gym.engine.policy import Policy
from othello_gym.errors import OthelloError, check_float, check_int
from othello_gym.system.storage import PathLike

MAX_DEPTH = 24

_DEFAULT_DEPTH = 6
_DEFAULT_PRUNING, _DEFAULT_TIMED_PRUNING = 1.5, 1.0
_MAX_SECONDS = 1e9
_MOVES_PER_GAME = 25


class AlphaBetaAgent(SearchingAgent):
    """Alpha-beta search over the afterstate network, with an exact endgame.

    With a depth alone, its move depends only on the position. With `seconds` or `clock` it also
    depends on the machine's speed, so a seed no longer repeats the games.

    Args:
        depth: How many moves it looks ahead; passes do not count. By default 6, or 24 with a time
            limit. Depth 6 solves the last 16 squares of 8x8, and depth 10 the last 20.
        path: The folder of a DQN with the afterstate network; by default the shipped networks for
            6x6 and 8x8.
        seconds: A wall-clock time limit for each move.
        clock: The CPU seconds for all its moves of one game, which it divides among them.
        pruning: Skip a line if a shallow search finds it worse by this many standard errors
            (ProbCut); 0 searches every line. By default 0 up to depth 6, and beyond that 1.5, or 1
            with a time limit.
        seed: Accepted like that of any agent; this one uses no randomness.
    """

    USES_SOLVER = True

    def __init__(
        self,
        depth: int | None = None,
        *,
        path: PathLike | None = None,
        seconds: float | None = None,
        clock: float | None = None,
        pruning: float | None = None,
        seed: int | None = None,
    ) -> None:
        if seconds is not None and clock is not None:
            raise OthelloError("give either seconds (for each move) or clock (for the whole game)")
        self._is_timed = seconds is not None or clock is not None
        if depth is None:
            depth = MAX_DEPTH if self._is_timed else _DEFAULT_DEPTH
        depth = check_int("depth", depth, 1, MAX_DEPTH)
        if pruning is None:
            pruning = _DEFAULT_TIMED_PRUNING if self._is_timed else _DEFAULT_PRUNING
            pruning *= depth > _DEFAULT_DEPTH
        super().__init__(depth, seed, pruning=check_float("pruning", pruning, 0, 100))
        self.name, self.seconds, self.clock = f"alphabeta:{depth}", math.inf, None
        if seconds is not None:
            self.seconds = check_float("seconds", seconds, 0.001)
            self.name += f",seconds={self.seconds:g}"
        if clock is not None:
            self.clock = check_float("clock", clock, 0.001, _MAX_SECONDS)
            self.name += f",clock={self.clock:g}"
        self._clock = None if self.clock is None else GameClock(self.clock)
        self._network = None if path is None else files.load_network(path)
        self.size = None if self._network is None else self._network.size

    @property
    def set_time_left(self) -> Callable[..., None]:
        """Only with a `clock`: `set_time_left(seconds, moves=0)` overrides it for the next move.

        `seconds` is the wall-clock time left for so many `moves`, or with 0 for the whole game.
        """
        if self._clock is None:
            raise AttributeError(f"{self.name} has no clock")
        return self._clock.set_time_left

    @property
    def see_game(self) -> Callable[[Board, Sequence[int]], None]:
        """Only with a `clock`. Having it makes the arena play one game at a time, not batches."""
        if self._clock is None:
            raise AttributeError(f"{self.name} has no clock")
        return lambda start, moves: None

    def fork(self, seed: int) -> Self:
        twin = super().fork(seed)
        twin._clock = None if self.clock is None else GameClock(self.clock)
        return twin

    def ending(self, depth: int, size: int) -> int:
        return min(2 * depth + 4, depth + 10) + (2 if size == 6 else 0)

    def fingerprint(self) -> str:
        network = self._network
        weights = (stored.to_arrays(network), network.reward) if network else files.shipped_names()
        limit = self.seconds if self.clock is None else ("clock", self.clock)
        return digest("alphabeta", weights, self.depth, self.pruning, limit)

    def evaluation(self, size: int) -> Evaluation:
        return Evaluation.of(self._network or files.shipped_network(size))

    def compiled_policy(self, size: int) -> Policy | None:
        return None if self._is_timed else super().compiled_policy(size)

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if not self._is_timed:
            return super()._choose(boards, masks)
        size, actions = boards.shape[1], []
        search = self._timed_search(size)
        for own, other in np.transpose(arrays.to_bitboards(boards)).tolist():
            began = time.thread_time()
            actions.append(search.best_action(own, other, self._limit(own | other, size)))
            if self._clock:
                self._clock.charge(time.thread_time() - began)
        return np.array(actions, np.int64)

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """With a clock, each position gets a typical move's time, which is not charged."""
        if not self._is_timed:
            return super()._values(boards, masks)
        search, values = self._timed_search(boards.shape[1]), np.zeros(masks.shape)
        limit = TimeLimit(self._move_seconds, self._move_seconds, time.perf_counter)
        positions = np.transpose(arrays.to_bitboards(boards)).tolist()
        for (own, other), row in zip(positions, values, strict=True):
            by_action = search.move_values(own, other, limit)
            row[list(by_action)] = list(by_action.values())
        return values

    @property
    def _move_seconds(self) -> float:
        return min(
            self.seconds if self.clock is None else self.clock / _MOVES_PER_GAME, _MAX_SECONDS
        )

    def _limit(self, occupied: int, size: int) -> TimeLimit:
        if self._clock:
            return self._clock.limit(occupied % 2**64, size)
        return TimeLimit(self._move_seconds, self._move_seconds, time.perf_counter)

    def _timed_search(self, size: int) -> TimedSearch:
        searches = vars(self._per_thread).setdefault("searches", {})
        if size not in searches:
            limits = self.depth, self.ending(self.depth, size), self.pruning, self._move_seconds
            evaluation = Evaluation.quantized(self._network or files.shipped_network(size))
            searches[size] = TimedSearch(size, evaluation, *limits)
        return searches[size]
