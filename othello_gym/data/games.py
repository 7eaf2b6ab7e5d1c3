"""`Games`, a data set in memory, and `Game`, one of its games."""

import html
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from othello_gym.board import Board
from othello_gym.data import summaries
from othello_gym.data.plies import NO_MOVE, final_discs
from othello_gym.display.hypertext import html_table
from othello_gym.engine.rules import SIZES, longest_game
from othello_gym.errors import IllegalMoveError, OthelloError, check_choice
from othello_gym.game import drawing, notation

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Game:
    """One finished game."""

    size: int
    """The board size."""
    moves: tuple[int, ...]
    """The actions, without passes."""
    black: str
    """The name of the player of Black."""
    white: str
    """The name of the player of White."""
    seed: int
    """The seed of the batch in which it was played; 0 for an imported game."""
    opening_plies: int = 0
    """How many of the first moves were a given opening, and not the players' choice."""

    @property
    def transcript(self) -> str:
        """The moves as text, such as "e4 c5 b4"."""
        return notation.format_moves(self.moves, self.size)

    def boards(self) -> list[Board]:
        """Every position, from the start to the end."""
        return notation.replay(self.moves, self.size)

    def _repr_html_(self) -> str:
        numbers = {action: str(number) for number, action in enumerate(self.moves, 1)}
        given = f" The first {self.opening_plies} moves were given." * bool(self.opening_plies)
        title = html.escape(f"Black: {self.black}, White: {self.white}.{given}")
        picture = drawing.to_html(self.boards()[-1], numbers, width=45 * self.size + 50)
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p>{title}</p>{picture}'
            f"<p><code>{self.transcript}</code></p></div>"
        )


class Games:
    """Finished games of one board size, checked against the rules.

    An integer index gives a `Game`; a slice, a list of indices or a boolean array gives `Games`.

    Attributes:
        size: the board size.
        moves: int8 `(n, size * size - 4)`, each game's actions, padded with -1.
        players: str objects `(n, 2)`, the labels of Black and White.
        seeds: int64 `(n,)`, the seed of each game's batch.
        discs: int8 `(n, 2)`, the final discs of Black and White.
        opening_plies: int8 `(n,)`, how many of the first moves came from a match's opening.
        recorded_rewards: float64 like `moves` for games from history files, else None.
    """

    def __init__(
        self,
        moves: Sequence[Sequence[int]] | np.ndarray,
        *,
        size: int = 6,
        players: Any = (UNKNOWN, UNKNOWN),
        seeds: Any = 0,
        opening_plies: Any = 0,
        recorded_rewards: np.ndarray | None = None,
    ) -> None:
        self.size = check_choice("board size", size, SIZES)
        self.moves = _padded(moves, self.size)
        self.players = np.broadcast_to(np.asarray(players, object), (len(self), 2))
        self.seeds = np.broadcast_to(np.asarray(seeds, np.int64), len(self))
        self.opening_plies = _opening_plies(opening_plies, self.moves)
        self.recorded_rewards = recorded_rewards
        if recorded_rewards is not None and (
            recorded_rewards.shape != self.moves.shape or not np.isfinite(recorded_rewards).all()
        ):
            raise OthelloError("recorded rewards must be finite numbers, one for each move")
        self.discs, game, ply = final_discs(self.moves, self.size)
        if game >= 0:
            fault = "is missing" if self.moves[game, ply] == NO_MOVE else "is illegal"
            raise IllegalMoveError(f"game {game}: move {ply + 1} {fault}")
        self.moves.flags.writeable = False

    @staticmethod
    def concatenate(parts: Iterable["Games"]) -> "Games":
        """Join data sets of one board size. Either all or none must have recorded rewards."""
        parts = list(parts)
        recorded = [part.recorded_rewards for part in parts if part.recorded_rewards is not None]
        if len({part.size for part in parts}) != 1 or 0 < len(recorded) < len(parts):
            raise OthelloError(
                "to be joined, data sets need one board size, and recorded rewards in all or none"
            )
        return Games(
            np.concatenate([part.moves for part in parts]),
            size=parts[0].size,
            players=np.concatenate([part.players for part in parts]),
            seeds=np.concatenate([part.seeds for part in parts]),
            opening_plies=np.concatenate([part.opening_plies for part in parts]),
            recorded_rewards=np.concatenate(recorded) if recorded else None,
        )

    @property
    def move_count(self) -> int:
        """The total number of moves, which is the number of transitions before augmentation."""
        return int(np.count_nonzero(self.moves != NO_MOVE))

    def __len__(self) -> int:
        return len(self.moves)

    def __iter__(self) -> Iterator[Game]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Game: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Games": ...
    def __getitem__(self, index: Any) -> "Game | Games":
        moves, players, seeds = self.moves[index], self.players[index], self.seeds[index]
        given = self.opening_plies[index]
        if moves.ndim == 1:
            actions = tuple(moves[moves != NO_MOVE].tolist())
            return Game(self.size, actions, players[0], players[1], int(seeds), int(given))
        recorded = None if self.recorded_rewards is None else self.recorded_rewards[index]
        return Games(
            moves,
            size=self.size,
            players=players,
            seeds=seeds,
            opening_plies=given,
            recorded_rewards=recorded,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Games) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    def __repr__(self) -> str:
        return f"<Games: {len(self):,} on {self.size}x{self.size}, {self.move_count:,} moves>"

    def _repr_html_(self) -> str:
        title = f"{len(self):,} games on {self.size}x{self.size}, {self.move_count:,} moves"
        return html_table(title, summaries.HEADER, summaries.results(self.players, self.discs))


def _opening_plies(given: Any, moves: np.ndarray) -> np.ndarray:
    given = np.broadcast_to(given, len(moves))
    if given.dtype.kind not in "iu" or ((given < 0) | (given > moves.shape[1])).any():
        raise OthelloError(f"an opening has a whole number of plies, from 0 to {moves.shape[1]}")
    return given.astype(np.int8)


def _padded(moves: Sequence[Sequence[int]] | np.ndarray, size: int) -> np.ndarray:
    longest = longest_game(size)
    if not isinstance(moves, np.ndarray):
        if any(len(game) > longest for game in moves):
            raise OthelloError(f"a {size}x{size} game has at most {longest} moves")
        rows = [[*game, *[NO_MOVE] * (longest - len(game))] for game in moves]
        moves = np.array(rows) if rows else np.empty((0, longest), np.int8)
    if moves.shape[1:] != (longest,) or moves.dtype.kind != "i":
        raise OthelloError(
            f"moves must be integers of shape (games, {longest}), not {moves.dtype} {moves.shape}"
        )
    # Clip first, so that a large number stays illegal instead of wrapping around in int8.
    return np.clip(moves, NO_MOVE - 1, size * size).astype(np.int8, order="C")
