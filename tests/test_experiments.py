"""The scripts that use other libraries, with short budgets. `.ci/run` runs the main one."""

import re
import sys

import pytest

from helpers import ROOT, run


@pytest.mark.parametrize(
    ("command", "least"),
    [
        ("maskable_ppo.py --steps 100000", 0.65),
        ("maskable_ppo.py --steps 16000 --processes 2", 0.55),
        ("stock_dqn.py --games 500 --steps 16000", 0.6),
        ("torchrl_ppo.py --rollouts 5", 0.55),
    ],
)
def test_the_script_learns_to_play(tmp_path, command, least):
    script, *flags = command.split()
    printed = run([sys.executable, ROOT / "experiments" / script, *flags], cwd=tmp_path)
    assert float(re.search(r"against random.*?interval (\S+)", printed, re.DOTALL)[1]) > least
