"""Less friendly machines: no cache, forks, narrow terminals, closed pipes and early Ctrl-C."""

import errno
import hashlib
import io
import os
import subprocess
import sys
import threading

import pytest
from numba.core import caching

from helpers import OTHELLO, python
from othello_gym import OthelloError, cli, collect, load_games, match
from othello_gym.display import progress
from othello_gym.engine import compiler
from othello_gym.system import machine, storage


class Terminal(io.StringIO):
    def isatty(self):
        return True


def double(number):
    return 2 * number


@pytest.fixture
def cold(monkeypatch, tmp_path):
    monkeypatch.setattr(caching.config, "CACHE_DIR", str(tmp_path))
    compiler._warn_uncached.cache_clear(), compiler._announce_compiling.cache_clear()


def test_without_a_cache_folder_it_runs_and_says_so_once(cold, monkeypatch, caplog):
    monkeypatch.setattr(caching.CacheImpl, "_locator_classes", [])
    monkeypatch.setattr(sys, "stderr", Terminal())
    assert [compiler.kernel(double)(n) for n in (1, 2)] == [2, 4]
    assert caplog.text.count("NUMBA_CACHE_DIR") == sys.stderr.getvalue().count("Compiling") == 1


def test_nothing_is_cached_if_numbas_cache_has_changed(cold, monkeypatch, caplog, tmp_path):
    monkeypatch.delattr(caching.Cache, "_index_key")
    assert compiler.kernel(double)(1) == 2
    assert "does not fit numba" in caplog.text
    assert not list(tmp_path.rglob("*.nbc"))


def test_a_full_disk_stops_nothing_and_leaves_no_wrong_code(cold, monkeypatch, caplog, tmp_path):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    assert compiler.kernel(double)(1) == 2
    next(tmp_path.rglob("*.nbi")).write_bytes(b"")  # the code for integers stays
    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, "_save_data", full)
        assert compiler.kernel(double)(0.25) == 0.5
    assert "NUMBA_CACHE_DIR" in caplog.text
    assert compiler.kernel(double)(0.25) == 0.5


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_use_torch_after_its_parent_did():
    code = """if True:
        import os, signal, torch, othello_gym
        torch.set_num_threads(2)
        torch.ones(2**22).exp().sum()
        if not os.fork():
            signal.alarm(60)
            os._exit(int(torch.ones(2**22).exp().sum() < 0))
        print(os.wait()[1], torch.get_num_threads())
    """
    assert python(code).split() == ["0", "2"]


def test_output_that_the_encoding_cannot_hold(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    cli.main(["collect", "random", "random", "-n", "1", "--out", str(tmp_path / "棋譜")])
    assert rb"\u68cb\u8b5c" in sys.stdout.buffer.getvalue()


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    buffered = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [*OTHELLO, "check", "random"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=buffered)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_ctrl_c_during_the_imports(tmp_path):
    (tmp_path / "gymnasium.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    done = subprocess.run([*OTHELLO, "agents"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "\nStopped.\n")


@pytest.mark.parametrize("games", [10**13, 10**400], ids=["large", "beyond floats"])
def test_absurd_numbers_of_games(games):
    with pytest.raises(OthelloError, match="ask for fewer"):
        collect([("random", "random")], games=games)
    with pytest.raises(OthelloError, match="from 1 to"):
        match("random", "random", games=games)


@pytest.mark.parametrize("games", ["inf", "1e999", "nan", "9" * 5000], ids=lambda text: text[:5])
def test_absurd_flags(refusal, games):
    assert refusal("collect", "random", "random", "--games", games).startswith("error: ")


def test_two_threads_share_the_bars_and_prints_stay_where_they_were_sent(monkeypatch):
    terminal, redirected, both = Terminal(), io.StringIO(), threading.Barrier(2, timeout=100)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(sys, "stdout", redirected)

    def other_job():
        with progress.track("first", 2):
            both.wait(), both.wait()

    other = threading.Thread(target=other_job)
    other.start()
    both.wait()
    with progress.track("second", 2) as advance:
        both.wait(), other.join()
        advance(1)
        print("mine")
    assert (sys.stderr, redirected.getvalue()) == (terminal, "mine\n")
    assert "first" in terminal.getvalue() and "second" in terminal.getvalue()


@pytest.mark.outside
def test_in_a_notebook_only_a_slow_job_leaves_a_line():
    import nbclient
    import nbformat

    job = "with track('<job>', 2) as advance:\n for _ in 'ab': time.sleep({}); advance(1)"
    cells = [
        "import time; from othello_gym.display.progress import track",
        job.format(0),
        job.format(0.6),
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    _, quick, (slow,) = (cell.outputs for cell in nbclient.execute(notebook).cells)
    assert quick == []
    assert slow.data["text/html"].startswith("<samp>&lt;job&gt;: 2/2 in")


def test_the_machines_memory_is_known():
    assert 2**28 < machine.memory() < 2**48


def test_a_file_is_replaced_although_another_program_is_reading_it(tmp_path):
    """On Windows, the write has to wait for the reader."""
    storage.write_bytes(tmp_path / "file", b"old")
    with (tmp_path / "file").open("rb") as reader:
        threading.Timer(0.2, reader.close).start()
        storage.write_bytes(tmp_path / "file", b"new")
    assert (tmp_path / "file").read_bytes() == b"new"


def test_a_folder_is_read_in_the_same_order_on_every_system(games, tmp_path):
    (tmp_path / "a.txt").write_text(games[1].transcript)
    (tmp_path / "B.txt").write_text(games[0].transcript)
    assert load_games(tmp_path).moves.tolist() == games[:2].moves.tolist()


def test_a_seed_gives_the_same_mcts_games_on_every_system():
    played = collect([("mcts:500", "mcts:200")], games=40, size=8, seed=7, progress=False)
    assert hashlib.sha256(played.moves.tobytes()).hexdigest().startswith("75617ff33c4585ac")
