"""The main experiment from start to finish: its time, its memory and its scores."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import mean
from typing import Any

import psutil

from benchmarks import Section
from othello_gym import OthelloError

SEEDS = (0, 1, 2)
NETWORKS = ("plain", "afterstate", "self-play")

_CHECKOUT = Path(__file__).parents[2]


def watch(command: list[str], **options: Any) -> tuple[float, float]:
    """Run a command; returns its seconds, and the peak megabytes of all its processes together."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):  # one of them has just ended
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.25)
    if process.returncode:
        raise OthelloError(f"{' '.join(command)} failed")
    return time.perf_counter() - began, peak / 1e6


def measure(checkout: Path, *arguments: str) -> list[float]:
    """Seconds, megabytes and the three scores of a checkout's script, run with its own packages."""
    checkout = checkout.expanduser().resolve()
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "agents")])}
    script = [sys.executable, str(checkout / "experiments/dqn_from_mcts.py")]
    with tempfile.TemporaryDirectory() as folder:
        costs = watch([*script, *arguments], env=env, cwd=folder)
        (results,) = Path(folder).glob("runs/*/results.json")
        networks = json.loads(results.read_bytes())["arms"]
    return [*costs, *(networks[name][0]["matches"]["mcts:1000"]["score"] for name in NETWORKS)]


def default_runs(baseline: Path | None = None) -> Section:
    rows = {}
    for checkout in filter(None, [baseline, _CHECKOUT]):
        measure(checkout, "--quick")  # compiles the kernels
    if baseline:
        rows[f"The baseline `{baseline.name}`, seed 0"] = measure(baseline)
    runs = {f"Seed {seed}": measure(_CHECKOUT, "--seed", str(seed)) for seed in SEEDS}
    rows |= runs | {"Mean of these seeds": list(map(mean, zip(*runs.values(), strict=True)))}
    return (
        "The main experiment",
        "`experiments/dqn_from_mcts.py` with its defaults, on all cores. Memory is the peak of the"
        " resident memory of all its processes together. Scores are against mcts:1000.",
        ["Run", "Seconds", "Memory, MB", "Plain", "Afterstate", "After self-play"],
        [
            [name, f"{seconds:.0f}", f"{megabytes:,.0f}", *(f"{score:.3f}" for score in scores)]
            for name, (seconds, megabytes, *scores) in rows.items()
        ],
    )
