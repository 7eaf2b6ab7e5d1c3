"""Played moves compared with the best moves, as grades and reviews return them."""

import html
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from othello_gym.board import COLOR_NAMES, Board
from othello_gym.display.markdown import table
from othello_gym.errors import check_int
from othello_gym.game import drawing
from othello_gym.system.log import printable

_ESTIMATES = "Values marked est. are estimated by a search, because they take too long to solve."


@dataclass
class ReviewedMove:
    """A move compared with the best one. Values are the mover's final lead in discs."""

    number: int
    """The move's number in its game, from 1."""
    board: Board
    """The position before the move."""
    action: int
    """The move that was played."""
    value: int
    """The value of that move."""
    best_action: int
    """A move with the highest value."""
    best_value: int
    """The highest value."""
    exact: bool = True
    """Whether the values are proven. If not, they are a search's estimates."""
    game: int | None = None
    """The index of its game, where several were reviewed."""
    player: str | None = None
    """The mover's label, where the game has one."""

    @classmethod
    def among(cls, values: Sequence[float] | np.ndarray, board: Board, action: int) -> Self:
        """A move, given the value of each action on its board; NaN for the illegal ones."""
        best = int(np.nanargmax(values))
        value, best_value = round(values[action]), round(values[best])
        best = action if value == best_value else best
        return cls(number_of(board), board, action, value, best, best_value)

    @property
    def discs_lost(self) -> int:
        """How much lower its value is than the best move's."""
        return self.best_value - self.value

    @property
    def blunder(self) -> bool:
        """Whether it is proven to throw away a win or a draw."""
        return self.exact and bool(np.sign(self.best_value) > np.sign(self.value))

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON."""
        return vars(self) | {"board": self.board.to_text(), "to_play": self.board.to_play}

    def __str__(self) -> str:
        notes = ["", *_notes(self)]
        lines = itertools.zip_longest(str(self.board).splitlines()[:-1], notes, fillvalue="")
        return "\n".join(f"{row}   {note}".rstrip() for row, note in lines)

    def _repr_html_(self) -> str:
        values = {self.action: self.value, self.best_action: self.best_value}
        picture = drawing.to_html(self.board, values, mark=self.action, width=230)
        notes = "<br>".join(map(html.escape, _notes(self)))
        return f'<div style="display:inline-block;margin:6px">{picture}<br>{notes}</div>'


class MoveStats(NamedTuple):
    """The quality of a player's moves in some positions."""

    positions: int
    best: float
    """The share of moves that lose no disc."""
    discs_lost: float
    """The mean loss against the best move, in discs of the final lead."""
    blunders: float
    """The share of all moves that turn a win into a draw or a loss, or a draw into a loss."""

    @classmethod
    def of(cls, moves: Sequence[ReviewedMove]) -> "MoveStats":
        items = [(not move.discs_lost, move.discs_lost, move.blunder) for move in moves]
        return cls(len(moves), *np.mean(items, axis=0).tolist())


def stats_table(title: str, stats: dict[str, MoveStats], counted: str = "Positions") -> str:
    rows = [
        [name, f"{m.positions:,}", f"{m.best:.1%}", f"{m.discs_lost:.2f}", f"{m.blunders:.1%}"]
        for name, m in stats.items()
    ]
    return table([title, counted, "Best moves", "Discs lost", "Blunders"], rows)


class Mistakes(list[ReviewedMove]):
    """A list of moves that shows their boards."""

    def __str__(self) -> str:
        return "\n\n".join(map(str, self)) or "No mistakes."

    def _repr_html_(self) -> str:
        return "".join(move._repr_html_() for move in self) or "No mistakes."


class Moves(list[ReviewedMove]):
    """A list of moves that prints as a table: one game move by move, several by player."""

    def worst(self, count: int = 10) -> Mistakes:
        """The moves that lost the most discs, worst first."""
        mistakes = [move for move in self if move.discs_lost]
        mistakes.sort(key=lambda move: (-move.discs_lost, -move.blunder))
        return Mistakes(mistakes[: check_int("count", count, 0)])

    def by_player(self) -> dict[str, MoveStats]:
        """Each player's statistics, without forced moves. Estimated moves are listed apart."""
        groups: dict[str, list[ReviewedMove]] = {}
        for move in self:
            if len(move.board.legal_moves) > 1:
                name = move.player or COLOR_NAMES[move.board.to_play]
                groups.setdefault(name + " (estimated)" * (not move.exact), []).append(move)
        return {name: MoveStats.of(groups[name]) for name in sorted(groups)}

    def __str__(self) -> str:
        if not self:
            return "No moves."
        numbers = [move.number for move in self]
        if self[0].game is None and len(set(numbers)) == len(self):
            return _move_by_move(self)
        span = f"Moves {min(numbers)} to {max(numbers)}, without forced moves."
        span += " A blunder gives away a win or a draw."
        return f"{span}\n\n{stats_table('Player', self.by_player(), 'Moves')}"

    def _repr_markdown_(self) -> str:
        return str(self)


def number_of(board: Board) -> int:
    """The number of the move to be played, from 1. Passes do not count."""
    return sum(board.discs) - 3


def _move_by_move(moves: Moves) -> str:
    rows, lost = [], dict[bool, dict[int, int]]()
    for move in moves:
        board = move.board
        better = f"{board.square(move.best_action)} {_signed(move, move.best_value)}"
        loss = [better, move.discs_lost] if move.discs_lost else ["", ""]
        played = [board.square(move.action) + mark_of(move), _signed(move, move.value)]
        rows.append([move.number, COLOR_NAMES[board.to_play], *played, *loss])
        sums = lost.setdefault(move.exact, {})
        sums[board.to_play] = sums.get(board.to_play, 0) + move.discs_lost
    parts = [table(["#", "Player", "Move", "Value", "Better", "Discs lost"], rows, left=3)]
    for exact, title in ((True, "Discs lost"), (False, f"{_ESTIMATES} Estimated discs lost")):
        if exact in lost:
            items = (f"{COLOR_NAMES[color]} {lost[exact][color]}" for color in sorted(lost[exact]))
            parts.append(f"{title}: {', '.join(items)}")
    return "\n\n".join(parts)


def _notes(move: ReviewedMove) -> list[str]:
    board, color = move.board, COLOR_NAMES[move.board.to_play]
    where = f"Move {move.number}" + ("" if move.game is None else f" of game {move.game}")
    return [
        f"{where}, {color}" + (f" ({printable(move.player)})" if move.player else ""),
        f"Played {board.square(move.action)}{mark_of(move)} {_signed(move, move.value)}",
        f"Best {board.square(move.best_action)} {_signed(move, move.best_value)}",
        f"{move.discs_lost} discs lost" + ", estimated" * (not move.exact),
    ]


def mark_of(move: ReviewedMove) -> str:
    """`?` for a move that loses discs, and `??` for one that throws away a win or a draw."""
    return "??" if move.blunder else "?" if move.discs_lost else ""


def _signed(move: ReviewedMove, value: int) -> str:
    return f"{'' if move.exact else 'est. '}{value:+d}"
