"""Balanced openings for 8x8: random first moves after which our search rates the game as even."""

import numpy as np

from othello_agents.search.alphabeta.agent import AlphaBetaAgent
from othello_gym.board import Board
from othello_gym.display.progress import track
from othello_gym.errors import check_int
from othello_gym.game import notation
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

DEFAULT_COUNT = 500

_PLIES, _SIZE = 8, 8
_FILTERS = ((2, 3.0), (8, 2.0))
"""Search depths, each with the largest lead in discs that it accepts. The first saves time."""
_SEED = 8_008_008


def find_openings(count: int, *, progress: bool = True) -> list[list[int]]:
    """Find openings that are distinct up to symmetry. A longer list begins with the same ones."""
    rng, seen, found = np.random.default_rng(_SEED), set[Board](), list[list[int]]()
    filters = [(AlphaBetaAgent(depth), max_lead) for depth, max_lead in _FILTERS]
    with track("Openings", check_int("count", count, 1, 20_000), show=progress) as advance:
        while len(found) < count:
            board, moves = Board(size=_SIZE), list[int]()
            while len(moves) < _PLIES:  # the shortest game has nine moves
                moves.append(int(rng.choice(board.legal_moves)))
                board = board.play(moves[-1])
            if board not in seen and all(
                abs(_lead(a, board)) <= max_lead for a, max_lead in filters
            ):
                found.append(moves)
                advance(1)
            seen.update(board.symmetries())
    return found


def build_openings(out: PathLike, *, count: int = DEFAULT_COUNT, progress: bool = True) -> None:
    """Write balanced openings to a file, one transcript on each line."""
    path = storage.as_path(out)
    storage.make_folder(path.parent)
    depth, max_lead = _FILTERS[-1]
    lines = [
        f"# From `othello build openings --count {count}`.",
        f"# After each, alphabeta:{depth} sees a lead of at most {max_lead:g} discs.",
        *(notation.format_moves(moves, _SIZE) for moves in find_openings(count, progress=progress)),
    ]
    storage.write_bytes(path, ("\n".join(lines) + "\n").encode())


def _lead(agent: AlphaBetaAgent, board: Board) -> float:
    return float(np.nanmax(agent.move_values(board.to_array(), board.mask())))
