"""Grading an agent's moves against the exact values of a test set."""

import functools
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from othello_agents.measuring import plots
from othello_agents.measuring.display import embedded
from othello_agents.measuring.moves import (
    Mistakes,
    Moves,
    MoveStats,
    ReviewedMove,
    number_of,
    stats_table,
)
from othello_agents.measuring.positions import TestSet, config_for, shipped_positions
from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import ILLEGAL, GameSoFar, Player
from othello_gym.board import Board
from othello_gym.display.markdown import escape
from othello_gym.display.progress import track
from othello_gym.engine import symmetry
from othello_gym.errors import check_choice, check_int
from othello_gym.play.batches import ILLEGAL_RULES, random_moves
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
        moves: The agent's move in each position, in the orientation that it was shown. Forfeited
            positions count in the figures, but are not among these.
        illegal: What an illegal answer did: "raise", "forfeit" or "random".
        illegal_moves: The number of illegal answers.
    """

    agent: str
    edition: int
    overall: MoveStats
    by_phase: dict[str, MoveStats]
    by_move: dict[int, MoveStats]
    seconds_per_move: float
    size: int = 6
    moves: Moves = field(default_factory=Moves)
    illegal: str = "raise"
    illegal_moves: int = 0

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
                "illegal": self.illegal,
                "illegal_moves": self.illegal_moves,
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
        effect = "is a blunder" if self.illegal == "forfeit" else "became a random move"
        note = f"\n\nIllegal answers: {self.illegal_moves:,}; each {effect}."
        table = stats_table("Phase", self.by_phase | {"all": self.overall})
        return table if self.illegal == "raise" else table + note

    def __repr__(self) -> str:
        stats = f"{self.overall.best:.1%} best moves, {self.overall.discs_lost:.2f} discs lost"
        return f"<Grade of {printable(self.agent)} on {self.size}x{self.size}: {stats}>"


def grade(
    agent: AgentLike,
    *,
    size: int | None = None,
    seed: int = 0,
    sample: int | None = None,
    illegal: str = "raise",
    progress: bool = True,
) -> Grade:
    """Compare an agent's moves with perfect play, on a fixed set of solved positions.

    An agent with a `see_game` method is shown the game that led to each position.

    Args:
        agent: A spec, an agent or a model.
        size: 6 for positions from all phases of the game, or 8 for endgames. By default the agent's
            own size, or else 6.
        seed: Seeds the agent, and the random orientation in which each position is shown.
        sample: Grade on only this many positions, which `seed` chooses.
        illegal: What an illegal answer does: "raise" stops the grading, "forfeit" counts as a
            blunder that loses every disc, and "random" grades a random legal move instead.
        progress: Whether to show progress.

    Returns:
        The share of best moves, the discs lost and the blunders, overall and by phase.
    """
    illegal = check_choice("rule for illegal answers", illegal, ILLEGAL_RULES)
    with Player(agent) as loaded, loaded.seated(check_int("seed", seed, 0)) as player:
        size = (getattr(player.agent, "size", None) or 6) if size is None else size
        phases, test_set = config_for(size).phases, shipped_positions(size)
        rng = np.random.default_rng(seed)
        if sample is not None:
            kept = np.sort(rng.permutation(len(test_set.boards))[: check_int("sample", sample)])
            lines = [test_set.games[index] for index in kept]
            test_set = TestSet(
                test_set.boards[kept], test_set.values[kept], test_set.edition, lines
            )
        turns = rng.integers(len(symmetry.ALL), size=len(test_set.boards))
        games = None
        if player.sees_games:
            turns, games = _games_from_start(test_set, turns)
            boards = [functools.reduce(Board.play, actions, start) for start, actions in games]
        else:  # such an agent never sees the colour, so passes may be ignored
            observations = symmetry.transform_each(test_set.boards, turns)
            boards = [Board.from_array(x, int(np.count_nonzero(x)) % 2) for x in observations]
        actions, seconds = _play(player, boards, games, illegal == "raise", not sample, progress)
    wrong = actions == ILLEGAL
    if illegal == "random":
        own, other = np.array([board.bitboards for board in boards])[wrong].T
        actions[wrong] = random_moves(own, other, size, rng)
    values = symmetry.transform_each(test_set.values, turns)
    moves, rows = Moves(), []
    for row, board, action in zip(values, boards, actions.tolist(), strict=True):
        if action == ILLEGAL:
            rows.append((False, np.nanmax(row) + size * size, True))
        else:
            moves.append(move := ReviewedMove.among(row, board, action))
            rows.append((not move.discs_lost, move.discs_lost, move.blunder))
    table, numbers = np.array(rows, float), np.array([number_of(board) for board in boards])

    def stats(groups: Mapping[Any, Any]) -> dict[Any, MoveStats]:
        chosen = {key: table[np.isin(numbers, group)] for key, group in groups.items()}
        return {k: MoveStats(len(x), *x.mean(axis=0).tolist()) for k, x in chosen.items() if len(x)}

    by_move = stats({number: number for number in np.unique(numbers).tolist()})
    figures = stats({"all": numbers})["all"], stats(phases), by_move, seconds, size
    return Grade(player.label, test_set.edition, *figures, moves, illegal, int(wrong.sum()))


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
    player: Player,
    boards: list[Board],
    games: list[GameSoFar] | None,
    strict: bool,
    warm_up: bool,
    progress: bool,
) -> tuple[np.ndarray, float]:
    """Return the player's action on each board, and its mean time per move in seconds."""
    own, other = np.array([board.bitboards for board in boards]).T
    colors, size = np.array([board.to_play for board in boards]), boards[0].size

    def choose(part: slice) -> list[int]:
        positions, history = (own[part], other[part], colors[part]), games and games[part]
        return player.choose(*positions, size, games=history, strict=strict).tolist()

    if warm_up:  # keeps compilation out of the measured time
        choose(slice(1))
    actions, started = list[int](), time.perf_counter()
    with track(f"Grading {player.label}", len(boards), show=progress) as advance:
        for start in range(0, len(boards), _BATCH_SIZE):
            actions += choose(slice(start, start + _BATCH_SIZE))
            advance(len(actions) - start)
    return np.array(actions), (time.perf_counter() - started) / len(boards)
