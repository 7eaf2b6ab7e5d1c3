"""The opening book: exact values and best moves of early 6x6 positions."""

import functools
from collections.abc import Mapping
from typing import Any

from othello_agents.networks.weights import SHIPPED
from othello_agents.search.solver import solved_cache
from othello_agents.search.solver.solver import Solution, Solver
from othello_gym.board import Board
from othello_gym.engine import symmetry
from othello_gym.engine.rules import BLACK, WHITE
from othello_gym.errors import check_int
from othello_gym.play.openings import PLIES
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("book", 1)
DEFAULT_PLIES = 6


def build_book(
    out: PathLike, *, plies: int = DEFAULT_PLIES, workers: int | None = None, progress: bool = True
) -> None:
    """Solve an opening book and write it to a file. An interrupted build resumes from that file.

    The book holds every position of the first four moves. Beyond those, up to `plies` moves, it
    holds the positions that a perfect player of either colour can meet.
    """
    plies, start = check_int("plies", plies, PLIES, 12), Board()
    solver = Solver.for_board(start, workers=workers)
    book = solved_cache.SolvedCache(
        FORMAT, storage.as_path(out), {"command": f"othello build book --plies {plies}"}
    )

    def solved(board: Board) -> list[int | None]:
        return list(solver.solve(board))

    def backed_up(board: Board) -> list[int]:
        values = {a: -book.entries[_after(board, a).to_text()][0] for a in board.legal_moves}
        return [max(values.values()), max(values, key=values.__getitem__)]

    levels = [[solved_cache.canonical(start)[0]]]
    for _ in range(PLIES):  # nobody has to pass this early
        levels.append([_after(board, a) for board in levels[-1] for a in board.legal_moves])
    book.fill("Openings", levels.pop(), solved, progress)
    for level in reversed(levels):
        book.fill("First moves", level, backed_up, progress=False)
    for color in (BLACK, WHITE):
        reached = [start]
        for ply in range(plies + 1):
            mine = [solved_cache.canonical(board)[0] for board in reached if board.to_play == color]
            book.fill(f"After {ply} moves", [b for b in mine if b.legal_moves], solved, progress)
            following = (
                board.play(action)
                for board in reached
                for action in board.legal_moves
                if board.to_play != color or action == recall(book.entries, board).action
            )
            reached = list(dict.fromkeys(following)) if ply < plies else []
    book.write(complete=True)


def _after(board: Board, action: int) -> Board:
    return solved_cache.canonical(board.play(action))[0]


def recall(entries: Mapping[str, Any], board: Board) -> Solution:
    """Look up a position, and turn the stored move to the board's own orientation."""
    image, index = solved_cache.canonical(board)
    value, action = entries[image.to_text()]
    return Solution(value, int(symmetry.sources(board.size)[index, action]))


@functools.cache
def shipped_book() -> Mapping[str, Any]:
    return solved_cache.read_complete(FORMAT, SHIPPED / "book.json")["positions"]
