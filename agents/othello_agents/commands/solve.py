"""`othello solve`."""

from typing import Annotated

from cyclopts import Parameter

from othello_agents.search.solver.solver import Solver
from othello_gym import notation
from othello_gym.board import COLOR_NAMES
from othello_gym.progress import track


def solve(
    *moves: str,
    all_moves: Annotated[bool, Parameter(name="--all")] = False,
    size: int = 6,
    force: bool = False,
    workers: int | None = None,
) -> None:
    """Prove a position's exact value, from no stored values, and show the best line.

    Args:
        moves: That lead to the position, such as e4 c5; none for the start.
        all_moves: Also give the value of every legal move.
        size: 4, 6 or 8.
        force: Go on with an 8x8 position of more than 24 empty squares.
        workers: Threads; by default one for each core.
    """
    board = notation.replay(" ".join(moves), size)[-1]
    solver = Solver.for_board(board, force=force, workers=workers)
    print(board, flush=True)
    if board.outcome:
        return
    with track("Positions searched", None) as advance:
        solver.report = advance
        values = solver.move_values(board) if all_moves else {}
        solution = solver.solve(board, max(values.values(), default=None))
        print(f"Value: {solution.value:+d} for {COLOR_NAMES[board.to_play]}", flush=True)
        line = solver.best_line(board, solution)
    print(f"Best line: {notation.format_moves(line, size)}")
    for action in sorted(values, key=lambda action: -values[action]):
        print(f"{board.square(action)} {values[action]:+3d}")
