"""Slow work that runs in background threads while a browser tab polls for its result."""

import contextlib
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from othello_gym.errors import OthelloError, describe

MAX_JOBS = 32
SHORT_TIMEOUT = 5.0
"""Seconds without a poll before we cancel a job that loses little by starting again."""
LONG_TIMEOUT = 600.0
"""The same for all other jobs. Browsers let a background tab poll only once a minute."""

_POLL_WAIT = 0.04  # seconds that a poll waits, so that a quick job needs only one request

T = TypeVar("T")


class Cancelled(BaseException):
    """Ends a job. It is not an `Exception`, so that it is never reported as an agent's failure."""


class Job:
    """One piece of work, and its result so far."""

    def __init__(self, ticket: int, timeout: float) -> None:
        self.ticket, self.timeout = ticket, timeout
        self.result: dict[str, Any] = {}
        """The work replaces this whenever it knows more."""
        self.error: str | None = None
        self.ended = threading.Event()
        self.cancelled = False
        self.last_poll = time.monotonic()

    def check(self, *_: object) -> None:
        """Raise `Cancelled` if nobody waits for the result. The work must call this often."""
        if self.cancelled or time.monotonic() - self.last_poll > self.timeout:
            self.cancelled = True
            raise Cancelled

    def run(self, work: "Work") -> None:
        """Do the work, and keep its error message if it fails."""
        try:
            work(self)
        except Cancelled:
            pass
        except (Exception, SystemExit) as error:
            self.error = describe(error)
            if os.environ.get("OTHELLO_DEBUG"):
                traceback.print_exc()
        finally:
            self.ended.set()


Work = Callable[[Job], None]


class Jobs:
    """The jobs of all tabs. A tab has one job of each kind, and a higher ticket replaces it."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str], Job] = {}
        self._started: list[Job] = []
        self._lock = threading.Lock()

    @property
    def running(self) -> int:
        """The number of jobs at work, including cancelled ones that have not stopped yet."""
        return sum(not job.ended.is_set() for job in self._started)

    def poll(self, tab: str, kind: str, ticket: int, work: Work, timeout: float) -> dict[str, Any]:
        """Return a job's result so far, with a `done` flag. The first poll starts the job."""
        with self._lock:
            self._forget_old()
            job = self._latest.get((tab, kind))
            if job and job.ticket > ticket:
                raise OthelloError("a later request has replaced this one")
            if job is None or job.ticket < ticket or job.cancelled:
                job = self._start((tab, kind), Job(ticket, timeout), work)
            job.last_poll = time.monotonic()
        done = job.ended.wait(_POLL_WAIT) and not job.cancelled
        if job.error:
            raise OthelloError(job.error)
        return job.result | {"done": done}

    def stop(self, tab: str, kind: str, ticket: int) -> None:
        """Cancel a tab's job of this kind, if it is older than the ticket."""
        with self._lock:
            if (job := self._latest.get((tab, kind))) and job.ticket < ticket:
                job.cancelled, job.ticket = True, ticket

    def close(self) -> None:
        """Cancel every job."""
        for job in self._started:
            job.cancelled = True

    def _start(self, key: tuple[str, str], job: Job, work: Work) -> Job:
        if replaced := self._latest.get(key):
            replaced.cancelled = True
        if self.running >= MAX_JOBS:
            raise OthelloError(f"the server is busy with {MAX_JOBS} jobs; close some tabs")
        self._latest[key] = job
        self._started.append(job)
        threading.Thread(target=job.run, args=(work,), daemon=True).start()
        return job

    def _forget_old(self) -> None:
        oldest = time.monotonic() - LONG_TIMEOUT
        self._latest = {key: job for key, job in self._latest.items() if job.last_poll > oldest}
        self._started = [job for job in self._started if not job.ended.is_set()]


class Pool(Generic[T]):
    """Objects that serve one job at a time. They are created on demand, and jobs queue for them."""

    def __init__(self, create: Callable[[], T], capacity: int) -> None:
        self.items: list[T] = []
        self._create, self._free = create, capacity
        self._idle: list[T] = []
        self._queue: deque[Job] = deque()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def borrow(self, job: Job) -> Iterator[T]:
        """Wait for a free object. The wait ends with `Cancelled` if the job is cancelled."""
        item = self._await_turn(job)
        try:
            if item is None:
                self.items.append(item := self._create())
            yield item
        finally:
            with self._changed:
                self._idle += [] if item is None else [item]
                self._free += 1
                self._changed.notify_all()

    def _await_turn(self, job: Job) -> T | None:
        with self._changed:
            self._queue.append(job)
            try:
                job.check()
                while not (self._free and self._queue[0] is job):
                    self._changed.wait(0.1)
                    job.check()
            finally:
                self._queue.remove(job)
                self._changed.notify_all()
            self._free -= 1
            return self._idle.pop() if self._idle else None
