"""Where batches are played: in this thread, in threads of our own, or on a user's executor."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait

import numpy as np

from othello_gym.data.games import Games
from othello_gym.errors import OthelloError, check_int, describe
from othello_gym.play.batches import Batch
from othello_gym.play.cluster import Watch
from othello_gym.play.serialization import parcel
from othello_gym.system import machine

_MAX_IN_FLIGHT = 256  # bounds the memory that copies of agents take on their way to workers


def count_workers(workers: int | None) -> int:
    """The threads to use: all cores unless told."""
    return machine.cores() if workers is None else check_int("workers", workers, 1, 1024)


def play_batches(
    batches: Sequence[Batch],
    finished: Callable[[int, Games], None],
    workers: int,
    executor: Executor | None,
) -> None:
    """Play batches, and call `finished(index, games)` in this thread as each one ends."""
    if executor is None and (workers == 1 or not all(b.runs_in_parallel for b in batches)):
        for index, batch in enumerate(batches):
            finished(index, batch.record(batch.play()))
        return
    pool, stop, watch = executor or ThreadPoolExecutor(workers), threading.Event(), Watch(executor)

    def submit(batch: Batch) -> Future[np.ndarray]:
        if isinstance(pool, ThreadPoolExecutor):
            return pool.submit(batch.play, stop)
        task = parcel(batch)
        with _blaming_workers(watch):
            return pool.submit(*task)

    def result(future: Future[np.ndarray]) -> np.ndarray:
        if isinstance(pool, ThreadPoolExecutor):
            return future.result()
        with _blaming_workers(watch):
            return future.result()

    waiting, running = enumerate(batches), dict[Future[np.ndarray], int]()
    try:
        while True:
            watch.look()
            for index, batch in itertools.islice(waiting, _MAX_IN_FLIGHT - len(running)):
                running[submit(batch)] = index
            if not running:
                return
            for future in wait(running, machine.LONGEST_WAIT, FIRST_COMPLETED).done:
                index = running.pop(future)
                finished(index, batches[index].record(result(future)))
    finally:
        stop.set()
        for future in running:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


@contextlib.contextmanager
def _blaming_workers(watch: Watch) -> Iterator[None]:
    """Agents' failures arrive as our errors. Any other is one of the workers or their scheduler."""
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
