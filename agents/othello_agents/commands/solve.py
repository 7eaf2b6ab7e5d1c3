"""`othello solve`."""

import re
from typing import Annotated

from cyclopts import Parameter

from othello_agents.search.solver.solver import Solver, check_reach
from othello_gym.board import COLOR_NAMES, Board
from othello_gym.data.loading import load_records, parse_records
from othello_gym.display import diagrams
from othello_gym.display.progress import track
from othello_gym.errors import OthelloError
from othello_gym.game import notation
from othello_gym.system import storage

_FLAG = re.compile(r"--?[a-z]{2}[a-z=0-9-]*")
_FILE_NAME = re.compile(r".*\w\.[a-z]{3}", re.IGNORECASE)


def solve(
    *moves: Annotated[str, Parameter(allow_leading_hyphen=True)],
    all_moves: Annotated[bool, Parameter(name="--all")] = False,
    size: int | None = None,
    force: bool = False,
    workers: int | None = None,
    encoding: str | None = None,
) -> None:
    """Find a position's exact value and its best line, without the opening book.

    Args:
        moves: The moves that lead to the position, such as e4 c5; none for the start. Or the
            position's squares and the side to move, such as "---- -OX- -XO- ---- X". Or a file of
            positions, such as OBF.
        all_moves: Also give the value of every legal move.
        size: The board size: 4, 6 or 8. By default 8 for moves that begin with d3, c4, f5 or e6,
            and 6 for other moves.
        force: Solve an 8x8 position with more than 24 empty squares.
        workers: The number of threads; by default one for each core.
        encoding: The file's text encoding, such as cp1252.
    """
    boards = _read(moves, size, encoding)
    if len(boards) == 1:
        _explain(boards[0], Solver.for_board(boards[0], force=force, workers=workers), all_moves)
        return
    for number, board in enumerate(boards, 1):
        try:
            check_reach(board, force)
        except OthelloError as error:
            raise OthelloError(f"position {number}: {error}") from None
    for number, board in enumerate(boards, 1):
        line = _one_line(board, Solver.for_board(board, force=force, workers=workers), all_moves)
        print(f"{number:{len(str(len(boards)))}}. {line}", flush=True)


def _read(words: tuple[str, ...], size: int | None, encoding: str | None) -> list[Board]:
    text = " ".join(words)
    for word in words:
        if _FLAG.fullmatch(word) and set(word) - set("-xobw"):  # and no row of a position
            raise OthelloError(f"unknown option {word!r}; see --help")
    if words and all(_is_file(word) for word in words):
        records = [record for word in words for record in load_records(word, size, encoding)]
    elif diagrams.is_diagram(re.split(r"\b[a-hA-H][1-8]", text)[0]):
        if diagrams.is_diagram(text):
            return [Board(text, size=size)]
        records = parse_records(text)  # moves follow the position
        return [Board(record.boards()[-1].to_obf(), size=size) for record in records]
    else:
        return [notation.replay(text, size)[-1]]
    return [record.boards()[-1] for record in records]


def _is_file(word: str) -> bool:
    """Whether a word is meant as a file's name; one that reads as moves never is."""
    if len(word) > 255 or not notation.scan(notation.normalize(word))[1]:
        return False
    return storage.as_path(word).exists() or bool(
        _FILE_NAME.fullmatch(word) and not diagrams.is_diagram(word)
    )


def _explain(board: Board, solver: Solver, all_moves: bool) -> None:
    print(board, flush=True)
    if board.outcome:
        return
    with track("Positions searched", None) as solver.report:
        values = solver.move_values(board) if all_moves else {}
        solution = solver.solve(board, max(values.values(), default=None))
        print(f"Value: {solution.value:+d} for {COLOR_NAMES[board.to_play]}", flush=True)
        line = solver.best_line(board, solution)
    print(f"Best line: {notation.format_moves(line, board.size)}")
    for action in sorted(values, key=lambda action: -values[action]):
        print(f"{board.square(action)} {values[action]:+3d}")


def _one_line(board: Board, solver: Solver, all_moves: bool) -> str:
    if board.outcome:
        return str(board.outcome)
    with track("Positions searched", None) as solver.report:
        values = solver.move_values(board) if all_moves else {}
        value, best = solver.solve(board, max(values.values(), default=None))
    assert best is not None
    others = sorted(set(values) - {best}, key=lambda action: (-values[action], action))
    return f"{value:+3d} for {COLOR_NAMES[board.to_play]} with {board.square(best)}" + "".join(
        f"; {board.square(action)} {values[action]:+d}" for action in others
    )
