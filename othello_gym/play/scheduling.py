"""Where batches are played: in this thread, in threads of our own, or on a user's executor."""

import contextlib
import inspect
import itertools
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from othello_gym import machine
from othello_gym.data.games import Games
from othello_gym.errors import AgentError, OthelloError, describe, whole
from othello_gym.play.batches import Batch

_MOST_IN_FLIGHT = 256  # bounds the memory that copies of agents take on their way to workers


def count_workers(workers: int | None) -> int:
    """The threads to use: all cores unless told."""
    return machine.cores() if workers is None else whole("workers", workers, 1, 1024)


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
    pool, stop = executor or ThreadPoolExecutor(workers), threading.Event()

    def submit(batch: Batch) -> Future[np.ndarray]:
        if isinstance(pool, ThreadPoolExecutor):
            return pool.submit(batch.play, stop)
        return pool.submit(_play_packed, _pack(batch))

    waiting, running = enumerate(batches), dict[Future[np.ndarray], int]()
    try:
        while True:
            for index, batch in itertools.islice(waiting, _MOST_IN_FLIGHT - len(running)):
                running[submit(batch)] = index
            if not running:
                return
            for future in wait(running, machine.LONGEST_WAIT, FIRST_COMPLETED).done:
                index = running.pop(future)
                finished(index, batches[index].record(future.result()))
    finally:
        stop.set()
        for future in running:
            future.cancel()
        if executor is None:
            pool.shutdown(wait=False)


@contextlib.contextmanager
def cluster(address: str | None) -> Iterator[Executor | None]:
    """An executor on the Dask scheduler at an address, or None without one."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise OthelloError("a cluster needs Dask: install the extra [cluster]") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise OthelloError(
            f"no Dask scheduler answers at {address!r} ({describe(error)});"
            " an address is like tcp://127.0.0.1:8786"
        ) from error
    with client:
        yield client.get_executor(pure=False)


def _pack(batch: Batch) -> bytes:
    """A batch with its agents' weights and the user's own modules: workers share no disk."""
    registered = cloudpickle.list_registry_pickle_by_value()
    local = [m for name, m in list(sys.modules.items()) if name not in registered and _is_local(m)]
    local = list({module.__name__: module for module in local}.values())
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(batch)
    except Exception as error:
        names = f"{batch.black.label} or {batch.white.label}"
        raise AgentError(f"{names} cannot be sent to a worker: {describe(error)}") from error
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _is_local(module: Any) -> bool:
    """Whether a module was imported from the current folder, and is not one of ours."""
    spec = vars(module).get("__spec__") if inspect.ismodule(module) else None
    if spec is None or not spec.has_location or sys.modules.get(module.__name__) is not module:
        return False
    package = spec.name.partition(".")[0]
    here = str(Path.cwd() / package)
    is_ours = package in ("othello_gym", "othello_agents")
    return spec.origin.startswith(here) and spec.origin[len(here)] in "./\\" and not is_ours


def _play_packed(packed: bytes) -> np.ndarray:
    return cloudpickle.loads(packed).play()
