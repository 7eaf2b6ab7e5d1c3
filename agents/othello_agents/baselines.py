"""The two players that need no thought."""

from typing import Any

import numpy as np

from othello_agents.base import CompiledAgent
from othello_gym.engine import arrays, rules
from othello_gym.engine.bits import count, lowest, random_bit
from othello_gym.engine.policy import REQUEST, Policy, array_at


class RandomAgent(CompiledAgent):
    """A uniformly random legal move."""

    name = "random"

    def __init__(self, *, seed: int | None = None) -> None:
        super().__init__(seed)

    def _compile(self, size: int) -> Policy:
        return Policy(_any_move)


class GreedyAgent(CompiledAgent):
    """The move that flips the most discs; a random one among equals."""

    name = "greedy"

    def __init__(self, *, seed: int | None = None) -> None:
        super().__init__(seed)

    def _compile(self, size: int) -> Policy:
        return Policy(_most_flips)

    def move_values(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """How many discs each move flips; NaN for an illegal one."""
        boards, (legal,) = self._checked([observation], [mask])
        size, actions = boards.shape[1], np.flatnonzero(legal)
        own, other = arrays.to_bitboards(boards.repeat(len(actions), axis=0))
        after = arrays.to_boards(*arrays.play(own, other, actions, size), size)
        values = np.full(size * size, np.nan)
        values[actions] = (after != boards).sum(axis=(1, 2)) - 1
        return values


def _any_move(address: int, length: int, size: int, arguments: Any) -> None:
    for request in array_at(address, length, REQUEST):
        moves = rules.legal_moves(request.own, request.other, size)
        request.action = lowest(random_bit(moves, request.seed))


def _most_flips(address: int, length: int, size: int, arguments: Any) -> None:
    for request in array_at(address, length, REQUEST):
        moves = rules.legal_moves(request.own, request.other, size)
        most = best_moves = 0
        while moves:
            move = moves & -moves
            moves ^= move
            flipped = count(rules.flips(request.own, request.other, move, size))
            if flipped > most:
                most, best_moves = flipped, 0
            if flipped == most:
                best_moves |= move
        request.action = lowest(random_bit(best_moves, request.seed))
