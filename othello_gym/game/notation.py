"""The moves of a game as people write them."""

import re
import unicodedata
from collections.abc import Iterable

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
    """Text in lower case, with plain characters for full-width ones and without invisible ones."""
    if text.isascii():
        return text.lower()
    plain = unicodedata.normalize("NFKC", text).lower()
    kinds = ((char, unicodedata.category(char)) for char in plain)
    return "".join("-" if kind == "Pd" else char for char, kind in kinds if kind != "Cf")


def parse_moves(moves: str | Iterable[int | str], size: int = 6) -> list[int]:
    """The actions of a transcript such as "1. e4 c5 2. b4" or "E4C5B4", checked against the rules.

    Passes may be written or left out. A list of actions or square names is checked likewise.
    """
    board, actions = Board(size=size), list[int]()
    if not isinstance(moves, Iterable):
        raise OthelloError(f"moves are text such as 'e4 c5', or a list, not {moves!r}")
    tokens = _squares_and_passes(moves) if isinstance(moves, str) else list(moves)
    shifted = bool(tokens) and is_shifted(tokens[0], size)
    may_pass = False
    for token in tokens:
        try:
            if token != "pass":
                actions.append(_unshift(str(token)) if shifted else board.action(token))
                mover, board = board.to_play, _play(board, actions, shifted)
                may_pass = board.to_play == mover
            elif may_pass:
                may_pass = board.outcome is not None
            else:
                raise IllegalMoveError(f"{COLOR_NAMES[board.to_play]} has a move and may not pass")
        except OthelloError as error:
            raise type(error)(f"move {sum(board.discs) - 3}: {error}") from None
    return actions


def format_moves(actions: Iterable[int], size: int = 6) -> str:
    """A transcript: the squares' names, with spaces between them and without passes."""
    return " ".join(map(Board(size=size).square, actions))


def replay(moves: str | Iterable[int | str], size: int = 6) -> list[Board]:
    """Every position of a game, from the start to the one after its last move."""
    boards = [Board(size=size)]
    for action in parse_moves(moves, size):
        boards.append(boards[-1].play(action))
    return boards


def scan(text: str) -> tuple[str, str]:
    """The moves that normalized text begins with, and the rest from where it cannot be read.

    Each move is two characters, such as "e4" or `PASS`. The rules are not asked.
    """
    text = _COMMENT.sub(" ", text)
    readable = _READABLE.match(text)
    assert readable
    squares = _MOVE.findall(text, 0, readable.end())
    return "".join([square or PASS for square in squares]), text[readable.end() :]


def split(moves: str) -> list[str]:
    """The single moves of what `scan` found."""
    return [moves[index : index + 2] for index in range(0, len(moves), 2)]


def unreadable(moves: str, rest: str) -> OthelloError:
    """The error for the text at which `scan` stopped."""
    number = sum(move != PASS for move in split(moves)) + 1
    return OthelloError(
        f"move {number}: cannot read {rest.split()[0][:20]!r};"
        " a move is a square such as e4, or pass"
    )


def is_shifted(first_move: object, size: int) -> bool:
    """Whether a game that begins so is a 6x6 one, written on the middle of an 8x8 board."""
    return size == 6 and first_move in _FIRST_MOVES_ON_8X8


def _squares_and_passes(text: str) -> list[int | str]:
    text = normalize(text)
    moves, rest = scan(text)
    numbers = not moves and re.search("[0-9]++(?![.):])", _COMMENT.sub(" ", text))
    if rest or numbers:  # actions written as text must not pass for the numbers of no moves
        raise unreadable(moves, rest or text)
    return ["pass" if move == PASS else move for move in split(moves)]


def _unshift(name: str) -> int:
    if not re.fullmatch("[b-g][2-7]", name):
        raise OthelloError(
            f"{name!r} is not a square of a 6x6 game that is written on b2 to g7;"
            " for an 8x8 game give size 8"
        )
    return (int(name[1]) - 2) * 6 + COLUMNS.index(name[0]) - 1


def _play(board: Board, actions: list[int], shifted: bool) -> Board:
    """Play the last action. An error names squares as the transcript does."""
    try:
        return board.play(actions[-1])
    except IllegalMoveError as error:
        if not shifted:
            raise
        message = re.sub(
            r"\b[a-f][1-6]\b", lambda name: "".join(chr(ord(c) + 1) for c in name[0]), str(error)
        )
        raise IllegalMoveError(f"{message} (read as 6x6 on b2 to g7)") from None
