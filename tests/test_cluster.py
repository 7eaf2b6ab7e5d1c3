import contextlib
import json
import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor

import pytest
from distributed import Client, LocalCluster

from helpers import OTHELLO, run, started, wait_until
from othello_gym import OthelloError, collect, load_games, match
from othello_gym.play import cluster, serialization

DASK = [sys.executable, "-m", "dask"]
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_a_process_pool_plays_the_same_games():
    options = {
        "agent": lambda board, mask: mask.argmax(),
        "opponent": "mcts:5",
        "games": 130,
        "progress": False,
    }
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert match(**options, executor=pool).played == match(**options).played


def test_dask_workers_without_our_files_play_the_same_games_though_one_is_killed(tmp_path):
    home, away, contact = tmp_path / "home", tmp_path / "away", tmp_path / "scheduler.json"
    home.mkdir(), away.mkdir()
    (home / "only_here.py").write_text("def act(observation, mask): return mask.argmax()")
    with contextlib.ExitStack() as stack:

        def start(*command, **options):
            return stack.enter_context(started(command, stderr=subprocess.DEVNULL, **options))

        start(*DASK, "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", contact, cwd=away)
        wait_until(lambda: contact.exists() and contact.read_text().strip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        flags = [*LOOPBACK, "--no-nanny", "--nthreads", 1, "--local-directory", away]
        workers = [start(*DASK, "worker", address, *flags, cwd=away) for _ in range(2)]
        client = stack.enter_context(Client(address, set_as_default=False))
        client.wait_for_workers(2, timeout=200)

        job = start(
            *OTHELLO,
            "collect",
            "mcts:200",
            "mcts:200",
            "-n",
            2000,
            "--out",
            home / "games",
            "--cluster",
            address,
        )
        wait_until(lambda: any(home.glob("games/part-*")))
        workers[0].kill()
        assert len(list(home.glob("games/part-*"))) < 20
        assert job.wait(timeout=200) == 0
        assert load_games(home / "games") == collect(
            [("mcts:200", "mcts:200")], games=2000, progress=False
        )

        command = [*OTHELLO, "match", "py:only_here:act", "ntuple", "--games", 120, "--json"]
        assert run([*command, "--cluster", address], cwd=home) == run(command, cwd=home)


def test_an_address_that_is_none():
    with (
        pytest.raises(OthelloError, match="an address is like"),
        cluster.connect("bogus://127.0.0.1"),
    ):
        pass


def test_waiting_for_workers_and_then_for_a_dead_scheduler(monkeypatch):
    monkeypatch.setattr(cluster, "_TIMEOUT_SECONDS", 3)
    place = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, **place) as empty:
        said = []
        monkeypatch.setattr(
            cluster.logger, "warning", lambda note: (said.append(note), empty.close())
        )
        with (
            pytest.raises(OthelloError, match="no longer answers"),
            cluster.connect(address := empty.scheduler_address) as executor,
        ):
            match("random", "random", games=2, executor=executor)
    assert said == [f"Waiting for workers; start one with: dask worker {address}"]


def test_a_worker_of_another_version_is_refused(monkeypatch):
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        pool.submit(int).result()
        monkeypatch.setattr(serialization, "_versions", lambda: "Python 3.2 with othello-gym 0")
        with pytest.raises(OthelloError, match=r"this program has Python 3\.2 .*install the same"):
            match("random", "random", games=2, executor=pool)


def test_a_dask_worker_on_another_python_is_refused():
    ours, other = ({"packages": {"python": v, "distributed": "1"}} for v in ("3.11.7", "3.12.1"))
    cluster._require_same_versions({"client": ours, "scheduler": ours, "workers": {"w": ours}})
    with pytest.raises(OthelloError, match=r"worker w has Python 3\.12"):
        cluster._require_same_versions({"client": ours, "scheduler": ours, "workers": {"w": other}})
