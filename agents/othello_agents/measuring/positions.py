"""The test set: 6x6 positions with every move's exact value. Nothing trains on it."""

import functools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from othello_agents.search.solver import ledger
from othello_agents.search.solver.solver import Solver
from othello_agents.training.weights import SHIPPED
from othello_gym import storage
from othello_gym.board import Board
from othello_gym.play.collection import collect
from othello_gym.storage import PathLike

FORMAT = storage.Format("positions", 1)
EDITION = 1
"""Changes whenever the set does. Grades compare only within an edition."""

# Positions by the number of moves played. Each move earlier doubles the time to solve one.
_QUOTAS = {5: 2, 6: 4, 7: 10, 8: 24, 9: 50, 10: 80} | dict.fromkeys(range(11, 31), 100)
_PLAYERS = ("mcts:10", "mcts:100", "mcts:1000")
_GAMES_PER_PAIRING = 400
_SEED = 6_006_006  # no default of ours, so that no training run plays these games


class Positions(NamedTuple):
    boards: np.ndarray
    """int8 `(n, 6, 6)`, in the view of the player to act."""
    values: np.ndarray
    """float `(n, 36)`: each legal move's final lead in discs, NaN for the others."""
    edition: int


def choose_positions(*, workers: int | None = None, progress: bool = True) -> list[Board]:
    """Distinct positions with a choice of moves, each from another game, latest first."""
    pairings = [(black, white) for black in _PLAYERS for white in _PLAYERS]
    games = collect(
        pairings, games=_GAMES_PER_PAIRING, seed=_SEED, workers=workers, progress=progress
    )
    shuffled = iter(games[np.random.default_rng(_SEED).permutation(len(games))])
    chosen: dict[Board, None] = {}
    for played, quota in sorted(_QUOTAS.items(), reverse=True):
        enough = len(chosen) + quota
        while len(chosen) < enough:
            board = functools.reduce(Board.play, next(shuffled).moves[:played], Board())
            if len(board.legal_moves) > 1:
                chosen[ledger.canonical(board)[0]] = None
    return list(chosen)


def build_positions(out: PathLike, *, workers: int | None = None, progress: bool = True) -> None:
    """Choose and solve the set into a file. The same call goes on where it stopped."""
    solver = Solver.for_board(Board(), workers=workers)
    about = {"command": "othello build positions", "edition": EDITION}
    positions = ledger.Ledger(FORMAT, Path(out), about)

    def values(board: Board) -> str:
        return " ".join(f"{board.square(a)}={v}" for a, v in solver.move_values(board).items())

    positions.fill(
        "Positions", choose_positions(workers=workers, progress=progress), values, progress
    )
    positions.write(complete=True)


def load_positions(path: Path) -> Positions:
    content = ledger.read_complete(FORMAT, path)
    with storage.reading(path):
        boards = [Board(text) for text in content["positions"]]
        values = np.full((len(boards), 36), np.nan)
        for row, board, moves in zip(values, boards, content["positions"].values(), strict=True):
            for square, value in (move.split("=") for move in moves.split()):
                row[board.action(square)] = int(value)
        return Positions(np.stack([b.to_array() for b in boards]), values, content["edition"])


@functools.cache
def shipped_positions() -> Positions:
    return load_positions(SHIPPED / "positions.json")
