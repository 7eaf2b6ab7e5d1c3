"""The product as a user installs it."""

import json
import os
import re
import subprocess
import sys
import zipfile

from helpers import OTHELLO, ROOT, run, started, wait_until
from othello_gym import make_agent

PIP_INSTALL = [
    sys.executable,
    "-m",
    "pip",
    "install",
    "--no-deps",
    "--no-index",
    "--no-build-isolation",
    "--target",
]
PLUGIN = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "tiny"
version = "1"
[project.entry-points."othello_gym.agents"]
last = "tiny:last"
broken = "tiny_missing:agent"
random = "tiny:last"
[project.entry-points."othello_gym.commands"]
hello = "tiny:hello"
crash = "tiny_missing:command"
[tool.hatch.build]
include = ["tiny.py"]
"""


def test_a_plugin_package(tmp_path):
    (tmp_path / "pyproject.toml").write_text(PLUGIN)
    (tmp_path / "tiny.py").write_text(
        "def last(observation, mask):\n    'The last move.'\n    return mask.nonzero()[0][-1]\n"
        "def hello(name: str):\n    print('Hello', name)\n"
    )
    run([*PIP_INSTALL, tmp_path / "site", tmp_path])
    options = {"env": os.environ | {"PYTHONPATH": str(tmp_path / "site")}}
    listed = run([*OTHELLO, "agents"], **options)
    assert "last\n    The last move." in listed
    assert re.search("broken\n    Broken: .*tiny_missing", listed)
    assert "random\n    Plays a uniformly random" in listed
    assert "ok: plays legal" in run([*OTHELLO, "check", "last"], **options)
    assert run([*OTHELLO, "hello", "you"], **options) == "Hello you\n"
    assert "hello" in run([*OTHELLO, "--help"], **options)


def test_the_main_job_runs_from_a_wheel_beside_an_agents_package_and_survives_a_kill(tmp_path):
    run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    tops = {
        name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist() if "dist-info" not in name
    }
    assert tops == {"othello_gym", "othello_agents"}
    site, work = tmp_path / "site", tmp_path / "work"
    run([*PIP_INSTALL, site, wheel])
    (work / "agents").mkdir(parents=True)
    (work / "agents" / "__init__.py").write_text("raise ImportError('the wrong agents')")
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert run(
        [sys.executable, "-c", "import othello_agents as a; print(a.__file__)"], **options
    ).startswith(str(site))

    command = [site / "bin" / "othello", "train", "dqn", "--quick", "--out", "run"]
    with started(command, stderr=subprocess.DEVNULL, **options):
        wait_until((work / "run" / "plain" / "model.json").exists)
    first_round = make_agent("dqn", path=work / "run" / "plain").story.history[0]
    assert not (work / "run" / "results.json").exists()
    printed = run(command, **options)

    assert "plain DQN" in printed
    assert "afterstate DQN (applies the rules for one move)" in printed
    arms = json.loads((work / "run" / "results.json").read_text())["arms"]
    assert arms["plain"][0]["story"]["stages"][0]["history"][0] == first_round
    for network in ("plain", "afterstate", "self-play"):
        assert arms[network][0]["matches"]["random"]["interval"][0] > 0.75
    pictures = re.findall(r"\]\((.*?)\)", (work / "run" / "report.md").read_text("utf-8"))
    assert [(work / "run" / name).exists() for name in pictures] == [True] * 3
    assert "ok: plays legal" in run([*OTHELLO, "check", "dqn:run"], **options)
