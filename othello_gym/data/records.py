"""Checks the entries that readers found against the rules, and reports what is left out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.readers.entry import Entry
from othello_gym.data.referee import FINISHED, ILLEGAL, referee
from othello_gym.engine.rules import SIZES
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.game import notation
from othello_gym.system.log import logger

_LIKELY_SIZES = (6, 8, 4)
_GAMES_TO_GUESS_SIZE = 1000
_ILLEGAL = "with an illegal or unreadable move"


@dataclass(frozen=True)
class GameRecord:
    """A game from any start position, finished or not."""

    start: Board
    moves: tuple[int, ...]
    """The actions, without passes."""
    black: str
    white: str

    def boards(self) -> list[Board]:
        """Every position, from the start to the one after the last move."""
        return list(accumulate(self.moves, Board.play, initial=self.start))


def choose_size(entries: Sequence[Entry], size: int | None, default: int = 8) -> int:
    """Choose the board size: one that the entries state, else `size`, else the best fit."""
    size = None if size is None else check_choice("board size", size, SIZES)
    stated = Counter(entry.start.size for entry in entries if entry.start)
    unstated = [entry.moves for entry in entries if entry.moves and not entry.start]
    if size is not None and (size in stated or unstated or not stated):
        return size
    if stated:
        return stated.most_common(1)[0][0]

    def fit(size: int) -> tuple[int, int]:
        moves, verdicts = referee(unstated[:_GAMES_TO_GUESS_SIZE], size)
        return int((moves >= 0).sum()), int((verdicts == FINISHED).sum())

    return max((default, *_LIKELY_SIZES), key=fit)


def with_sizes(entries: Sequence[Entry], size: int) -> list[Entry]:
    """State the size of each game that states none, and that fits another better than `size`."""
    marked, (_, verdicts) = list(entries), referee([entry.moves for entry in entries], size)
    doubtful = [i for i in np.flatnonzero(verdicts != FINISHED).tolist() if not entries[i].start]
    for other in _LIKELY_SIZES:
        _, others = referee([entries[i].moves for i in doubtful], other)
        for index, verdict in zip(doubtful, others, strict=True):
            if verdict < verdicts[index]:
                verdicts[index] = verdict
                marked[index] = entries[index]._replace(start=Board(size=other))
    return marked


def to_games(
    entries: Sequence[Entry], sizes: Sequence[int], skip_unfinished: bool, skip_illegal: bool
) -> list[Games]:
    """The legal, finished games from the usual start, as a data set for each of these sizes.

    Games that fit several sizes take the first. See `load_games` for the other arguments.
    """
    entries, starts = with_sizes(entries, sizes[0]), {size: Board(size=size) for size in sizes}
    replayed = {size: referee([entry.moves for entry in entries], size) for size in starts}
    kept, rejected = defaultdict(list), defaultdict(list)
    for index, entry in enumerate(entries):
        size = entry.start.size if entry.start else sizes[0]
        if entry.unsupported or size not in starts:
            rejected[f"not {sizes[0]}x{sizes[0]} Othello"].append(entry)
        elif entry.start not in (None, starts[size]):
            rejected["from another start"].append(entry)
        elif (verdict := replayed[size][1][index]) == ILLEGAL or entry.error:
            if not skip_illegal:
                advice = "; give --skip-illegal, or illegal='skip', to skip the game"
                _parse(entry, starts[size], advice)
            rejected[_ILLEGAL].append(entry)
        elif verdict != FINISHED:
            rejected["unfinished"].append(entry)
        else:
            kept[size].append(index)
    if kept and not skip_unfinished and rejected.keys() - {_ILLEGAL}:
        advice = "give --skip-unfinished, or unfinished='skip', to leave these out"
        if others := {entry.start.size for entry in entries if entry.start} - starts.keys():
            names = " and ".join(f"{size}x{size}" for size in sorted({*kept, *others}))
            advice = f"the board sizes {names} are mixed, so load them separately, or {advice}"
        raise DataError(f"a data set cannot hold {_summary(rejected, len(entries))}; {advice}")
    _report(rejected, len(entries))
    players = np.array([(entry.black, entry.white) for entry in entries], object)
    return [Games(replayed[size][0][i], size=size, players=players[i]) for size, i in kept.items()]


def to_records(entries: Sequence[Entry], size: int, skip_illegal: bool = False) -> list[GameRecord]:
    """Convert entries to records. Those that state no size are read at `size`."""
    start, records, rejected = Board(size=size), [], defaultdict(list)
    moves, verdicts = referee([entry.moves for entry in entries], size)
    for entry, row, verdict in zip(entries, moves, verdicts, strict=True):
        if entry.unsupported:
            raise DataError(f"{entry.location} is not Othello on 4x4, 6x6 or 8x8")
        is_checked = entry.start in (None, start) and not entry.error and verdict != ILLEGAL
        try:
            actions = tuple(row[row >= 0].tolist() if is_checked else _parse(entry, start))
            records.append(GameRecord(entry.start or start, actions, entry.black, entry.white))
        except OthelloError:
            if not skip_illegal:
                raise
            rejected[_ILLEGAL].append(entry)
    _report(rejected, len(entries))
    return records


def _parse(entry: Entry, usual_start: Board, advice: str = "") -> list[int]:
    """Parse the moves in Python, which unlike `referee` explains what is wrong with them."""
    try:
        if entry.error:
            raise entry.error
        return notation.play_from(entry.start or usual_start, entry.moves)
    except OthelloError as error:
        if not str(error).isascii() and entry.location:
            advice = f"; if this looks garbled, give --encoding{advice}"
        raise type(error)(f"{entry.location}, {error}{advice}".removeprefix(", ")) from None


def _report(rejected: dict[str, list[Entry]], total: int) -> None:
    if sum(map(len, rejected.values())) == total:
        raise DataError(f"cannot load {_summary(rejected, total)}")
    if rejected:
        logger.warning(f"Skipped {_summary(rejected, total)}")


def _summary(rejected: dict[str, list[Entry]], total: int) -> str:
    counts = ", ".join(
        f"{len(some):,} {reason} ({'first: ' * (len(some) > 1)}{some[0].location})"
        for reason, some in rejected.items()
    )
    return f"{sum(map(len, rejected.values())):,} of {total:,} games: {counts}"
