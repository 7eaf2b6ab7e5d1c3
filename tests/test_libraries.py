"""The scripts for other libraries, with short budgets."""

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
