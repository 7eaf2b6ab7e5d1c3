"""An agent's moves against the exact values of a test set."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from othello_agents.measuring import plots
from othello_agents.measuring.display import embedded
from othello_agents.measuring.moves import Marks, Mistakes, Moves, ReviewedMove, marks_table
from othello_agents.measuring.positions import recipe_for, shipped_positions
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player
from othello_gym.board import Board
from othello_gym.display.markdown import escape
from othello_gym.display.progress import track
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import check_int
from othello_gym.system import storage
from othello_gym.system.log import printable

FORMAT = storage.Format("grade", 1)

_AT_ONCE = 64


@dataclass(frozen=True, repr=False)
class Grade:
    """How far an agent is from perfect."""

    agent: str
    edition: int
    """Of the test set."""
    overall: Marks
    by_phase: dict[str, Marks]
    by_move: dict[int, Marks]
    seconds_per_move: float
    size: int = 6
    moves: Moves = field(default_factory=Moves)
    """Its move in each position, on the board as it was shown."""

    def worst(self, count: int = 10) -> Mistakes:
        """The moves that lost the most discs, worst first."""
        return self.moves.worst(count)

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON, without the time, so that a seed repeats them."""
        return FORMAT.stamp(
            {
                "agent": self.agent,
                "size": self.size,
                "edition": self.edition,
                "overall": self.overall._asdict(),
                "by_phase": {name: marks._asdict() for name, marks in self.by_phase.items()},
                "by_move": {str(move): marks._asdict() for move, marks in self.by_move.items()},
            }
        )

    def __str__(self) -> str:
        return f"{printable(self.agent)} against perfect play\n\n{self._table()}"

    def _repr_markdown_(self) -> str:
        picture = embedded("Marks by move", plots.png(plots.grades({self.agent: self.by_move})))
        return f"**{escape(self.agent)}** against perfect play\n\n{self._table()}\n\n{picture}"

    def _table(self) -> str:
        return marks_table("Phase", self.by_phase | {"all": self.overall})

    def __repr__(self) -> str:
        marks = f"{self.overall.best:.1%} best moves, {self.overall.discs_lost:.2f} discs lost"
        return f"<Grade of {printable(self.agent)} on {self.size}x{self.size}: {marks}>"


def grade(
    agent: AgentLike, *, size: int | None = None, seed: int = 0, progress: bool = True
) -> Grade:
    """Ask an agent for its move in each position of a test set, in a seeded orientation.

    Args:
        size: 6, for positions from all through the game, or 8, for endgames. By default the
            agent's own size if it has one, and else 6.
    """
    with Player(agent) as built, built.seated(check_int("seed", seed, 0)) as player:
        return _grade(player, size, seed, progress)


def _grade(player: Player, size: int | None, seed: int, progress: bool) -> Grade:
    size = (getattr(player.agent, "size", None) or 6) if size is None else size
    phases, positions = recipe_for(size).phases, shipped_positions(size)
    count = len(positions.boards)
    turns = np.random.default_rng(seed).integers(len(symmetry.ALL), size=count)
    boards, values = (symmetry.transform_each(x, turns) for x in positions[:2])
    numbers = np.count_nonzero(boards, axis=(1, 2)) - 3
    colors = 1 - numbers % 2  # right but for passes; no value depends on the colour
    actions, seconds = _ask(player, boards, colors, progress)
    moves = Moves(
        ReviewedMove.among(row, Board.from_array(cells, color), action)
        for cells, color, action, row in zip(boards, colors, actions, values.tolist(), strict=True)
    )

    def marks(wanted: Sequence[int]) -> Marks:
        return Marks.of([move for move in moves if move.number in wanted])

    by_phase = {name: marks(wanted) for name, wanted in phases.items()}
    by_move = {number: marks([number]) for number in np.unique(numbers).tolist()}
    overall = Marks.of(moves)
    return Grade(player.label, positions.edition, overall, by_phase, by_move, seconds, size, moves)


def _ask(
    player: Player, boards: np.ndarray, colors: np.ndarray, progress: bool
) -> tuple[list[int], float]:
    """The player's actions, and its mean seconds for one."""
    (own, other), (count, size, _) = arrays.to_bitboards(boards), boards.shape
    player.choose(own[:1], other[:1], colors[:1], size)  # keeps compiling out of the time
    actions, started = list[int](), time.perf_counter()
    with track(f"Grading {player.label}", count, show=progress) as advance:
        for part in (slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE)):
            actions += player.choose(own[part], other[part], colors[part], size).tolist()
            advance(len(own[part]))
    return actions, (time.perf_counter() - started) / count
