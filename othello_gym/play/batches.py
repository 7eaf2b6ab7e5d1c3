"""The unit of work: games between two players, under one seed."""

import contextlib
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass

import numpy as np

from othello_gym.agent_api.player import GameSoFar, Player, derive_seed
from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import arrays, rules

BYTES_PER_GAME = 400  # at the peak, while the parts are joined

_FOLLOWED_GAMES = 5  # part of what a seed means

# An agent that cannot fork may keep state anywhere, so one such batch runs in a process at a time.
_ONE_AT_A_TIME = threading.RLock()


@dataclass(frozen=True)
class Batch:
    """Games whose moves depend on nothing but these fields, wherever they are played."""

    black: Player
    white: Player
    size: int
    openings: np.ndarray
    """The first actions of each game, `(games, plies)`, padded with `NO_MOVE`."""
    seed: int

    def __len__(self) -> int:
        return len(self.openings)

    @property
    def runs_in_parallel(self) -> bool:
        return self.black.forks and self.white.forks

    def play(self, stop: threading.Event | None = None) -> np.ndarray:
        """The games' moves. Setting `stop` abandons them after the current move."""
        moves = np.full((len(self), rules.longest_game(self.size)), NO_MOVE, np.int8)
        moves[:, : self.openings.shape[1]] = self.openings
        with contextlib.ExitStack() as stack:
            if not self.runs_in_parallel:
                stack.enter_context(_ONE_AT_A_TIME)
            players = [
                stack.enter_context(player.seated(derive_seed(self.seed, color)))
                for color, player in enumerate((self.black, self.white))
            ]
            if all(player.batches for player in players):
                _play_side_by_side(players, moves, self.size, stop)
                return moves
            for game in range(len(self)):
                for color, player in enumerate(players):
                    player.reseed(derive_seed(self.seed, color, game))
                _play_side_by_side(players, moves[game : game + 1], self.size, stop)
        return moves

    def record(self, moves: np.ndarray) -> Games:
        """The played moves as a data set."""
        labels = (self.black.label, self.white.label)
        given = (self.openings != NO_MOVE).sum(axis=1)
        return Games(moves, size=self.size, players=labels, seeds=self.seed, opening_plies=given)

    def could_have_played(self, games: Games) -> bool:
        """Whether stored games have this batch's seed and openings."""
        if len(games) != len(self) or (games.seeds != self.seed).any():
            return False
        first = games.moves[:, : self.openings.shape[1]]
        return bool(((first == self.openings) | (self.openings == NO_MOVE)).all())


def games_per_batch(usually: int, *players: Player) -> int:
    """Fewer for agents that follow games one by one, as engines do, so all workers get some."""
    return _FOLLOWED_GAMES if any(player.sees_games for player in players) else usually


def _play_side_by_side(
    players: list[Player], moves: np.ndarray, size: int, stop: threading.Event | None
) -> None:
    """Fill in `moves` after the openings that it holds."""
    games = np.arange(len(moves))
    own = np.full(len(moves), rules.BLACK_START[size])
    other = np.full(len(moves), rules.WHITE_START[size])
    colors = np.full(len(moves), rules.BLACK)
    for ply in range(moves.shape[1]):
        if stop and stop.is_set():
            raise CancelledError
        actions = moves[games, ply]
        for color, player in enumerate(players):
            turn = (colors == color) & (actions == NO_MOVE)
            if turn.any():
                so_far = _so_far(moves[games[turn], :ply], size) if player.sees_games else None
                actions[turn] = player.choose(
                    own[turn], other[turn], colors[turn], size, games=so_far
                )
        moves[games, ply] = actions
        own, other, legal, changed = arrays.next_turns(
            *arrays.play(own, other, actions, size), size
        )
        games, own, other, colors = (x[legal != 0] for x in (games, own, other, colors ^ changed))


def _so_far(moves: np.ndarray, size: int) -> list[GameSoFar]:
    return [(Board(size=size), actions) for actions in moves.tolist()]
