"""The scripts that need other libraries or a new process, with short budgets."""

import os
import re
import sys

import pytest

from helpers import ROOT, run

pytestmark = pytest.mark.libraries


@pytest.mark.parametrize(
    ("command", "least"),
    [
        ("tianshou_dqn.py --rounds 10", 0.6),
        ("d3rlpy_cql.py --games 300 --updates 500", 0.55),
        ("self_play_ppo.py --steps 300000", 0.7),
        ("maskable_ppo.py --steps 100000", 0.65),
        ("maskable_ppo.py --steps 16000 --processes 2", 0.55),
        ("stock_dqn.py --games 500 --steps 16000", 0.55),
        ("torchrl_ppo.py --rollouts 5", 0.55),
    ],
)
def test_the_script_learns_to_play(tmp_path, command, least):
    script, *flags = command.split()
    printed = run([sys.executable, ROOT / "experiments" / script, *flags], cwd=tmp_path)
    assert float(re.search(r"against random.*?interval (\S+)", printed, re.DOTALL)[1]) > least


SHORT_RUNS = {
    "attack_and_retrain.py --steps 6 --seeds 1 --games 4": "against the attack | ",
    "benchmark.py board": "OpenSpiel's State",
    "language_model.py tiny --sample 4 --games 2 --tokens 2": "| tiny | 4 of 4 | 100.0% |",
    "muzero_drift.py --games 3": "| 8 | ",
    "own_network.py --steps 4 --seeds 1 --games 2": "pre-filled: the ",
    "prefill_study.py --seconds 1 --seeds 1 --games 2 --workers 1": "AlphaZero, both: ",
    "sprt_error_rates.py --elo 25 --simulations 2 --matches 1": "real games",
    "strongest_dqn.py --steps 10": "against mcts:1000",
}


@pytest.mark.parametrize("command", SHORT_RUNS)
def test_the_script_runs(tmp_path, command):
    script, *flags = command.split()
    if script == "language_model.py":  # a stand-in for the library, whose model names no square
        reply = [{"generated_text": [{"content": "I pass."}]}]
        (tmp_path / "transformers.py").write_text(
            f"pipeline = lambda *a, **k: lambda *a, **k: {reply}"
        )
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    assert SHORT_RUNS[command] in run(
        [sys.executable, ROOT / "experiments" / script, *flags], **options
    )


def test_every_script_is_run_by_some_test():
    tests = "".join(path.read_text("utf-8") for path in (ROOT / "tests").glob("test_*.py"))
    scripts = [path.stem for path in (ROOT / "experiments").glob("*.py")]
    tests += (ROOT / "Makefile").read_text("utf-8")
    assert [name for name in scripts if not re.search(rf'["/]{name}(\.py|")', tests)] == []
