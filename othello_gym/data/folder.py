"""A data set on disk: `games.json`, and one `part-NNNNN.npz` for each batch of games."""

import re
from pathlib import Path

import numpy as np

from othello_gym.data.games import Games
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("games", 2)
MANIFEST = "games.json"

_GAMES_PER_PART = 100_000
_STANDARD_OPENING_PLIES = 4


def save_games(games: Games, folder: PathLike) -> None:
    """Save games as a data set, which `load_games` reads.

    Args:
        games: the games to save.
        folder: where to save them. It is created if necessary, and must not hold a data set yet.
    """
    with storage.locked(folder) as path:
        if (path / MANIFEST).exists():
            raise DataError(f"{path} already holds a data set; choose another folder")
        starts = range(0, max(len(games), 1), _GAMES_PER_PART)
        for index, start in enumerate(starts):
            write_part(path, index, games[start : start + _GAMES_PER_PART])
        FORMAT.write(path / MANIFEST, {"size": games.size, "parts": len(starts)})


def part_path(folder: Path, index: int) -> Path:
    return folder / f"part-{index:05d}.npz"


def write_part(folder: Path, index: int, games: Games, **more: np.ndarray) -> None:
    labels: dict[str, int] = {}
    players = [labels.setdefault(label, len(labels)) for label in games.players.flat]
    arrays = {
        "moves": games.moves,
        "discs": games.discs,
        "seeds": games.seeds,
        "opening_plies": games.opening_plies,
        "labels": np.array(list(labels), str),
        "players": np.array(players, np.int32).reshape(-1, 2),
    }
    if games.recorded_rewards is not None:
        arrays["recorded_rewards"] = games.recorded_rewards
    storage.write_arrays(part_path(folder, index), arrays | more)


def read_part(folder: Path, index: int, size: int) -> Games:
    """Read the games of one part. Raises `DataError` if it is damaged."""
    path = part_path(folder, index)
    arrays = storage.read_arrays(path)
    if "opening_plies" not in arrays:  # an older file, with the standard openings or none
        standard = FORMAT.read(folder / MANIFEST).get("openings") is True
        arrays["opening_plies"] = np.array(_STANDARD_OPENING_PLIES if standard else 0)
    with storage.reading(path):
        games = Games(
            arrays["moves"],
            size=size,
            players=arrays["labels"].astype(object)[arrays["players"]],
            seeds=arrays["seeds"],
            opening_plies=arrays["opening_plies"],
            recorded_rewards=arrays.get("recorded_rewards"),
        )
        if not np.array_equal(games.discs, arrays["discs"]):
            raise DataError(f"{path}: the stored results are not those of the stored moves")
    return games


def is_manifest(path: Path) -> bool:
    """Whether a file is a data set's manifest, and not another program's file of that name."""
    if path.name != MANIFEST:
        return False
    with storage.reading(path), path.open("rb") as file:
        return any(path.parent.glob("part-*.npz")) or b"othello-gym/" in file.read(100)


def files_of(folder: Path) -> list[Path]:
    """The files that belong to a data set: its manifest, and the parts that exist."""
    return [folder / MANIFEST, *(part_path(folder, index) for index in _inventory(folder)[2])]


def _inventory(folder: Path) -> tuple[int, int, list[int]]:
    """The board size, the number of parts in the manifest, and the indices of those that exist."""
    manifest = FORMAT.read(folder / MANIFEST)
    with storage.reading(folder / MANIFEST):
        names = (re.fullmatch(r"part-([0-9]{5,})\.npz", path.name) for path in folder.iterdir())
        present = sorted(int(name[1]) for name in names if name)
        return manifest["size"], manifest["parts"], [i for i in present if i < manifest["parts"]]


def read_folder(folder: Path, *, partial: bool) -> Games:
    """Read a data set. With `partial`, some of its parts may be missing."""
    size, parts, present = _inventory(folder)
    if not present or (len(present) < parts and not partial):
        raise DataError(
            f"{folder} has {len(present)} of its {parts} parts; run the same collection again to"
            " finish it" + (", or load it as partial" if present else "")
        )
    games = []
    for index in present:
        try:
            games.append(read_part(folder, index, size))
        except DataError as error:
            raise DataError(
                f"{error}; run the same collection or match again to replace this part, or delete"
                f" {part_path(folder, index).name} and load the rest as partial"
            ) from error
    return Games.concatenate(games)
