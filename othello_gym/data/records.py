"""What readers found, checked against the rules."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.readers.entry import Entry
from othello_gym.data.referee import FINISHED, ILLEGAL, referee
from othello_gym.errors import DataError, OthelloError
from othello_gym.game import notation
from othello_gym.system.log import logger

_LIKELY_SIZES = (6, 8, 4)
_FOR_A_GUESS = 1000  # games


@dataclass(frozen=True)
class GameRecord:
    """A game from any start, finished or not."""

    start: Board
    moves: tuple[int, ...]
    """The actions, without passes."""
    black: str
    white: str

    def boards(self) -> list[Board]:
        """Every position, from the start to the one after the last move."""
        boards = [self.start]
        for action in self.moves:
            boards.append(boards[-1].play(action))
        return boards


def choose_size(entries: Sequence[Entry], size: int | None, likeliest: int = 6) -> int:
    """The size to read at: a stated one, else `size`, else the one that the moves fit best."""
    stated = Counter(entry.start.size for entry in entries if entry.start)
    open_ones = [entry for entry in entries if not entry.start and not entry.foreign]
    if size is not None and (size in stated or open_ones or not stated):
        return size
    if stated:
        return stated.most_common(1)[0][0]

    def fit(size: int) -> tuple[int, int]:
        moves, verdicts = referee([entry.moves for entry in open_ones[:_FOR_A_GUESS]], size)
        return int((moves >= 0).sum()), int((verdicts == FINISHED).sum())

    return max((likeliest, *_LIKELY_SIZES), key=fit)


def to_games(entries: Sequence[Entry], size: int, *, skip: bool) -> Games:
    """The games that go from the usual start to their end. Others are refused, or skipped."""
    start = Board(size=size)
    usual: list[Entry] = []
    faults: dict[str, list[Entry]] = {}
    for entry in entries:
        if _is_usual(entry, start):
            usual.append(entry)
        elif entry.start and entry.start.size == size:
            faults.setdefault("from another start", []).append(entry)
        else:
            faults.setdefault(f"not {size}x{size} Othello", []).append(entry)
    moves, verdicts = _checked(usual, size)
    if unfinished := [usual[index] for index in np.flatnonzero(verdicts != FINISHED)]:
        faults = {"unfinished": unfinished} | faults
    kept = verdicts == FINISHED
    if faults:
        counts = ", ".join(
            f"{len(some):,} {fault} ({'first: ' * (len(some) > 1)}{some[0].place})"
            for fault, some in faults.items()
        )
        share = f"{len(entries) - kept.sum():,} of {len(entries):,} games"
        if not skip or not kept.any():
            way = "give --skip-unfinished, or unfinished='skip', to leave these out"
            raise DataError(
                f"a data set cannot hold {share}: {counts}; {way if kept.any() else 'none is left'}"
            )
        logger.warning(f"Skipped {share}: {counts}")
    players = np.array([(entry.black, entry.white) for entry in usual], object).reshape(-1, 2)
    return Games(moves[kept], size=size, players=players[kept])


def to_records(entries: Sequence[Entry], size: int) -> list[GameRecord]:
    """All the games; those that state no size are read at `size`."""
    start = Board(size=size)
    moves, _ = _checked([entry for entry in entries if _is_usual(entry, start)], size)
    usual = (tuple(row[row >= 0].tolist()) for row in moves)
    return [
        GameRecord(
            entry.start or start,
            next(usual) if _is_usual(entry, start) else _actions_from_start(entry),
            entry.black,
            entry.white,
        )
        for entry in entries
    ]


def _is_usual(entry: Entry, start: Board) -> bool:
    return not entry.foreign and (entry.start is None or entry.start == start)


def _checked(entries: Sequence[Entry], size: int) -> tuple[np.ndarray, np.ndarray]:
    moves, verdicts = referee([entry.moves for entry in entries], size)
    for index in np.flatnonzero(verdicts == ILLEGAL).tolist():
        try:
            notation.parse_moves(entries[index].moves, size)  # which says what is wrong
        except OthelloError as error:
            raise type(error)(f"{entries[index].place}, {error}") from None
    return moves, verdicts


def _actions_from_start(entry: Entry) -> tuple[int, ...]:
    board, actions = entry.start, list[int]()
    if board is None:
        raise DataError(f"{entry.place} is not Othello on 4x4, 6x6 or 8x8 from a start we can read")
    for name in notation.split(entry.moves):
        if name != notation.PASS:
            try:
                action = board.action(name)
                board = board.play(action)
            except OthelloError as error:
                raise type(error)(f"{entry.place}, move {len(actions) + 1}: {error}") from None
            actions.append(action)
    return tuple(actions)
