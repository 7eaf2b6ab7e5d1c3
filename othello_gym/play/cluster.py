"""Connecting to a Dask cluster, and detecting problems that would make a job hang."""

import contextlib
import logging
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from typing import Any

from othello_gym.errors import OthelloError, describe
from othello_gym.system.log import logger

_TIMEOUT_SECONDS = 10
_SECONDS_BETWEEN_CHECKS = 2


@contextlib.contextmanager
def connect(address: str | None) -> Iterator[Executor | None]:
    """Yield an executor for the Dask scheduler at an address, or None if there is no address."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise OthelloError("a cluster needs Dask: install the extra [cluster]") from None
    with _quiet_dask():
        try:
            client = Client(address, timeout=_TIMEOUT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise OthelloError(
                f"no Dask scheduler answers at {address!r} ({describe(error)});"
                " an address is like tcp://127.0.0.1:8786"
            ) from error
        try:
            yield client.get_executor(pure=False)
        finally:
            with contextlib.suppress(OSError):
                client.close(timeout=2)


@contextlib.contextmanager
def _quiet_dask() -> Iterator[None]:
    """Hide Dask's long logs about the problems that `Watch` reports in one line."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [noisy.level for noisy in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message="Mismatched versions")
        try:
            for noisy in loggers:
                noisy.setLevel(logging.CRITICAL)
            yield
        finally:
            for noisy, level in zip(loggers, levels, strict=True):
                noisy.setLevel(level)


class Watch:
    """Monitors the cluster behind a Dask executor. It does nothing for other executors."""

    def __init__(self, executor: Executor | None) -> None:
        is_dasks = type(executor).__module__.startswith("distributed.")
        self._client: Any = getattr(executor, "_client", None) if is_dasks else None
        self._address = self._client and self._client.scheduler and self._client.scheduler.address
        self._workers: set[str] | None = None
        self._next_check = 0.0

    def look(self, *, now: bool = False) -> None:
        """Raise if the scheduler is gone or versions differ, and warn if there are no workers."""
        if self._client is None or not (now or time.monotonic() >= self._next_check):
            return
        workers = set(self._ask(self._client.nthreads))
        if workers != self._workers:
            _require_same_versions(self._ask(self._client.get_versions))
            if not workers:
                logger.warning(f"Waiting for workers; start one with: dask worker {self._address}")
        self._workers, self._next_check = workers, time.monotonic() + _SECONDS_BETWEEN_CHECKS

    def _ask(self, question: Callable[..., Any]) -> Any:
        async def ask() -> Any:
            return await question()

        try:
            if self._client.status != "running":
                raise ConnectionError(f"the client is {self._client.status}")
            return self._client.sync(ask, callback_timeout=3 * _TIMEOUT_SECONDS)
        except (OSError, RuntimeError) as error:
            raise OthelloError(
                f"the Dask scheduler at {self._address} no longer answers; work with an output"
                " folder resumes when you run it again"
            ) from error


def _require_same_versions(versions: dict[str, Any]) -> None:
    """Dask fails in obscure ways if machines differ in their version of Python or of Dask."""

    def setup(report: dict[str, Any]) -> str:
        python = ".".join(report["packages"]["python"].split(".")[:2])
        return f"Python {python} with distributed {report['packages']['distributed']}"

    workers = {f"worker {address}": report for address, report in versions["workers"].items()}
    for name, report in {"scheduler": versions["scheduler"], **workers}.items():
        if "packages" in report and setup(report) != setup(versions["client"]):
            raise OthelloError(
                f"the Dask {name} has {setup(report)}, and this program has"
                f" {setup(versions['client'])}; install the same on both"
            )
