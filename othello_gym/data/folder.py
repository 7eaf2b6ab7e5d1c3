"""A data set on disk: `games.json`, and one `part-NNNNN.npz` for each batch of games."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym.data.games import Games
from othello_gym.errors import DataError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("games", 1)
MANIFEST = "games.json"

_GAMES_PER_PART = 100_000
_STANDARD_OPENING_PLIES = 4


def save_games(games: Games, folder: PathLike) -> None:
    """Store games in a folder that holds no data set yet."""
    folder = storage.make_folder(folder)
    if (folder / MANIFEST).exists():
        raise DataError(f"{folder} already holds a data set; choose another folder")
    starts = range(0, max(len(games), 1), _GAMES_PER_PART)
    for index, start in enumerate(starts):
        write_part(folder, index, games[start : start + _GAMES_PER_PART])
    FORMAT.write(folder / MANIFEST, {"size": games.size, "parts": len(starts)})


def begin(folder: Path, size: int, parts: int, settings: Mapping[str, Any]) -> None:
    """Announce the parts to come, or make sure that the folder waits for just these."""
    if not (folder / MANIFEST).exists() and part_path(folder, 0).exists():
        raise DataError(f"{folder} holds parts of games but no {MANIFEST}; choose another folder")
    FORMAT.claim(folder / MANIFEST, {"size": size, **settings, "parts": parts})


def part_path(folder: Path, index: int) -> Path:
    return folder / f"part-{index:05d}.npz"


def write_part(folder: Path, index: int, games: Games) -> None:
    labels: dict[str, int] = {}
    players = [labels.setdefault(label, len(labels)) for label in games.players.flat]
    named = {
        "moves": games.moves,
        "discs": games.discs,
        "seeds": games.seeds,
        "opening_plies": games.opening_plies,
        "labels": np.array(list(labels), str),
        "players": np.array(players, np.int32).reshape(-1, 2),
    }
    if games.recorded_rewards is not None:
        named["recorded_rewards"] = games.recorded_rewards
    storage.write_arrays(part_path(folder, index), named)


def read_part(folder: Path, index: int, size: int) -> Games:
    """The games of one part. A damaged one raises a `DataError`."""
    path = part_path(folder, index)
    named = storage.read_arrays(path)
    if "opening_plies" not in named:  # then a match had the standard openings, or none
        standard = FORMAT.read(folder / MANIFEST).get("openings") is True
        named["opening_plies"] = np.array(_STANDARD_OPENING_PLIES if standard else 0)
    with storage.reading(path):
        games = Games(
            named["moves"],
            size=size,
            players=named["labels"].astype(object)[named["players"]],
            seeds=named["seeds"],
            opening_plies=named["opening_plies"],
            recorded_rewards=named.get("recorded_rewards"),
        )
        if not np.array_equal(games.discs, named["discs"]):
            raise DataError(f"{path}: the stored results are not those of the stored moves")
    return games


def read_folder(folder: Path, *, partial: bool) -> Games:
    manifest = FORMAT.read(folder / MANIFEST)
    with storage.reading(folder / MANIFEST):
        size, parts = manifest["size"], manifest["parts"]
        numbers = (int(path.stem[5:]) for path in folder.glob("part-[0-9]*[0-9].npz"))
        present = sorted(number for number in numbers if number < parts)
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
