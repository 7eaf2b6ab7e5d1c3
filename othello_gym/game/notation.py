"""Parsing and formatting transcripts: the moves of a game as text."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate

from othello_gym.board import COLOR_NAMES, COLUMNS, Board
from othello_gym.errors import IllegalMoveError, OthelloError

PASS = "pa"

_PASSED = r"(?:pass|pa|ps)(?=p[as]|[a-z][0-9]|[^a-z]|$)|パス|--+"
_MOVE = re.compile(f"([a-z][0-9])|{_PASSED}")
_COMMENT = re.compile(r"(?:#|//).*|\{[^{}]*+\}")
_READABLE = re.compile(
    rf"""(?:
      [a-z][0-9] | {_PASSED}
    | [\s,;.:/|"'`()\[\]、。?!-]
    | [0-9]++ [.):]+ | (?<![0-9]) [0-9]++  # a move's number, or the final score
    )*+""",
    re.VERBOSE,
)
_FIRST_MOVES_ON_8X8 = ("d3", "c4", "f5", "e6")  # none of them is a first move on 6x6


def normalize(text: str) -> str:
    """Convert text to lower case, replace full-width characters, and remove invisible ones."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKC", text).lower()
    kinds = ((char, unicodedata.category(char)) for char in plain)
    return "".join("-" if kind == "Pd" else char for char, kind in kinds if kind != "Cf")


def parse_moves(moves: str | Iterable[int | str], size: int | None = None) -> list[int]:
    """Convert a game's moves to actions, and check them against the rules.

    Args:
        moves: a transcript such as "1. e4 c5 2. b4" or "E4C5B4", or a list of actions or square
            names. Passes may be written or left out.
        size: the board size: 4, 6 or 8. By default it is 8 if the first move is d3, c4, f5 or e6,
            unless the moves are a whole 6x6 game on the squares b2 to g7. Otherwise it is 6.

    Returns:
        The actions, each `row * size + column`, without passes.
    """
    return read(moves, size)[1]


def read(moves: str | Iterable[int | str], size: int | None) -> tuple[Board, list[int]]:
    """The start position and the actions of a game. See `parse_moves`."""
    tokens = _tokens(moves)
    if size is None and tokens and is_shifted(tokens[0], 6):
        size = 6 if _is_whole_game(tokens, 6) and not _is_whole_game(tokens, 8) else 8
    start = Board(size=size)
    return start, play_from(start, tokens)


def play_from(board: Board, moves: str | Iterable[int | str]) -> list[int]:
    """Like `parse_moves`, for a game that begins at any position."""
    tokens, actions = _tokens(moves), list[int]()
    is_start = board == Board(size=board.size)
    shifted = is_start and bool(tokens) and is_shifted(tokens[0], board.size)
    may_pass = not is_start  # `Board` has already played a forced pass
    for token in tokens:
        try:
            if token != "pass":
                action = _unshift(str(token)) if shifted else board.action(token)
                mover, board = board.to_play, _play(board, action, shifted)
                actions.append(action)
                may_pass = board.to_play == mover
            elif may_pass:
                may_pass = board.outcome is not None
            else:
                raise IllegalMoveError(f"{COLOR_NAMES[board.to_play]} has a move and may not pass")
        except OthelloError as error:
            raise type(error)(f"move {len(actions) + 1}: {error}") from None
    return actions


def format_moves(actions: Iterable[int], size: int = 6) -> str:
    """A transcript: the squares' names, with spaces between them and without passes."""
    return " ".join(map(Board(size=size).square, actions))


def replay(moves: str | Iterable[int | str], size: int | None = None) -> list[Board]:
    """Return every position of a game, from the start to the one after its last move.

    Args:
        moves: a transcript or a list of moves, as in `parse_moves`.
        size: the board size: 4, 6 or 8. By default the moves decide, as in `parse_moves`.
    """
    start, actions = read(moves, size)
    return list(accumulate(actions, Board.play, initial=start))


def scan(text: str) -> tuple[str, str]:
    """Split normalized text into the moves that it begins with, and the unreadable rest.

    Each move is two characters, such as "e4" or `PASS`. They are not checked for legality.
    """
    text = _COMMENT.sub(" ", text)
    readable = _READABLE.match(text)
    assert readable
    squares = _MOVE.findall(text, 0, readable.end())
    return "".join([square or PASS for square in squares]), text[readable.end() :]


def unreadable(moves: str, rest: str) -> OthelloError:
    """The error for the text at which `scan` stopped."""
    number = sum(map(str.isdigit, moves)) + 1
    return OthelloError(
        f"move {number}: cannot read {rest.split()[0][:20]!r};"
        " a move is a square such as e4, or pass"
    )


def is_shifted(first_move: object, size: int) -> bool:
    """Whether a 6x6 game with this first move is written in the coordinates b2 to g7."""
    return size == 6 and first_move in _FIRST_MOVES_ON_8X8


def _is_whole_game(moves: list[int | str], size: int) -> bool:
    try:
        return replay(moves, size)[-1].outcome is not None
    except OthelloError:
        return False


def _tokens(given: str | Iterable[int | str]) -> list[int | str]:
    """The actions, square names and passes of a transcript or a list."""
    if not isinstance(given, Iterable):
        raise OthelloError(f"moves are text such as 'e4 c5', or a list, not {given!r}")
    if not isinstance(given, str):
        return [normalize(move).strip() if isinstance(move, str) else move for move in given]
    text = normalize(given)
    moves, rest = scan(text)
    numbers = not moves and re.search("[0-9]++(?![.):])", _COMMENT.sub(" ", text))
    if rest or numbers:  # "22 26" is a list of actions, not two move numbers
        raise unreadable(moves, rest or text)
    return ["pass" if move == PASS else move for move in re.findall("..", moves)]


def _unshift(name: str) -> int:
    if not re.fullmatch("[b-g][2-7]", name):
        raise OthelloError(
            f"{name!r} is not a square of a 6x6 game that is written on b2 to g7;"
            " for an 8x8 game give size 8"
        )
    return (int(name[1]) - 2) * 6 + COLUMNS.index(name[0]) - 1


def _play(board: Board, action: int, shifted: bool) -> Board:
    """Play an action. An error message uses the transcript's own coordinates."""
    try:
        return board.play(action)
    except IllegalMoveError as error:
        if not shifted:
            raise
        message = re.sub(
            r"\b[a-f][1-6]\b", lambda name: "".join(chr(ord(c) + 1) for c in name[0]), str(error)
        )
        raise IllegalMoveError(f"{message} (read as 6x6 on b2 to g7)") from None
