"""Independent training jobs in parallel processes."""

import contextlib
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from typing import Any, TypeVar

import cloudpickle
import loky
import psutil

from othello_gym.display.progress import track
from othello_gym.errors import OthelloError, describe
from othello_gym.play.cluster import Watch
from othello_gym.play.scheduling import count_workers
from othello_gym.system.command import commanded_by, running_command
from othello_gym.system.log import logger
from othello_gym.system.machine import LONGEST_WAIT

T = TypeVar("T")

# The threads of a process share the global random generators, which training seeds.
_ONE_JOB_AT_A_TIME = threading.RLock()


def side_by_side(
    *jobs: Callable[[], T], workers: int | None = None, executor: Executor | None = None
) -> list[T]:
    """Call functions that do not depend on each other, one on each core.

    The first runs in this process, so put the longest first. The others may run in new processes,
    on copies of what they use. Each job gets one of torch's threads, which makes its result the
    same on any number of cores.

    Args:
        jobs: functions without arguments.
        workers: how many run at once; by default one for each core.
        executor: runs all the jobs in place of our processes, such as Dask's. Each of its processes
            runs one job at a time, however many threads it has.

    Returns:
        The functions' results, in their order.
    """
    if not all(map(callable, jobs)):
        raise OthelloError("side_by_side takes the functions themselves, as in (first, second)")
    processes = min(count_workers(workers), len(jobs)) - 1
    if executor is None and processes < 1:
        return [_run(job) for job in jobs]
    first, watch = 0 if executor else 1, Watch(executor)
    pickles, command = [_pickled(job) for job in jobs[first:]], running_command()
    watch.look(now=True)
    with contextlib.nullcontext(executor.submit) if executor else _processes(processes) as submit:
        # Dask runs equal calls only once, so each gets a unique argument.
        futures = {
            i: submit(_run_pickled, job, command, uuid.uuid4())
            for i, job in enumerate(pickles, first)
        }
        try:
            results = {} if executor else _take_part(jobs, futures)
            with track("Jobs", len(jobs), done=len(results)) as advance:
                for index in sorted(futures.keys() - results.keys()):
                    results[index] = _result(futures[index], watch)
                    advance(1)
        finally:
            for future in futures.values():
                future.cancel()
    return [results[index] for index in range(len(jobs))]


def _take_part(jobs: tuple[Callable[[], T], ...], futures: dict[int, Future]) -> dict[int, T]:
    """Run the first job, and then those that no process has begun."""
    for future in futures.values():
        future.add_done_callback(_report_failure)
    results = {0: _run(jobs[0])}
    for index, future in futures.items():
        if future.cancel():
            results[index] = _run(jobs[index])
        elif future.done() and future.exception():
            break
    return results


def _report_failure(future: Future) -> None:
    """Its error is raised only when the job in this process has ended, which may take long."""
    error = None if future.cancelled() else future.exception()
    if error and not isinstance(
        error, BrokenExecutor | loky.process_executor.ShutdownExecutorError
    ):
        logger.warning(f"One job has failed, while others continue: {describe(error)}")


def _run(job: Callable[[], T]) -> T:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return job()
    finally:
        torch.set_num_threads(threads)


def _pickled(job: Callable[[], Any]) -> bytes:
    """Executors other than loky's and Dask's cannot send local functions by themselves."""
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise OthelloError(
            f"a job cannot be sent to another process ({describe(error)}); give workers=1"
        ) from error


def _run_pickled(job: bytes, command: str | None, unique: uuid.UUID) -> bytes:
    with _ONE_JOB_AT_A_TIME, commanded_by(command):
        return cloudpickle.dumps(_run(cloudpickle.loads(job)))


def _result(future: Future, watch: Watch) -> Any:
    while not wait([future], LONGEST_WAIT).done:
        watch.look()
    try:
        return cloudpickle.loads(future.result())
    except CancelledError as error:
        watch.look(now=True)
        raise OthelloError("the executor cancelled a job; has its cluster shut down?") from error
    except BrokenExecutor as error:
        raise OthelloError(
            "a worker process ended early, probably for lack of memory; try workers=1"
        ) from error


@contextlib.contextmanager
def _processes(count: int) -> Iterator[Callable[..., Future]]:
    """Yield a `submit` whose calls wait in a queue of threads until a process is free.

    Loky would reserve calls for busy processes, and it mishandles those that are cancelled.
    """
    # TERM=dumb, because the progress bars of two processes would overwrite each other.
    pool = loky.ProcessPoolExecutor(
        count, initializer=_follow_parent, initargs=(os.getpid(),), env={"TERM": "dumb"}
    )
    with ThreadPoolExecutor(count) as queue:
        try:
            yield lambda *call: queue.submit(lambda: pool.submit(*call).result())
        except BaseException:
            pool.shutdown(kill_workers=True)
            raise
    pool.shutdown()


def _follow_parent(pid: int) -> None:
    """A busy worker of loky outlives a killed parent, and would keep its run's folder locked."""

    def watch() -> None:
        with contextlib.suppress(psutil.Error):
            parent = psutil.Process(pid)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(LONGEST_WAIT)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process answers Ctrl-C
