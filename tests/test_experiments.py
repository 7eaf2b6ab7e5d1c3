"""The scripts, with short budgets. `.ci/run` runs the main one."""

import re
import sys

import pytest

from helpers import ROOT, run


@pytest.mark.parametrize(
    ("command", "least"),
    [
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


@pytest.mark.parametrize(
    ("command", "page", "rows"),
    [
        ("study.py --quick", "report.md", 23),
        ("tune_search.py alphazero --games 2 --simulations 3", "tuning.md", 5),
    ],
)
def test_the_script_writes_its_table_and_goes_on_from_its_folder(tmp_path, command, page, rows):
    script, *flags = command.split()
    command = [sys.executable, ROOT / "experiments" / script, *flags, "--out", tmp_path]
    printed = run(command)
    text = (tmp_path / page).read_text()
    assert len(re.findall(r"^\|.*\d\.\d{3}", text, re.MULTILINE)) == rows
    assert (tmp_path / re.search(r"\]\((.*png)", text)[1]).exists()
    written = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.json")}
    assert run(command) == printed
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.json")}
