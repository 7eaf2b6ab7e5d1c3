import os
import signal
import threading

# Two test processes share the cores, and threads that spin while they wait would fight over them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["MPLBACKEND"] = "agg"

import pytest
from hypothesis import settings

import othello_gym
from othello_gym import cli
from othello_gym.system.log import logger

# A test run in the background inherits an ignored SIGINT, and would hand that to its children.
if threading.current_thread() is threading.main_thread():
    signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", deadline=None, derandomize=True, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def notices_on_stderr(monkeypatch):
    """Pytest configures logging, which would otherwise take notices away from standard error."""
    monkeypatch.setattr(logger.handlers[0], "is_needed", lambda: True)


@pytest.fixture(scope="session")
def games():
    """Random 6x6 games, among them passes, draws and early ends."""
    return othello_gym.collect([("random", "random")], games=200, seed=1, progress=False)


@pytest.fixture
def othello(capsys, monkeypatch, tmp_path):
    """Run the command in this process and an empty folder; returns what it printed."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "nothing")  # restores sys.path afterwards

    def run(*arguments):
        cli.main([str(argument) for argument in arguments])
        return capsys.readouterr().out

    return run


@pytest.fixture
def refusal(othello, capsys):
    """Run a command that must fail; returns its one line."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            othello(*arguments)
        assert stop.value.code == 1
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run
