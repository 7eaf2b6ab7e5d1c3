"""Our speed beside the peers', on the same work in one run. It needs the extra [peers].

Run it on a quiet machine. Each figure is taken after a warm-up, so compiling is left out, except in
the section cold-start.
"""

import functools
import os
import platform
import re
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    Section,
    board,
    cold_start,
    endgames,
    environments,
    files,
    learning,
    main_job,
    own_networks,
    scale,
    search,
    self_play,
    solver,
)

from othello_gym import OthelloError
from othello_gym.cli import run_script

SECTIONS: dict[str, Callable[[], Section]] = {
    "main-job": main_job.default_runs,
    "search": search.against_peers,
    "grid": search.grid,
    "vector": environments.vector,
    "single": environments.single,
    "board": board.random_games,
    "scale": scale.data_sets,
    "files": files.files,
    "learning": learning.speed,
    "self-play": self_play.speed,
    "own-networks": own_networks.learning_speed,
    "cold-start": cold_start.cold_starts,
    "solver": solver.solve_times,
}
PACKAGES = ("numba", "gymnasium", "rust-reversi", "open-spiel", "pgx", "jax")


def main(
    *sections: str,
    out: Path = Path("runs/benchmark.md"),
    baseline: Path | None = None,
    zebra: Path | None = None,
    positions: Path | None = None,
) -> None:
    """Measure, and write the tables.

    Args:
        sections: Some of main-job, search, grid, vector, single, board, scale, files, learning,
            self-play, own-networks, cold-start, solver and zebra; by default all that can run.
        out: The Markdown file to write.
        baseline: Another checkout of this project, to measure beside it in the section main-job.
        zebra: Zebra's program scrzebra, for the section of that name.
        positions: For that section, an OBF file of 8x8 endgames, such as FFO's from number 40 on.
    """
    known = SECTIONS | {"main-job": functools.partial(main_job.default_runs, baseline)}
    if zebra or positions or "zebra" in sections:
        if not (zebra and positions and zebra.is_file() and positions.is_file()):
            raise OthelloError("the section zebra needs two files: --zebra and --positions")
        known["zebra"] = functools.partial(endgames.against_zebra, zebra, positions)
    if unknown := set(sections) - set(known):
        raise OthelloError(f"unknown section {min(unknown)!r}; valid: {', '.join(known)}")
    try:
        versions = ", ".join(f"{name} {version(name)}" for name in PACKAGES)
    except ImportError as error:
        raise OthelloError(f"{error}; install the extra [peers]") from None
    out.parent.mkdir(parents=True, exist_ok=True)
    parts = [
        "# Speed",
        f"From `python experiments/benchmark.py` on {processor()}, {os.cpu_count()} cores;"
        f" Python {platform.python_version()}, {versions}.",
    ]
    for name in sections or known:
        title, method, header, rows = known[name]()
        lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
        parts += [f"## {title}", method, "\n".join(f"| {' | '.join(line)} |" for line in lines)]
        print("\n\n".join(parts[-3:]), end="\n\n", flush=True)
        out.write_text("\n\n".join(parts) + "\n")


def processor() -> str:
    info = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    name = re.search(r"model name\s*: (.*)", info)
    vectors = next((f" ({flag})" for flag in ("avx512f", "avx2") if flag in info), "")
    return (name[1] if name else platform.processor()) + vectors


if __name__ == "__main__":
    run_script(main)
