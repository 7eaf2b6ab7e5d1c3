"""The test sets for grading: positions with the exact value of every move."""

import functools
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from othello_agents.networks.weights import SHIPPED
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import Solver
from othello_gym.board import Board
from othello_gym.engine import rules, symmetry
from othello_gym.errors import DataError, check_choice
from othello_gym.play.collection import collect
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("positions", 1)


class TestSetConfig(NamedTuple):
    """How the test set of one board size is generated."""

    file: str
    command: str
    edition: int
    """Changes whenever the positions do. Only grades of the same edition are comparable."""
    players: tuple[str, ...]
    games: int
    """The number of games for each pairing of the players."""
    seed: int
    """Differs from all default seeds, so that no training run plays these games."""
    quotas: dict[int, int]
    """How many positions to take after each number of moves. Early ones are slow to solve."""
    phases: dict[str, range]
    """The move numbers that belong to each phase of the game."""


_CONFIGS = {
    6: TestSetConfig(
        "positions.json",
        "othello build positions",
        edition=1,
        players=("mcts:10", "mcts:100", "mcts:1000"),
        games=400,
        seed=6_006_006,
        quotas={5: 2, 6: 4, 7: 10, 8: 24, 9: 50, 10: 80} | dict.fromkeys(range(11, 31), 100),
        phases={"opening": range(1, 13), "middle": range(13, 23), "end": range(23, 33)},
    ),
    8: TestSetConfig(
        "positions-8x8.json",
        "othello build positions --size 8",
        edition=1,
        players=("mcts:100", "mcts:200"),  # close in strength, or most endings are long decided
        games=350,
        seed=8_008_008,
        quotas={40: 20, 41: 40, 42: 80, 43: 100} | dict.fromkeys(range(44, 52), 120),
        phases={
            "20 to 17 empty": range(41, 45),
            "16 to 13 empty": range(45, 49),
            "12 to 9 empty": range(49, 53),
        },
    ),
}
GRADED_SIZES = tuple(_CONFIGS)


class TestSet(NamedTuple):
    """Solved positions, and the games that they come from."""

    boards: np.ndarray
    """int8 `(n, size, size)`, in the view of the player to act."""
    values: np.ndarray
    """float `(n, size * size)`: each legal move's final disc difference, NaN for the others."""
    edition: int
    games: list[list[int]]
    """The actions that lead to each board, from the start position or from its mirror image."""


def config_for(size: int) -> TestSetConfig:
    return _CONFIGS[check_choice("size of graded positions", size, GRADED_SIZES)]


def choose_positions(size: int, workers: int | None, progress: bool) -> dict[Board, list[int]]:
    """Choose distinct positions with several legal moves, each from a different game.

    Returns:
        For each position, latest first, the actions that lead to it.
    """
    config = config_for(size)
    pairings = [(black, white) for black in config.players for white in config.players]
    games = collect(
        pairings,
        games=config.games,
        size=size,
        seed=config.seed,
        workers=workers,
        progress=progress,
    )
    shuffled = iter(games[np.random.default_rng(config.seed).permutation(len(games))])
    chosen: dict[Board, list[int]] = {}
    for played, quota in sorted(config.quotas.items(), reverse=True):
        enough = len(chosen) + quota
        while len(chosen) < enough:
            moves = list(next(shuffled).moves[:played])
            board = functools.reduce(Board.play, moves, Board(size=size))
            if len(board.legal_moves) > 1:
                canonical, turn = solved_cache.canonical(board)
                chosen.setdefault(canonical, symmetry.destinations(size)[turn, moves].tolist())
    return chosen


def build_positions(
    out: PathLike, *, size: int = 6, workers: int | None = None, progress: bool = True
) -> None:
    """Choose and solve a test set and write it to a file. An interrupted call resumes."""
    config, out = config_for(size), storage.as_path(out)
    if out.exists() and FORMAT.read(out).get("command") != config.command:
        raise DataError(f"{out} holds the positions of another board size; choose another file")
    chosen = choose_positions(size, workers, progress)
    games = {board.to_text(): "".join(map(board.square, chosen[board])) for board in chosen}
    metadata = {"command": config.command, "edition": config.edition, "games": games}
    positions = solved_cache.SolvedCache(FORMAT, out, metadata)
    solver = Solver(size, rules.longest_game(size) - min(config.quotas), workers=workers)

    def values(board: Board) -> str:
        return " ".join(f"{board.square(a)}={v}" for a, v in solver.move_values(board).items())

    positions.fill("Positions", list(chosen), values, progress)
    positions.write(complete=True)


def load_positions(path: Path) -> TestSet:
    content = solved_cache.read_complete(FORMAT, path)
    with storage.reading(path):
        boards = [Board(text) for text in content["positions"]]
        values = np.full((len(boards), boards[0].size ** 2), np.nan)
        for row, board, moves in zip(values, boards, content["positions"].values(), strict=True):
            for square, value in (move.split("=") for move in moves.split()):
                row[board.action(square)] = int(value)
        actions = {boards[0].square(action): action for action in range(values.shape[1])}
        transcripts = (content.get("games", {}).get(text, "") for text in content["positions"])
        games = [[actions[name] for name in re.findall("..", text)] for text in transcripts]
        return TestSet(np.stack([b.to_array() for b in boards]), values, content["edition"], games)


@functools.cache
def shipped_positions(size: int = 6) -> TestSet:
    return load_positions(SHIPPED / config_for(size).file)
