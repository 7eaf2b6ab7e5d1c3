"""How long a new user waits for compilation, before any kernel is in the cache."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path

from benchmarks import Section
from othello_gym import OthelloError

README = Path(__file__).parents[2] / "README.md"
OTHELLO = [sys.executable, "-m", "othello_gym"]
ENDGAME = "e4 c5 b4 e3 c2 d2 f3 f4 f5 b3 a3 c1 d5 e5 d1 e1"

Environment = dict[str, str]


def run(*command: str) -> Callable[[Environment], object]:
    return lambda env: subprocess.run(command, env=env, capture_output=True, check=True)


def first_analysis(env: Environment) -> None:
    """Start the board, and ask as its page does until the first moves have values."""
    command = [*OTHELLO, "board", "--no-browser", "--port", "0"]
    question = json.dumps({"start": 6, "moves": [], "at": 0, "tab": "benchmark", "ticket": 1})
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            address = re.search(r"http://\S+", server.stdout.readline())
            if address is None:
                raise OthelloError("othello board did not start")
            request = urllib.request.Request(
                f"{address[0]}api/analysis", question.encode(), {"Content-Type": "application/json"}
            )
            while not json.load(opener.open(request)).get("ratings"):
                time.sleep(0.25)  # more requests would add to its CPU time
        finally:
            server.terminate()


def measure(start: Callable[[Environment], object], cache: str) -> list[str]:
    """The wall-clock and CPU seconds of a new process. Windows reports no CPU time."""
    before, began = os.times(), time.perf_counter()
    start(os.environ | {"NUMBA_CACHE_DIR": cache})
    wall, after = time.perf_counter() - began, os.times()
    cpu = after.children_user + after.children_system
    return [f"{wall:.1f}", f"{cpu - before.children_user - before.children_system:.1f}"]


def cold_starts() -> Section:
    example = README.read_text("utf-8").split("```python\n")[1].split("```")[0]
    starts = {
        "The README's first example": run(sys.executable, "-c", example),
        "`othello match dqn mcts:1000`": run(*OTHELLO, "match", "dqn", "mcts:1000"),
        "`othello board`, until the first moves have values": first_analysis,
        "`othello solve`, 16 empty squares": run(*OTHELLO, "solve", ENDGAME),
    }
    rows = []
    for name, start in starts.items():
        with tempfile.TemporaryDirectory() as cache:
            rows.append([name, *measure(start, cache), *measure(start, cache)])
    return (
        "The first start",
        "Seconds from starting a new process to its result. The first run has an empty"
        " `NUMBA_CACHE_DIR`, and compiles its kernels; the second finds them in the cache.",
        ["Command", "First run", "First run, CPU", "Second run", "Second run, CPU"],
        rows,
    )
