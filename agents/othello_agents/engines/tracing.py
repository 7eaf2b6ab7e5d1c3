"""The moves behind a position, for an engine that is shown positions and must be told moves."""

from collections.abc import Iterable

from othello_gym.board import Board

_MAX_MOVES = 12  # between two positions; the search grows about threefold with each


def trace(goal: Board, known: Iterable[tuple[Board, tuple[int, ...]]]) -> tuple[int, ...] | None:
    """The moves of a game that reaches the goal, in either colours, through a known position.

    `known` holds positions with their moves. The nearest are tried first.
    """
    filled = _filled(goal)
    earlier = [
        (board, moves)
        for board, moves in known
        if board.size == goal.size and not _filled(board) & ~filled
    ]
    seen = set[Board]()
    for board, moves in sorted(earlier, key=lambda entry: -len(entry[1])):
        if sum(goal.discs) - sum(board.discs) > _MAX_MOVES:
            break
        if (rest := _way(board, goal, seen)) is not None:
            return moves + rest
    return None


def _way(board: Board, goal: Board, seen: set[Board]) -> tuple[int, ...] | None:
    if board.bitboards == goal.bitboards:
        return ()
    if board in seen:
        return None
    seen.add(board)
    for action in board.legal_moves:
        if (
            _filled(goal) >> action & 1
            and (rest := _way(board.play(action), goal, seen)) is not None
        ):
            return (action, *rest)
    return None


def _filled(board: Board) -> int:
    own, other = board.bitboards
    return own | other
