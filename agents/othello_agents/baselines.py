"""The simplest baselines: `random` and `greedy`."""

import numpy as np

from othello_agents.base import CompiledAgent, RatingAgent, digest
from othello_gym.engine import arrays, rules
from othello_gym.engine.bits import count, lowest, random_bit
from othello_gym.engine.pointers import array_at
from othello_gym.engine.policy import REQUEST, Policy


class RandomAgent(CompiledAgent):
    """Plays a uniformly random legal move."""

    name = "random"

    def __init__(self, *, seed: int | None = None) -> None:
        super().__init__(seed)

    def _compile(self, size: int) -> Policy:
        return Policy(_random_move)

    def fingerprint(self) -> str:
        return digest("random")


class GreedyAgent(CompiledAgent, RatingAgent):
    """Plays the move that flips the most discs, and breaks ties at random."""

    name = "greedy"
    value_unit = "flips"

    def __init__(self, *, seed: int | None = None) -> None:
        super().__init__(seed)

    def _compile(self, size: int) -> Policy:
        return Policy(_most_flips)

    def fingerprint(self) -> str:
        return digest("greedy")

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        size, (rows, actions) = boards.shape[1], np.array(np.nonzero(masks))
        own, other = arrays.to_bitboards(boards[rows])
        after = arrays.to_boards(*arrays.play(own, other, actions, size), size)
        values = np.zeros(masks.shape)
        values[masks] = (after != boards[rows]).sum(axis=(1, 2)) - 1
        return values


def _random_move(address: int, length: int, size: int, arguments: int) -> None:
    for request in array_at(address, length, REQUEST):
        moves = rules.legal_moves(request.own, request.other, size)
        request.action = lowest(random_bit(moves, request.seed))


def _most_flips(address: int, length: int, size: int, arguments: int) -> None:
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
