"""Jobs in other processes and on a cluster, and what happens when either side dies."""

import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import torch
from distributed import Client, LocalCluster

from helpers import wait_until
from othello_agents import side_by_side
from othello_gym import OthelloError

CLUSTER = {"processes": False, "protocol": "tcp", "host": "127.0.0.1", "dashboard_address": None}


def test_equal_jobs_on_dask_each_run():
    with Client(n_workers=1, **CLUSTER) as client:
        times = side_by_side(*[time.perf_counter_ns] * 3, executor=client.get_executor())
    assert len(set(times)) == 3


def test_a_dead_scheduler_is_named():
    with LocalCluster(n_workers=0, **CLUSTER) as cluster, Client(cluster) as client:

        def close_once_the_job_waits():
            wait_until(lambda: cluster.scheduler.tasks)
            cluster.close()

        closer = threading.Thread(target=close_once_the_job_waits)
        closer.start()
        with pytest.raises(OthelloError, match=r"no longer answers|cluster shut down"):
            side_by_side(int, executor=client.get_executor())
        closer.join()


def test_a_worker_that_dies_is_named(tmp_path):
    def die():
        (tmp_path / "begun").touch()
        os._exit(1)

    with pytest.raises(OthelloError, match="ended early"):
        side_by_side(lambda: wait_until((tmp_path / "begun").exists), die, workers=2)


def test_a_script_without_a_main_guard_works_and_its_worker_ends_with_it(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, time, othello_agents\n"
        "def work(): print(os.getpid(), flush=True); time.sleep(600)\n"
        "othello_agents.side_by_side(lambda: time.sleep(600), work, workers=2)"
    )
    with subprocess.Popen([sys.executable, tmp_path / "script.py"], stdout=subprocess.PIPE) as run:
        worker = psutil.Process(int(run.stdout.readline()))
        run.kill()

    def has_ended():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert worker.pid != run.pid
    wait_until(has_ended)


def test_jobs_on_threads_of_one_worker_keep_their_own_seeds():
    def draw(seed):
        torch.manual_seed(seed)
        time.sleep(0.05)
        return torch.rand(1).item()

    jobs = [lambda seed=seed: draw(seed) for seed in range(3)]
    with ThreadPoolExecutor(3) as threads:
        assert side_by_side(*jobs, executor=threads) == [job() for job in jobs]


def test_no_job_is_reserved_for_a_busy_process(tmp_path):
    def slow():
        (tmp_path / "begun").touch()
        wait_until((tmp_path / "last").exists)

    first, last = lambda: wait_until((tmp_path / "begun").exists), (tmp_path / "last").touch
    assert side_by_side(first, slow, os.getpid, last, workers=2)[2] == os.getpid()


def test_a_failure_ends_running_and_waiting_jobs_quietly(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, time, othello_agents\n"
        "def slow(): open('begun', 'w').close(); time.sleep(600)\n"
        "def fail():\n"
        "    while not os.path.exists('begun'): time.sleep(0.01)\n"
        "    raise SystemExit('failed')\n"
        "othello_agents.side_by_side(fail, *[slow] * 6, workers=2)"
    )
    command = [sys.executable, "script.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.stderr == "failed\n"
