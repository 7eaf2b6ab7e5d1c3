"""The test sets: positions with every move's exact value. Nothing trains on them."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from othello_agents.networks.weights import SHIPPED
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import Solver
from othello_gym.board import Board
from othello_gym.engine import rules
from othello_gym.errors import DataError, check_choice
from othello_gym.play.collection import collect
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("positions", 1)


class Recipe(NamedTuple):
    """How the set of one board size is made."""

    file: str
    command: str
    edition: int
    """Changes whenever the set does. Grades compare only within an edition."""
    players: tuple[str, ...]
    games: int
    """Of each pairing of the players."""
    seed: int
    """No default of ours, so that no training run plays these games."""
    quotas: dict[int, int]
    """Positions by the moves played. Each move earlier at least doubles the time to solve one."""
    phases: dict[str, range]
    """By the number of the move to be played."""


_RECIPES = {
    6: Recipe(
        "positions.json",
        "othello build positions",
        edition=1,
        players=("mcts:10", "mcts:100", "mcts:1000"),
        games=400,
        seed=6_006_006,
        quotas={5: 2, 6: 4, 7: 10, 8: 24, 9: 50, 10: 80} | dict.fromkeys(range(11, 31), 100),
        phases={"opening": range(1, 13), "middle": range(13, 23), "end": range(23, 33)},
    ),
    8: Recipe(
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
GRADED_SIZES = tuple(_RECIPES)


class Positions(NamedTuple):
    boards: np.ndarray
    """int8 `(n, size, size)`, in the view of the player to act."""
    values: np.ndarray
    """float `(n, size * size)`: each legal move's final lead in discs, NaN for the others."""
    edition: int


def recipe_for(size: int) -> Recipe:
    return _RECIPES[check_choice("size of graded positions", size, GRADED_SIZES)]


def choose_positions(size: int, workers: int | None, progress: bool) -> list[Board]:
    """Distinct positions with a choice of moves, each from another game, latest first."""
    recipe = recipe_for(size)
    pairings = [(black, white) for black in recipe.players for white in recipe.players]
    games = collect(
        pairings,
        games=recipe.games,
        size=size,
        seed=recipe.seed,
        workers=workers,
        progress=progress,
    )
    shuffled = iter(games[np.random.default_rng(recipe.seed).permutation(len(games))])
    chosen: dict[Board, None] = {}
    for played, quota in sorted(recipe.quotas.items(), reverse=True):
        enough = len(chosen) + quota
        while len(chosen) < enough:
            board = functools.reduce(Board.play, next(shuffled).moves[:played], Board(size=size))
            if len(board.legal_moves) > 1:
                chosen[solved_cache.canonical(board)[0]] = None
    return list(chosen)


def build_positions(
    out: PathLike, *, size: int = 6, workers: int | None = None, progress: bool = True
) -> None:
    """Choose and solve a set into a file. The same call goes on where it stopped."""
    recipe, out = recipe_for(size), Path(out)
    if out.exists() and FORMAT.read(out).get("command") != recipe.command:
        raise DataError(f"{out} holds the positions of another board size; choose another file")
    positions = solved_cache.Ledger(
        FORMAT, out, {"command": recipe.command, "edition": recipe.edition}
    )
    solver = Solver(size, rules.longest_game(size) - min(recipe.quotas), workers=workers)

    def values(board: Board) -> str:
        return " ".join(f"{board.square(a)}={v}" for a, v in solver.move_values(board).items())

    positions.fill("Positions", choose_positions(size, workers, progress), values, progress)
    positions.write(complete=True)


def load_positions(path: Path) -> Positions:
    content = solved_cache.read_complete(FORMAT, path)
    with storage.reading(path):
        boards = [Board(text) for text in content["positions"]]
        values = np.full((len(boards), boards[0].size ** 2), np.nan)
        for row, board, moves in zip(values, boards, content["positions"].values(), strict=True):
            for square, value in (move.split("=") for move in moves.split()):
                row[board.action(square)] = int(value)
        return Positions(np.stack([b.to_array() for b in boards]), values, content["edition"])


@functools.cache
def shipped_positions(size: int = 6) -> Positions:
    return load_positions(SHIPPED / recipe_for(size).file)
