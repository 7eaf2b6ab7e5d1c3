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

MAX_TASKS = 32
SHORT_TIMEOUT = 5.0
"""Seconds without a poll before we cancel a task that loses little by starting again."""
LONG_TIMEOUT = 600.0
"""The same for all other tasks. Browsers let a background tab poll only once a minute."""

_POLL_WAIT = 0.04  # seconds that a poll waits, so that a quick task needs only one request

T = TypeVar("T")


class Cancelled(BaseException):
    """Ends a task. It is not an `Exception`, so that it is never reported as an agent's failure."""


class Task:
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


Work = Callable[[Task], None]


class Tasks:
    """The tasks of all tabs. A tab has one task of each kind, and a higher ticket replaces it."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str], Task] = {}
        self._started: list[Task] = []
        self._lock = threading.Lock()

    @property
    def running(self) -> int:
        """The number of tasks at work, including cancelled ones that have not stopped yet."""
        return sum(not task.ended.is_set() for task in self._started)

    def poll(self, tab: str, kind: str, ticket: int, work: Work, timeout: float) -> dict[str, Any]:
        """Return a task's result so far, with a `done` flag. The first poll starts the task."""
        with self._lock:
            oldest = time.monotonic() - LONG_TIMEOUT
            self._latest = {key: t for key, t in self._latest.items() if t.last_poll > oldest}
            task = self._latest.get((tab, kind))
            if task and task.ticket > ticket:
                raise OthelloError("a later request has replaced this one")
            if task is None or task.ticket < ticket or task.cancelled:
                task = self._start((tab, kind), Task(ticket, timeout), work)
            task.last_poll = time.monotonic()
        done = task.ended.wait(_POLL_WAIT) and not task.cancelled
        if task.error:
            raise OthelloError(task.error)
        return task.result | {"done": done}

    def stop(self, tab: str, kind: str, ticket: int) -> None:
        """Cancel a tab's task of this kind, if it is older than the ticket."""
        with self._lock:
            if (task := self._latest.get((tab, kind))) and task.ticket < ticket:
                task.cancelled, task.ticket = True, ticket

    def close(self) -> None:
        """Cancel every task."""
        for task in self._started:
            task.cancelled = True

    def _start(self, key: tuple[str, str], task: Task, work: Work) -> Task:
        if replaced := self._latest.get(key):
            replaced.cancelled = True
        if self.running >= MAX_TASKS:
            raise OthelloError(f"the server is busy with {MAX_TASKS} tasks; close some tabs")
        self._latest[key] = task
        self._started = [task, *(other for other in self._started if not other.ended.is_set())]
        threading.Thread(target=task.run, args=(work,), daemon=True).start()
        return task


class Pool(Generic[T]):
    """Objects that are created on demand, and that tasks queue for and use one at a time."""

    def __init__(self, create: Callable[[], T], capacity: int) -> None:
        self._create = create
        self._idle: list[T | None] = [None] * capacity  # None is one that is not yet created
        self._queue: deque[Task] = deque()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def borrow(self, task: Task) -> Iterator[T]:
        """Wait for a free object. The wait ends with `Cancelled` if the task is cancelled."""
        with self._changed:
            self._queue.append(task)
            try:
                task.check()
                while not (self._idle and self._queue[0] is task):
                    self._changed.wait(0.1)
                    task.check()
            finally:
                self._queue.remove(task)
                self._changed.notify_all()
            item = self._idle.pop()
        try:
            yield (item := self._create() if item is None else item)
        finally:
            with self._changed:
                self._idle.append(item)
                self._changed.notify_all()
