"""The speed of reading and writing files of games, and of converting games to training data."""

import multiprocessing
import pickle
import struct
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import Section, timed
from benchmarks.memory import peak_megabytes
from othello_gym import (
    Games,
    collect,
    load_games,
    positions,
    sequences,
    transitions,
    write_history,
    write_transcripts,
)

WTHOR_GAMES = 137_548  # the archive's, from 1977 to 2025
GAMES_PER_SLICE = 5_000


def write_wthor(games: Games, path: Path) -> None:
    records = np.zeros((len(games), 68), np.uint8)
    records[:, 8:] = np.where(games.moves < 0, 0, games.moves // 8 * 10 + games.moves % 8 + 11)
    path.write_bytes(struct.pack("<4xI4xB3x", len(games), 8) + records.tobytes())


def measure(work: Callable[..., object], small: Any, large: Any) -> tuple[float, float]:
    """In a process of its own: the seconds of `work(*large)`, and the process's peak megabytes."""
    work(*small)
    return timed(work, *large)[1], peak_megabytes()


def load(path: Path, count: int) -> None:
    assert len(load_games(path, progress=False)) == count


def files(most: int = 100_000) -> Section:
    wthor_games, rows = WTHOR_GAMES * most // 100_000, []
    distinct = collect([("random", "random")], games=most // 10, size=8, progress=False)
    games = distinct[np.arange(wthor_games) % len(distinct)]
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as name,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as processes,
    ):
        folder = Path(name)

        def add(
            label: str, count: int, work: Callable[..., object], small: Any, large: Any
        ) -> None:
            seconds, peak = processes.submit(measure, work, small, large).result()
            rows.append([label, f"{count:,}", f"{seconds:.2f}", f"{peak:,.0f}"])

        def add_loading(label: str, count: int, write: Callable[..., object], file: str) -> None:
            places = [folder / f"{len(rows)}-{n}" for n in (1, count)]
            for place, some in zip(places, (games[:1], games[:count]), strict=True):
                place.mkdir()
                write(some, place / file)
            add(label, count, load, (places[0], 1), (places[1], count))

        def write_by_pickle(some: Games, prefix: Path) -> None:
            for path in write_history(some, prefix, progress=False):
                path.write_bytes(pickle.dumps(pickle.loads(path.read_bytes()), 4))

        add_loading("Load transcripts", most, write_transcripts, "games.txt")
        add_loading("Load WTHOR", wthor_games, write_wthor, "games.wtb")
        add_loading("Load history files", most // 10, write_history, "run")
        add_loading("The same, as `pickle.dumps` writes them", most // 10, write_by_pickle, "run")
        few, many = games[:1], games[:most]
        add("Write history files", most, write_history, (few, folder / "a"), (many, folder / "b"))
        for view in (transitions, positions):
            add(
                f"`{view.__name__}`, in 4 rotations",
                most // 10,
                rotated,
                (view, few),
                (view, games[: most // 10]),
            )
        add("Play random games, and make their tokens", 10 * most, tokenize, (1,), (10 * most,))
        slices = f"Probe labels, {GAMES_PER_SLICE:,} games at a time"
        add(slices, 10 * most, label_in_slices, (few, 1), (distinct, 10 * most))
    return (
        "Files",
        f"{len(distinct):,} random 8x8 games, repeated as needed; one run each. Memory is the peak"
        " of the whole process. It includes torch, which the benchmark imports for other sections.",
        ["", "Games", "Seconds", "Memory, MB"],
        rows,
    )


def tokenize(games: int) -> None:
    played = collect([("random", "random")], games=games, size=8, progress=False)
    assert sequences(played).tokens.shape == (games, 60)


def label_in_slices(distinct: Games, games: int) -> None:
    data = sequences(distinct[np.arange(games) % len(distinct)])
    for start in range(0, games, GAMES_PER_SLICE):
        part = data[start : start + GAMES_PER_SLICE]
        assert len(part.boards) == len(part.masks) == len(part.to_play) == len(part)


def rotated(view: Callable[..., object], games: Games) -> None:
    view(games, augment="rotations")
