"""Many positions at once: each core solves positions of its own."""

import functools
from typing import Any, NamedTuple

import numpy as np

from othello_agents.search.solver import exact
from othello_agents.search.solver.solver import check_reach
from othello_agents.search.solver.workspace import Workspace
from othello_agents.search.waiting import run_until_stopped
from othello_gym.board import Board, as_boards
from othello_gym.display.progress import track
from othello_gym.engine import arrays
from othello_gym.play.scheduling import count_workers

_MAX_TABLE_FOR = 24  # empty squares; each thread has a table


class Solutions(NamedTuple):
    """What perfect play by both sides brings, in each position."""

    values: np.ndarray
    """int64 `(n,)`: the final lead in discs of the player to act, empty squares to the winner."""
    actions: np.ndarray
    """int64 `(n,)`: a best move, the same on every run; -1 where that player has none."""


def solve_batch(
    boards: Any, *, force: bool = False, workers: int | None = None, progress: bool = True
) -> Solutions:
    """The exact values and best moves of observations `(n, size, size)`, or of `Board`s.

    Args:
        force: go on with 8x8 positions of more than 24 empty squares, however long it takes.
        workers: threads; by default one for each core.
    """
    found = Solutions(*np.zeros((2, len(boards)), np.int64))
    if not len(boards):
        return found
    if not isinstance(boards, np.ndarray):
        boards = [board.to_array() if isinstance(board, Board) else board for board in boards]
    cells = as_boards(boards)
    size, (own, other) = cells.shape[1], arrays.to_bitboards(cells)
    goes_on = (arrays.legal_moves(own, other, size) | arrays.legal_moves(other, own, size)) != 0
    empties = (cells == 0).sum(axis=(1, 2)) * goes_on
    check_reach(Board.from_array(cells[empties.argmax()]), force)

    most = int(empties.max())
    at_once = int(np.clip(2.0 ** (18 - most), 1, 256))
    parts = [slice(start, start + at_once) for start in range(0, len(cells), at_once)][::-1]
    threads = min(count_workers(workers), len(parts))
    spaces = [Workspace(size, min(most, _MAX_TABLE_FOR)) for _ in range(threads)]
    waiting = iter(parts)  # from the end: in a game, later proofs shorten earlier ones

    def work(space: Workspace) -> None:
        while not space.stop[0] and (part := next(waiting, None)):
            values, actions = found.values[part], found.actions[part]
            exact.solve_each(space.addresses[0], own[part], other[part], values, actions)
            advance(len(values))

    with track("Solving", len(cells), show=progress) as advance:
        jobs = [functools.partial(work, space) for space in spaces]
        run_until_stopped(jobs, [space.stop for space in spaces])
    return found
