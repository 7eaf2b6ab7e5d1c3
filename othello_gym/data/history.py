"""Reads the history files of the published experiment.

`PREFIX_P1_YYYY_MMDD_HHMMSS.pth` holds Black's moves and `..._P2_...` White's. Each is a plain
pickle of one list of `(state, action, next_state, reward, done)`, game after game. Both boards
are in the mover's view, and `done` marks each player's last move of a game.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from othello_gym.board import as_boards
from othello_gym.data import pickling, sources, unpickling
from othello_gym.data.games import UNKNOWN, Games
from othello_gym.data.plies import NO_MOVE, after_plies, plies_of
from othello_gym.data.sources import File
from othello_gym.data.views import Transitions
from othello_gym.display.progress import track
from othello_gym.engine import arrays
from othello_gym.engine.rules import BLACK, WHITE, longest_game
from othello_gym.errors import DataError, OthelloError
from othello_gym.system import storage

SUFFIX = ".pth"
WAITING = ".waiting"
"""The suffix of a pair that is being written. White's file is valid once Black's is renamed."""
MAX_FILE_BYTES = 2**30
MAX_ROWS = 5_000_000  # in a file; a pickle can repeat a row in two bytes

_NAME = re.compile(r"(?:(.*)_)?P([12])(?:_(.*))?\.pth(\.waiting)?", re.IGNORECASE)
_BUDGETS = re.compile(r"MCTS_(\d+)_vs_(\d+)")


def is_history(path: PurePath) -> bool:
    """Whether a file is named like a history file."""
    return bool(_NAME.fullmatch(path.name))


def read_files(files: Sequence[File], neighbors: Sequence[File], *, progress: bool) -> Games:
    """Read the games in history files, looking for each file's partner among `neighbors`."""
    wanted = {file.path for file in files}
    prefixes = set(map(_pairing_key, wanted))
    related = {
        f.path: f for f in neighbors if is_history(f.path) and _pairing_key(f.path) in prefixes
    }
    pairs = [
        pair for pair in _pairs(list(related.values())) if wanted & {file.path for file in pair}
    ]
    if not pairs:
        raise DataError(f"{files[0].path} was not completely written; write the history again")
    sources.check_total([file for pair in pairs for file in pair])
    parts = []
    with track("History files", 2 * len(pairs), show=progress) as advance:
        for pair in pairs:
            sides = []
            for file in pair:
                sides.append(_read_rows(file))
                advance(1)
            with storage.reading(f"{pair[BLACK].path} with {pair[WHITE].path.name}"):
                parts.append(_games_of(sides, _players(pair[BLACK].path)))
    return Games.concatenate(parts)


def _parse_name(path: PurePath) -> tuple[str, int, str, bool]:
    """Split a name into prefix, colour and time stamp, and whether it ends in `WAITING`."""
    found = _NAME.fullmatch(path.name)
    if not found:
        raise DataError(f"{path} is not named as a history file; valid: PREFIX_P1_....pth or _P2_")
    return found[1] or "", int(found[2]) - 1, found[3] or "", bool(found[4])


def _pairing_key(path: PurePath) -> tuple[PurePath, str]:
    return path.parent, _parse_name(path)[0]


def _pairs(files: list[File]) -> list[tuple[File, File]]:
    """Black's and White's files of each prefix, matched in the order of their time stamps."""
    groups: dict[tuple[PurePath, str], list[dict[str, File]]] = defaultdict(lambda: [{}, {}])
    for file in sorted(files, key=lambda file: file.path):  # so Black's come first
        _, color, stamp, waiting = _parse_name(file.path)
        sides = groups[_pairing_key(file.path)]
        if not waiting or (color == WHITE and stamp in sides[BLACK]):
            sides[color].setdefault(stamp, file)
    for blacks, whites in groups.values():
        if len(blacks) != len(whites):
            more, fewer = sorted((blacks, whites), key=len, reverse=True)
            lone = more[max(more.keys() - fewer.keys())].path
            raise DataError(
                f"{lone} has no partner, and a game needs both its players' files;"
                " write the history again, or move this file away"
            )
    return [
        pair
        for blacks, whites in groups.values()
        for pair in zip(blacks.values(), whites.values(), strict=True)
    ]


def _players(path: PurePath) -> list[str]:
    budgets = _BUDGETS.search(path.name)
    return [f"published mcts:{n}" for n in budgets.groups()] if budgets else [UNKNOWN] * 2


def _games_of(sides: list[Transitions], players: list[str]) -> Games:
    counts = [int(side.dones.sum()) for side in sides]
    if counts[BLACK] != counts[WHITE] or len({side.states.shape[1] for side in sides}) > 1:
        raise OthelloError("they hold {} and {} games, or boards of two sizes".format(*counts))
    size = sides[BLACK].states.shape[1]
    moves = np.full((counts[BLACK], longest_game(size)), NO_MOVE)
    rewards = np.zeros(moves.shape)
    for side in sides:
        game = np.cumsum(side.dones) - side.dones
        ply = np.count_nonzero(side.states, axis=(1, 2)) - 4  # each move adds one disc
        moves[game, ply], rewards[game, ply] = side.actions, side.rewards
    games = Games(moves, size=size, players=players, recorded_rewards=rewards)
    plies = plies_of(games.moves, size)
    replayed = (plies.own, plies.other, *after_plies(plies, size))
    for color, side in enumerate(sides):
        stored = (*arrays.to_bitboards(side.states), *arrays.to_bitboards(side.next_states))
        is_color = plies.colors == color
        if not all(np.array_equal(a[is_color], b) for a, b in zip(replayed, stored, strict=True)):
            raise OthelloError("their boards are not those that their moves lead to")
    return games


def _read_rows(file: File) -> Transitions:
    with storage.reading(file.path):
        content = file.read(MAX_FILE_BYTES)
        rows = pickling.read(content) or _unpickled(content)
        if not rows.dones[-1]:
            raise OthelloError("its last game has no end")
        return rows._replace(states=as_boards(rows.states), next_states=as_boards(rows.next_states))


@unpickling.without_collecting()
def _unpickled(content: bytes) -> Transitions:
    rows = unpickling.loads(content)
    if isinstance(rows, list) and len(rows) > MAX_ROWS:
        raise OthelloError(f"it has more than the limit of {MAX_ROWS:,} rows")
    states, actions, next_states, rewards, dones = _columns(rows)
    return Transitions(
        unpickling.stack(states),
        np.array(actions, np.int64),
        unpickling.stack(next_states),
        np.array(rewards, np.float64),
        np.array(dones, np.bool_),
    )


def _columns(rows: Any) -> list[list[Any]]:
    kinds = (unpickling.Array, int, unpickling.Array, int | float, int)

    def all_are(values: list[Any], kind: Any) -> bool:
        return all(issubclass(found, kind) for found in set(map(type, values)))

    if isinstance(rows, list) and all_are(rows, tuple | list) and set(map(len, rows)) == {5}:
        columns = [[row[index] for row in rows] for index in range(5)]
        if all(map(all_are, columns, kinds)):
            return columns
    raise OthelloError("it is not a list of (state, action, next_state, reward, done)")
