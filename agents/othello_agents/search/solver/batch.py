"""Solve many positions at once, with different positions on each core."""

import functools
from typing import Any, NamedTuple

import numpy as np

from othello_agents.search.solver import exact
from othello_agents.search.solver.solver import check_reach
from othello_agents.search.solver.workspace import Workspace
from othello_agents.search.threads import run_interruptibly
from othello_gym.board import Board, as_boards
from othello_gym.display.progress import track
from othello_gym.engine import arrays
from othello_gym.play.scheduling import count_workers

_MAX_TABLE_FOR = 24  # empty squares; each thread has a table


class Solutions(NamedTuple):
    """The result of perfect play by both sides, for each position."""

    values: np.ndarray
    """int64 `(n,)`: the final lead in discs of the player to act, empty squares to the winner."""
    actions: np.ndarray
    """int64 `(n,)`: a best move, the same on every run; -1 where that player has none."""


def solve_batch(
    boards: Any, *, force: bool = False, workers: int | None = None, progress: bool = True
) -> Solutions:
    """Find the exact values and best moves of many positions.

    Args:
        boards: Observations `(n, size, size)`, or a list of `Board` objects.
        force: Solve 8x8 positions with more than 24 empty squares, however long it takes.
        workers: The number of threads; by default one for each core.
        progress: Whether to show a progress bar.

    Returns:
        The values and the actions, each of shape `(n,)`.
    """
    result = Solutions(*np.zeros((2, len(boards)), np.int64))
    if not len(boards):
        return result
    if not isinstance(boards, np.ndarray):
        boards = [board.to_array() if isinstance(board, Board) else board for board in boards]
    cells = as_boards(boards)
    size, (own, other) = cells.shape[1], arrays.to_bitboards(cells)
    unfinished = (arrays.legal_moves(own, other, size) | arrays.legal_moves(other, own, size)) != 0
    empties = (cells == 0).sum(axis=(1, 2)) * unfinished
    check_reach(Board.from_array(cells[empties.argmax()]), force)

    max_empties = int(empties.max())
    chunk_size = int(np.clip(2.0 ** (18 - max_empties), 1, 256))
    chunks = [slice(start, start + chunk_size) for start in range(0, len(cells), chunk_size)][::-1]
    threads = min(count_workers(workers), len(chunks))
    workspaces = [Workspace(size, min(max_empties, _MAX_TABLE_FOR)) for _ in range(threads)]
    pending = iter(chunks)  # from the end: in a game, later proofs shorten earlier ones

    def work(workspace: Workspace) -> None:
        while not workspace.stop[0] and (chunk := next(pending, None)):
            values, actions = result.values[chunk], result.actions[chunk]
            exact.solve_each(workspace.addresses[0], own[chunk], other[chunk], values, actions)
            advance(len(values))

    with track("Solving", len(cells), show=progress) as advance:
        jobs = [functools.partial(work, workspace) for workspace in workspaces]
        run_interruptibly(jobs, [workspace.stop for workspace in workspaces])
    return result
