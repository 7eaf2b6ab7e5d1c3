"""A batch: games between two players with one seed, the unit of parallel work."""

import contextlib
import functools
import threading
from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from othello_gym.agent_api.player import ILLEGAL, GameSoFar, Player, derive_seed
from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.plies import NO_MOVE
from othello_gym.engine import arrays, rules

Result_co = TypeVar("Result_co", covariant=True)

BYTES_PER_GAME = 400  # at the peak, while the parts are joined

ILLEGAL_RULES = ("raise", "forfeit", "random")
"""What an illegal answer does: stop everything, lose the game, or become a random legal move."""

_GAMES_PER_BATCH_ONE_BY_ONE = 5  # changing it changes the games that a seed gives

# An agent that cannot fork may keep state anywhere, so one such batch runs in a process at a time.
_ONE_AT_A_TIME = threading.RLock()


class Playable(Protocol[Result_co]):
    """What the scheduler needs of a batch of games. Self-play has its own kind of batch."""

    @property
    def label(self) -> str:
        """Names the players in error messages."""

    @property
    def runs_in_parallel(self) -> bool:
        """Whether other threads may play other batches meanwhile."""

    def play(self, stop: threading.Event | None = None) -> Any:
        """Play the games, possibly in another process."""

    def record(self, played: Any, /) -> Result_co:
        """Turn the output of `play` into the result, in the calling process."""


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
    def label(self) -> str:
        return f"{self.black.label} or {self.white.label}"

    @property
    def runs_in_parallel(self) -> bool:
        return self.black.forks and self.white.forks

    def play(self, stop: threading.Event | None = None) -> np.ndarray:
        """Play the games and return their moves. Setting `stop` cancels them."""
        return self._play(stop, "raise")[0]

    def _play(self, stop: threading.Event | None, rule: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the moves, and the number of illegal answers `(games, colour)`."""
        illegal, rng = np.zeros((len(self), 2), np.int8), np.random.default_rng(self.seed)
        moves = np.full((len(self), rules.longest_game(self.size)), NO_MOVE, np.int8)
        moves[:, : self.openings.shape[1]] = self.openings
        with contextlib.ExitStack() as stack:
            if not self.runs_in_parallel:
                stack.enter_context(_ONE_AT_A_TIME)
            players = [
                stack.enter_context(player.seated(derive_seed(self.seed, color)))
                for color, player in enumerate((self.black, self.white))
            ]
            play = functools.partial(_play_together, players, self.size, rule, rng, stop)
            if all(player.batches for player in players):
                play(moves, illegal)
                return moves, illegal
            for game in range(len(self)):
                for color, player in enumerate(players):
                    player.reseed(derive_seed(self.seed, color, game))
                play(moves[game : game + 1], illegal[game : game + 1])
        return moves, illegal

    def record(self, moves: np.ndarray) -> Games:
        """Turn the result of `play` into a data set."""
        labels = (self.black.label, self.white.label)
        given = (self.openings != NO_MOVE).sum(axis=1)
        return Games(moves, size=self.size, players=labels, seeds=self.seed, opening_plies=given)


class Played(NamedTuple):
    """The games of a `RefereedBatch`. The arrays include the forfeited ones."""

    games: Games
    """Those that were played to the end."""
    moves: np.ndarray
    illegal: np.ndarray
    """The number of illegal answers, `(games, colour)`."""
    scores: np.ndarray
    """Black's score in each game."""

    @classmethod
    def concatenate(cls, parts: Sequence["Played"]) -> "Played":
        games, *others = zip(*parts, strict=True)
        return cls(Games.concatenate(games), *map(np.concatenate, others))


@dataclass(frozen=True)
class RefereedBatch(Batch):
    """A batch with one of the `ILLEGAL_RULES`. Its result is a `Played`."""

    rule: str = "raise"

    def play(self, stop: threading.Event | None = None) -> Any:
        return self._play(stop, self.rule)

    def record(self, played: Any) -> Any:
        moves, illegal = played
        finished = ~illegal.any(axis=1) | (self.rule != "forfeit")
        games = Batch.record(replace(self, openings=self.openings[finished]), moves[finished])
        scores = illegal[:, rules.WHITE].astype(np.float32)  # if White has forfeited, Black wins
        scores[finished] = (1 + np.sign(games.discs[:, 0] - games.discs[:, 1])) / 2
        return Played(games, moves, illegal, scores)

    def begins(self, moves: np.ndarray) -> bool:
        """Whether stored games have this batch's openings."""
        first = moves[:, : self.openings.shape[1]]
        return bool(((first == self.openings) | (self.openings == NO_MOVE)).all())


def games_per_batch(default: int, *players: Player) -> int:
    """The batch size. It is small for agents that play one game at a time, to spread the work."""
    return _GAMES_PER_BATCH_ONE_BY_ONE if any(player.sees_games for player in players) else default


def _play_together(
    players: list[Player],
    size: int,
    rule: str,
    rng: np.random.Generator,
    stop: threading.Event | None,
    moves: np.ndarray,
    illegal: np.ndarray,
) -> None:
    """Play all games move by move, filling in `moves` after its openings, and `illegal`."""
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
                    own[turn], other[turn], colors[turn], size, games=so_far, strict=rule == "raise"
                )
        if (wrong := actions == ILLEGAL).any():
            illegal[games[wrong], colors[wrong]] += 1
            if rule == "random":
                actions[wrong] = random_moves(own[wrong], other[wrong], size, rng)
            else:
                games, own, other, colors, actions = (
                    x[~wrong] for x in (games, own, other, colors, actions)
                )
        moves[games, ply] = actions
        own, other, legal, changed = arrays.next_turns(
            *arrays.play(own, other, actions, size), size
        )
        games, own, other, colors = (x[legal != 0] for x in (games, own, other, colors ^ changed))


def random_moves(own: Any, other: Any, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return a uniformly random legal action for each position."""
    masks = arrays.to_masks(arrays.legal_moves(own, other, size), size)
    return (masks + rng.random(masks.shape)).argmax(axis=1)


def _so_far(moves: np.ndarray, size: int) -> list[GameSoFar]:
    return [(Board(size=size), actions) for actions in moves.tolist()]
