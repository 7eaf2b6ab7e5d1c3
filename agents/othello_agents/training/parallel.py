"""Independent pieces of training, side by side."""

import contextlib
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from typing import Any, TypeVar

import cloudpickle

from othello_agents.training.story import commanded_by, running_command
from othello_gym.display.progress import track
from othello_gym.errors import OthelloError, describe
from othello_gym.play.scheduling import count_workers
from othello_gym.system.log import logger
from othello_gym.system.machine import LONGEST_WAIT

T = TypeVar("T")


def side_by_side(
    *jobs: Callable[[], T], workers: int | None = None, executor: Executor | None = None
) -> list[T]:
    """Call functions that do not depend on each other, one on each core; returns their results.

    The first runs in this process, so put the longest first. The others may run in new ones, on
    copies of what they use, so a script needs its `if __name__ == "__main__"`. Each job gets one
    of torch's threads, which makes its result the same on any number of cores.

    Args:
        workers: how many run at once; by default one for each core.
        executor: runs all the jobs in place of our processes, such as Dask's.
    """
    if not all(map(callable, jobs)):
        raise OthelloError("side_by_side takes the functions themselves, as in (first, second)")
    helpers = min(count_workers(workers), len(jobs)) - 1
    if executor is None and helpers < 1:
        return [_run(job) for job in jobs]
    here = 0 if executor else 1
    packed, command = [_packed(job) for job in jobs[here:]], running_command()
    with contextlib.nullcontext(executor) if executor else _processes(helpers) as pool:
        futures = {i: pool.submit(_run_packed, job, command) for i, job in enumerate(packed, here)}
        try:
            results = {} if executor else _take_part(jobs, futures)
            with track("Jobs", len(jobs), done=len(results)) as advance:
                for index in sorted(futures.keys() - results.keys()):
                    results[index] = _result(futures[index])
                    advance(1)
        finally:
            for future in futures.values():
                future.cancel()
    return [results[index] for index in range(len(jobs))]


def _take_part(jobs: tuple[Callable[[], T], ...], futures: dict[int, Future]) -> dict[int, T]:
    """Run the first job, and then those that no process has begun."""
    for future in futures.values():
        future.add_done_callback(_tell_failure)
    results = {0: _run(jobs[0])}
    for index, future in futures.items():
        if future.cancel():
            results[index] = _run(jobs[index])
        elif future.done() and future.exception():
            break
    return results


def _tell_failure(future: Future) -> None:
    """Its error is raised only when the job in this process has ended, which may take long."""
    error = None if future.cancelled() else future.exception()
    if error and not isinstance(error, BrokenExecutor):
        logger.warning(f"One job has failed, while others go on: {describe(error)}")


def _run(job: Callable[[], T]) -> T:
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return job()
    finally:
        torch.set_num_threads(threads)


def _packed(job: Callable[[], Any]) -> bytes:
    try:
        return cloudpickle.dumps(job)
    except Exception as error:
        raise OthelloError(
            f"a job cannot be sent to another process ({describe(error)}); give workers=1"
        ) from error


def _run_packed(job: bytes, command: str | None) -> bytes:
    with commanded_by(command):
        return cloudpickle.dumps(_run(cloudpickle.loads(job)))


def _result(future: Future) -> Any:
    while not wait([future], LONGEST_WAIT).done:
        pass
    try:
        return cloudpickle.loads(future.result())
    except BrokenExecutor as error:
        raise OthelloError(
            "a worker process ended early: it ran out of memory, or the script lacks its"
            ' `if __name__ == "__main__"`; workers=1 needs no other process'
        ) from error


@contextlib.contextmanager
def _processes(count: int) -> Iterator[Executor]:
    """Processes that end at once with the block, or with this process however it is killed."""
    context = multiprocessing.get_context("spawn")
    far_end, lifeline = context.Pipe(duplex=False)
    with ProcessPoolExecutor(count, context, _begin, (far_end,)) as pool:
        try:
            yield pool
        except BaseException:
            lifeline.close()
            raise


def _begin(lifeline: Any) -> None:
    def watch() -> None:
        with contextlib.suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the first process to answer
    os.environ["TERM"] = "dumb"  # the progress bars of two processes would overwrite each other
