"""Where batches are played: in this thread, in threads of our own, or on a user's executor."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from othello_gym.errors import OthelloError, check_int, describe
from othello_gym.play.batches import Playable
from othello_gym.play.cluster import Watch
from othello_gym.play.serialization import payload
from othello_gym.system import machine

T = TypeVar("T")

_MAX_IN_FLIGHT = 256  # bounds the memory of the agent copies that wait to be sent to workers


def count_workers(workers: int | None) -> int:
    """Return the number of threads to use: `workers`, or one per core if that is None."""
    return machine.cores() if workers is None else check_int("workers", workers, 1, 1024)


def play_batches(
    batches: Sequence[Playable[T]],
    finished: Callable[[int, T], bool | None],
    workers: int,
    executor: Executor | None,
) -> None:
    """Play batches, and call `finished(index, games)` in this thread as each one ends.

    If `finished` returns True, the remaining batches are abandoned.
    """
    if executor is None and (workers == 1 or not all(b.runs_in_parallel for b in batches)):
        for index, batch in enumerate(batches):
            if finished(index, batch.record(batch.play())):
                break
        return
    pool, stop, watch = executor or ThreadPoolExecutor(workers), threading.Event(), Watch(executor)

    def submit(batch: Playable[T]) -> Future[Any]:
        if isinstance(pool, ThreadPoolExecutor):
            return pool.submit(batch.play, stop)
        task = payload(batch)
        with _explain_worker_errors(watch):
            return pool.submit(*task)

    def result(future: Future[Any]) -> Any:
        if isinstance(pool, ThreadPoolExecutor):
            return future.result()
        with _explain_worker_errors(watch):
            return future.result()

    waiting, running = enumerate(batches), dict[Future[Any], int]()
    complete = False
    try:
        while not complete:
            watch.look()
            for index, batch in itertools.islice(waiting, _MAX_IN_FLIGHT - len(running)):
                running[submit(batch)] = index
            complete = not running
            for future in wait(running, machine.LONGEST_WAIT, FIRST_COMPLETED).done:
                index = running.pop(future)
                if complete := bool(finished(index, batches[index].record(result(future)))):
                    break
    finally:
        stop.set()
        for future in running:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=complete)  # an error or Ctrl-C does not wait for a slow move


@contextlib.contextmanager
def _explain_worker_errors(watch: Watch) -> Iterator[None]:
    """An agent's failure arrives as an `OthelloError`; any other comes from the cluster."""
    try:
        yield
    except OthelloError:
        raise
    except Exception as error:
        watch.look(now=True)
        raise OthelloError(
            f"a worker failed ({describe(error)[:300]}); workers need this Python, this version of"
            " othello-gym and the agents' libraries"
        ) from error
