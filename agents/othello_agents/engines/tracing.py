"""Find the moves that lead to a position, for engines that cannot set one up."""

from collections.abc import Iterable

from othello_gym.board import Board

_MAX_MOVES = 12  # between two positions; the search grows about threefold with each


def trace(goal: Board, known: Iterable[tuple[Board, tuple[int, ...]]]) -> tuple[int, ...] | None:
    """Find a game that reaches a position, with either colour to play.

    Args:
        goal: The position to reach.
        known: Earlier positions, each with the moves that led to it. The nearest are tried first.

    Returns:
        The game's actions from the start, or None if no game was found.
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
        if (rest := _find_path(board, goal, seen)) is not None:
            return moves + rest
    return None


def _find_path(board: Board, goal: Board, seen: set[Board]) -> tuple[int, ...] | None:
    if board.bitboards == goal.bitboards:
        return ()
    if board in seen:
        return None
    seen.add(board)
    for action in board.legal_moves:
        if (
            _filled(goal) >> action & 1
            and (rest := _find_path(board.play(action), goal, seen)) is not None
        ):
            return (action, *rest)
    return None


def _filled(board: Board) -> int:
    own, other = board.bitboards
    return own | other
