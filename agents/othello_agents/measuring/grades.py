"""An agent's moves against the exact values of the test set."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from othello_agents.measuring.positions import shipped_positions
from othello_gym import storage
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import Player
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import whole
from othello_gym.markdown import printable, table
from othello_gym.progress import track

FORMAT = storage.Format("grade", 1)
PHASES = {"opening": range(1, 13), "middle": range(13, 23), "end": range(23, 33)}
"""By the number of the move to be played."""

_AT_ONCE = 64


class Marks(NamedTuple):
    """How an agent did on some positions."""

    positions: int
    best: float
    """The share of moves that lose no disc."""
    discs_lost: float
    """The mean loss against the best move, in discs of the final lead."""
    blunders: float
    """The share of all moves that turn a win into a draw or a loss, or a draw into a loss."""


@dataclass(frozen=True)
class Grade:
    """How far an agent is from perfect."""

    agent: str
    edition: int
    """Of the test set."""
    overall: Marks
    by_phase: dict[str, Marks]
    by_move: dict[int, Marks]
    seconds_per_move: float

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON, without the time, so that a seed repeats them."""
        return FORMAT.stamp(
            {
                "agent": self.agent,
                "edition": self.edition,
                "overall": self.overall._asdict(),
                "by_phase": {name: marks._asdict() for name, marks in self.by_phase.items()},
                "by_move": {str(move): marks._asdict() for move, marks in self.by_move.items()},
            }
        )

    def __str__(self) -> str:
        rows = [
            [name, m.positions, f"{m.best:.1%}", f"{m.discs_lost:.2f}", f"{m.blunders:.1%}"]
            for name, m in (self.by_phase | {"all": self.overall}).items()
        ]
        header = ["Phase", "Positions", "Best moves", "Discs lost", "Win or draw thrown away"]
        return f"{printable(self.agent)} against perfect play\n\n{table(header, rows)}"


def grade(agent: AgentLike, *, seed: int = 0, progress: bool = True) -> Grade:
    """Ask a 6x6 agent for its move in each position of the test set, in a seeded orientation."""
    player, positions = Player(agent).seated(whole("seed", seed, 0)), shipped_positions()
    count = len(positions.boards)
    turns = symmetry.sources(6)[np.random.default_rng(seed).integers(len(symmetry.ALL), size=count)]
    boards = np.take_along_axis(positions.boards.reshape(count, -1), turns, axis=1).reshape(
        -1, 6, 6
    )
    values = np.take_along_axis(positions.values, turns, axis=1)
    own, other = arrays.to_bitboards(boards)
    numbers = np.count_nonzero(boards, axis=(1, 2)) - 3
    colors = 1 - numbers % 2  # right but for passes, and only for error messages
    player.choose(own[:1], other[:1], colors[:1], 6)  # keeps loading and compiling out of the time
    actions, started = np.empty(count, np.int64), time.perf_counter()
    with track(f"Grading {player.label}", count, show=progress) as advance:
        for part in (slice(start, start + _AT_ONCE) for start in range(0, count, _AT_ONCE)):
            actions[part] = player.choose(own[part], other[part], colors[part], 6)
            advance(len(actions[part]))
    seconds = (time.perf_counter() - started) / count
    best, played = np.nanmax(values, axis=1), values[np.arange(count), actions]

    def marks(moves: Any) -> Marks:
        chosen = np.isin(numbers, moves)
        lost, thrown = (best - played)[chosen], (np.sign(best) > np.sign(played))[chosen]
        return Marks(len(lost), float((lost == 0).mean()), float(lost.mean()), float(thrown.mean()))

    by_phase = {name: marks(moves) for name, moves in PHASES.items()}
    by_move = {move: marks(move) for move in np.unique(numbers).tolist()}
    return Grade(player.label, positions.edition, marks(numbers), by_phase, by_move, seconds)
