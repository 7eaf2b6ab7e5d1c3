"""The history files of the published experiment.

`PREFIX_P1_YYYY_MMDD_HHMMSS.pth` holds Black's moves and `..._P2_...` White's. Each is a plain
pickle of one list of `(state, action, next_state, reward, done)`, game after game. Both boards
are in the mover's view, and `done` marks each player's last move of a game.
"""

import functools
import pickle
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import numpy as np

from othello_gym import storage
from othello_gym.board import as_boards
from othello_gym.data import unpickling
from othello_gym.data.games import UNKNOWN, Games
from othello_gym.data.plies import NO_MOVE, plies_of
from othello_gym.data.views import RECORDED, Transitions, transitions
from othello_gym.engine import arrays
from othello_gym.engine.rules import BLACK, WHITE
from othello_gym.errors import DataError, OthelloError
from othello_gym.rewards import RewardLike
from othello_gym.storage import PathLike

SUFFIX = ".pth"
MOST_FILE_BYTES = 2**28
MOST_ROWS = 2_000_000  # in a file; a pickle can repeat a row in two bytes
MOST_TOTAL_BYTES = 2**32

_NAME = re.compile(r"(?:(.*)_)?P([12])(?:_(.*))?\.pth", re.IGNORECASE)
_BUDGETS = re.compile(r"MCTS_(\d+)_vs_(\d+)")
_PROTOCOL = 4


class _File(NamedTuple):
    path: PurePath
    size: int
    read: Callable[[], bytes]


def write_history(
    games: Games, prefix: PathLike, *, reward: RewardLike | None = None
) -> tuple[Path, Path]:
    """Write Black's and White's history file, and return their paths.

    The reward is by default the recorded one where there is one, and else "shaped".
    """
    if reward is None:
        reward = "shaped" if games.recorded_rewards is None else RECORDED
    # A history row has the reward and `done` of the next-turn view, but the board right after.
    rows = transitions(games, "next-turn", reward=reward, augment="none")
    played = arrays.play(*arrays.to_bitboards(rows.states), rows.actions, games.size)
    rows = rows._replace(next_states=arrays.to_boards(*played, games.size))
    colors = (np.cumsum(rows.dones) - rows.dones) % 2
    stamp = datetime.now().strftime("%Y_%m%d_%H%M%S")
    while Path(f"{prefix}_P1_{stamp}{SUFFIX}").exists():
        stamp += "_"
    paths = Path(f"{prefix}_P1_{stamp}{SUFFIX}"), Path(f"{prefix}_P2_{stamp}{SUFFIX}")
    for color, path in enumerate(paths):
        mine = zip(*(column[colors == color] for column in rows), strict=True)
        tuples = [(s, int(action), n, paid, bool(done)) for s, action, n, paid, done in mine]
        storage.write_bytes(path, pickle.dumps(tuples, _PROTOCOL))
    return paths


def read_files(paths: Iterable[Path]) -> Games:
    """The games in history files. The other colour's file is looked for beside each."""
    wanted = set(paths)
    for path in wanted:
        with storage.reading(path):
            path.stat()
    prefixes = {_pairing_key(path) for path in wanted}
    near = {other for folder, _ in prefixes for other in Path(folder).iterdir()}
    kin = (p for p in near if _NAME.fullmatch(p.name) and _pairing_key(p) in prefixes)
    pairs = _pairs([_File(path, path.stat().st_size, path.read_bytes) for path in kin])
    return _read_pairs([pair for pair in pairs if wanted & {file.path for file in pair}])


def read_zip(path: Path) -> Games:
    """The games of all history files in an archive. Nothing is unpacked to disk."""

    def unpack(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as file:
            return file.read(member.file_size)

    with storage.reading(path), zipfile.ZipFile(path) as archive:
        files = [
            _File(PurePath(path, m.filename.lstrip("/")), m.file_size, functools.partial(unpack, m))
            for m in archive.infolist()
            if is_history(PurePath(m.filename))
        ]
        if not files:
            raise DataError(f"{path} holds no history files (PREFIX_P1_....pth, PREFIX_P2_....pth)")
        return _read_pairs(_pairs(files))


def is_history(path: PurePath) -> bool:
    """Whether a name is a history file's, and not that of the shadow that macOS adds."""
    return bool(_NAME.fullmatch(path.name)) and not path.name.startswith("._")


def _pairing_key(path: PurePath) -> tuple[PurePath, str]:
    found = _NAME.fullmatch(path.name)
    if not found:
        raise DataError(f"{path} is not named as a history file; valid: PREFIX_P1_....pth or _P2_")
    return path.parent, found[1] or ""


def _pairs(files: list[_File]) -> list[tuple[_File, _File]]:
    """Black's and White's files of each prefix, matched in the order of their time stamps."""
    groups: dict[tuple[PurePath, str], tuple[list[_File], list[_File]]] = defaultdict(
        lambda: ([], [])
    )
    for file in sorted(files, key=lambda file: file.path):
        found = _NAME.fullmatch(file.path.name)
        assert found
        groups[_pairing_key(file.path)][int(found[2]) - 1].append(file)
    for (folder, prefix), (blacks, whites) in groups.items():
        if len(blacks) != len(whites):
            raise DataError(
                f"{folder / prefix} has {len(blacks)} P1 and {len(whites)} P2 history files;"
                " a game needs both its players' files"
            )
    return [pair for group in groups.values() for pair in zip(*group, strict=True)]


def _read_pairs(pairs: list[tuple[_File, _File]]) -> Games:
    files = [file for pair in pairs for file in pair]
    for file in files:
        if file.size > MOST_FILE_BYTES:
            raise DataError(f"{file.path} is larger than the limit of {MOST_FILE_BYTES:,} bytes")
    if sum(file.size for file in files) > MOST_TOTAL_BYTES:
        raise DataError(f"these files exceed the limit of {MOST_TOTAL_BYTES:,} bytes; load fewer")
    return Games.concatenate(_read_pair(*pair) for pair in pairs)


def _read_pair(black: _File, white: _File) -> Games:
    sides = _read_rows(black), _read_rows(white)
    with storage.reading(f"{black.path} with {white.path.name}"):
        counts = [int(side.dones.sum()) for side in sides]
        if (
            counts[BLACK] != counts[WHITE]
            or sides[BLACK].states.shape[1:] != sides[WHITE].states.shape[1:]
        ):
            raise OthelloError("they hold {} and {} games, or boards of two sizes".format(*counts))
        rows = Transitions(*map(np.concatenate, zip(*sides, strict=True)))
        size = rows.states.shape[1]
        game = np.concatenate([np.cumsum(side.dones) - side.dones for side in sides])
        ply = np.count_nonzero(rows.states, axis=(1, 2)) - 4  # each move adds one disc
        moves = np.full((counts[BLACK], size * size - 4), NO_MOVE)
        paid = np.zeros(moves.shape)
        moves[game, ply], paid[game, ply] = rows.actions, rows.rewards
        budgets = _BUDGETS.search(black.path.name)
        players = [f"published mcts:{n}" for n in budgets.groups()] if budgets else [UNKNOWN] * 2
        games = Games(moves, size=size, players=players, recorded_rewards=paid)
        true, order = transitions(games, augment="none"), np.lexsort((ply, game))
        colors = np.repeat([BLACK, WHITE], [len(side.dones) for side in sides])
        if not (
            np.array_equal(true.states, rows.states[order])
            and np.array_equal(true.next_states, rows.next_states[order])
            and np.array_equal(plies_of(games.moves, size).colors, colors[order])
        ):
            raise OthelloError("their boards are not those that their moves lead to")
    return games


def _read_rows(file: _File) -> Transitions:
    with storage.reading(file.path):
        rows = unpickling.loads(file.read())
        if isinstance(rows, list) and len(rows) > MOST_ROWS:
            raise OthelloError(f"it has more than the limit of {MOST_ROWS:,} rows")
        if not (isinstance(rows, list) and rows and all(map(_is_row, rows))):
            raise OthelloError("it is not a list of (state, action, next_state, reward, done)")
        states, actions, next_states, paid, dones = zip(*rows, strict=True)
        if not dones[-1]:
            raise OthelloError("its last game has no end")
        return Transitions(
            as_boards([board.value for board in states]),
            np.array(actions, np.int64),
            as_boards([board.value for board in next_states]),
            np.array(paid, np.float64),
            np.array(dones, np.bool_),
        )


def _is_row(row: Any) -> bool:
    kinds = (unpickling.Array, int, unpickling.Array, int | float, int)
    return isinstance(row, tuple | list) and len(row) == 5 and all(map(isinstance, row, kinds))
