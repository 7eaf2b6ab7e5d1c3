"""The moves of a game as people write them."""

import re
import unicodedata
from collections.abc import Iterable

from othello_gym.board import COLOR_NAMES, COLUMNS, Board
from othello_gym.errors import IllegalMoveError, OthelloError

_TOKEN = re.compile(
    r"""
      (?P<passed> pass | pa | ps | パス | --+ )
    | (?P<square> [a-z][0-9] )
    | (?<![0-9]) [0-9]+ \s* [-:] \s* [0-9]+ [\s,;"')\]]* $  # the final score
    | [0-9]+ [.):]+ | (?<![0-9]) [0-9]+                    # a move number
    | [\s,;.:/|"'`()\[\]、。-]
    | \# .*
    """,
    re.VERBOSE,
)
# Some authors write 6x6 games on the middle of an 8x8 board. Its first moves are not ours.
_FIRST_MOVES_ON_8X8 = ("d3", "c4", "f5", "e6")


def normalize(text: str) -> str:
    """Text in lower case, with plain characters for full-width ones and without invisible ones."""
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
    shifted = size == 6 and bool(tokens) and tokens[0] in _FIRST_MOVES_ON_8X8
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


def _squares_and_passes(text: str) -> list[int | str]:
    text, position, tokens = normalize(text), 0, list[int | str]()
    while position < len(text):
        found = _TOKEN.match(text, position)
        if not found:
            number = sum(token != "pass" for token in tokens) + 1
            raise OthelloError(
                f"move {number}: cannot read {text[position:].split()[0][:20]!r};"
                " a move is a square such as e4, or pass"
            )
        if found["passed"] or found["square"]:
            tokens.append(found["square"] or "pass")
        position = found.end()
    return tokens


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
