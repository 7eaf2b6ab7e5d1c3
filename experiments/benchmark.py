"""Our speed beside the peers', on the same work in one run. It needs the extra [peers].

Run it on a quiet machine. Each figure is taken after a warm-up, so compiling is left out.
"""

import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from benchmarks import environments, scale, search, solver

from othello_gym import OthelloError
from othello_gym.cli import run_script

SECTIONS = {
    "search": search.against_peers,
    "grid": search.grid,
    "vector": environments.vector,
    "single": environments.single,
    "scale": scale.data_sets,
    "solver": solver.solve_times,
}
PACKAGES = ("numba", "gymnasium", "rust-reversi", "open-spiel", "pgx", "jax")


def main(*sections: str, out: Path = Path("runs/benchmark.md")) -> None:
    """Measure, and write the tables.

    Args:
        sections: Some of search, grid, vector, single, scale and solver; all by default.
        out: The Markdown file to write.
    """
    if unknown := set(sections) - set(SECTIONS):
        raise OthelloError(f"unknown section {min(unknown)!r}; valid: {', '.join(SECTIONS)}")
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
    for name in sections or SECTIONS:
        title, method, header, rows = SECTIONS[name]()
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
