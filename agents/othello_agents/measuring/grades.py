"""Grading an agent's moves against the exact values of a test set."""

import functools
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from othello_agents.measuring import plots
from othello_agents.measuring.display import embedded
from othello_agents.measuring.moves import Mistakes, Moves, MoveStats, ReviewedMove, stats_table
from othello_agents.measuring.positions import TestSet, config_for, shipped_positions
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.display.markdown import escape
from othello_gym.display.progress import track
from othello_gym.engine import symmetry
from othello_gym.errors import check_int
from othello_gym.system import storage
from othello_gym.system.log import printable

FORMAT = storage.Format("grade", 1)

_BATCH_SIZE = 64


@dataclass(frozen=True, repr=False)
class Grade:
    """How close an agent's moves are to perfect play.

    Attributes:
        agent: The agent's label.
        edition: The edition of the test set. Only grades of the same edition are comparable.
        overall: The number of `positions`, the share of `best` moves, the mean `discs_lost`, and
            the share of `blunders`.
        by_phase: The same for each phase of the game.
        by_move: The same for each move number.
        seconds_per_move: The mean time that the agent took.
        size: The board size.
        moves: The agent's move in each position, in the orientation that it was shown.
    """

    agent: str
    edition: int
    overall: MoveStats
    by_phase: dict[str, MoveStats]
    by_move: dict[int, MoveStats]
    seconds_per_move: float
    size: int = 6
    moves: Moves = field(default_factory=Moves)

    def worst(self, count: int = 10) -> Mistakes:
        """Return the `count` moves that lost the most discs, worst first."""
        return self.moves.worst(count)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON. The time is left out, so that a seed reproduces them."""
        return FORMAT.stamp(
            {
                "agent": self.agent,
                "size": self.size,
                "edition": self.edition,
                "overall": self.overall._asdict(),
                "by_phase": {name: stats._asdict() for name, stats in self.by_phase.items()},
                "by_move": {str(move): stats._asdict() for move, stats in self.by_move.items()},
            }
        )

    def __str__(self) -> str:
        return f"{printable(self.agent)} against perfect play\n\n{self._table()}"

    def _repr_markdown_(self) -> str:
        picture = embedded(
            "Move quality through the game", plots.png(plots.grades({self.agent: self.by_move}))
        )
        return f"**{escape(self.agent)}** against perfect play\n\n{self._table()}\n\n{picture}"

    def _table(self) -> str:
        return stats_table("Phase", self.by_phase | {"all": self.overall})

    def __repr__(self) -> str:
        stats = f"{self.overall.best:.1%} best moves, {self.overall.discs_lost:.2f} discs lost"
        return f"<Grade of {printable(self.agent)} on {self.size}x{self.size}: {stats}>"


def grade(
    agent: AgentLike, *, size: int | None = None, seed: int = 0, progress: bool = True
) -> Grade:
    """Compare an agent's moves with perfect play, on a fixed set of solved positions.

    An agent with a `see_game` method is shown the game that led to each position.

    Args:
        agent: A spec, an agent or a model.
        size: 6 for positions from all phases of the game, or 8 for endgames. By default the agent's
            own size, or else 6.
        seed: Seeds the agent, and the random orientation in which each position is shown.
        progress: Whether to show progress.

    Returns:
        The share of best moves, the discs lost and the blunders, overall and by phase.
    """
    with Player(agent) as loaded, loaded.seated(check_int("seed", seed, 0)) as player:
        size = (getattr(player.agent, "size", None) or 6) if size is None else size
        phases, test_set = config_for(size).phases, shipped_positions(size)
        turns = np.random.default_rng(seed).integers(len(symmetry.ALL), size=len(test_set.boards))
        games = None
        if player.sees_games:
            turns, games = _games_from_start(test_set, turns)
            boards = [functools.reduce(Board.play, actions, start) for start, actions in games]
        else:  # such an agent never sees the colour, so passes may be ignored
            observations = symmetry.transform_each(test_set.boards, turns)
            boards = [Board.from_array(x, int(np.count_nonzero(x)) % 2) for x in observations]
        actions, seconds = _play(player, boards, games, progress)
    values = symmetry.transform_each(test_set.values, turns).tolist()
    moves = Moves(map(ReviewedMove.among, values, boards, actions))

    def stats(numbers: Sequence[int]) -> MoveStats:
        return MoveStats.of([move for move in moves if move.number in numbers])

    by_phase = {name: stats(numbers) for name, numbers in phases.items()}
    by_move = {number: stats([number]) for number in sorted({move.number for move in moves})}
    overall = MoveStats.of(moves)
    return Grade(player.label, test_set.edition, overall, by_phase, by_move, seconds, size, moves)


def _games_from_start(test_set: TestSet, turns: np.ndarray) -> tuple[np.ndarray, list[GameSoFar]]:
    """Return a symmetry for each position, and the game that leads to it in that orientation.

    Only four of a position's eight orientations can arise from the start position. Where `turns`
    asks for one of the others, its neighbour is taken: odd symmetries mirror the start position.
    """
    start = Board(size=test_set.boards.shape[1])
    mirrored = [game[0] not in start.legal_moves for game in test_set.games]
    turns = turns - turns % 2 + mirrored
    images = symmetry.destinations(start.size)[turns]
    return turns, [
        (start, x[game].tolist()) for x, game in zip(images, test_set.games, strict=True)
    ]


def _play(
    player: Player, boards: list[Board], games: list[GameSoFar] | None, progress: bool
) -> tuple[list[int], float]:
    """Return the player's action on each board, and its mean time per move in seconds."""
    own, other = np.array([board.bitboards for board in boards]).T
    colors, size = np.array([board.to_play for board in boards]), boards[0].size

    def choose(part: slice) -> list[int]:
        history = games and games[part]
        return player.choose(own[part], other[part], colors[part], size, games=history).tolist()

    choose(slice(1))  # keeps compilation out of the measured time
    actions, started = list[int](), time.perf_counter()
    with track(f"Grading {player.label}", len(boards), show=progress) as advance:
        for start in range(0, len(boards), _BATCH_SIZE):
            actions += choose(slice(start, start + _BATCH_SIZE))
            advance(len(actions) - start)
    return actions, (time.perf_counter() - started) / len(boards)
