"""Slow work that a tab has asked for. It ends when the tab wants other work, or is gone."""

import contextlib
import os
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, Generic, TypeVar

from othello_gym.errors import OthelloError, describe

MAX_BATCH = 32
LEASE = 5.0
"""The seconds for which work goes on after its tab last asked for news."""

_PATIENCE = 0.04  # seconds for which a request waits, so that quick work needs no second one

T = TypeVar("T")


class Unwanted(BaseException):
    """Ends an errand. No `except Exception` around an agent takes it for a failure."""


class Errand:
    """One piece of work, and what it has found so far."""

    def __init__(self, ticket: int) -> None:
        self.ticket = ticket
        self.news: dict[str, Any] = {}
        """The work replaces it whenever it knows more."""
        self.trouble: str | None = None
        self.ended = threading.Event()
        self.dropped = False
        self.last_asked = time.monotonic()

    def check(self, *_: object) -> None:
        """The work calls this often; it raises once nobody waits for the result."""
        if self.dropped or time.monotonic() - self.last_asked > LEASE:
            self.dropped = True
            raise Unwanted

    def run(self, work: "Work") -> None:
        try:
            work(self)
        except Unwanted:
            pass
        except (Exception, SystemExit) as error:
            self.trouble = describe(error)
            if os.environ.get("OTHELLO_DEBUG"):
                traceback.print_exc()
        finally:
            self.ended.set()


Work = Callable[[Errand], None]


class Errands:
    """A tab has one errand of each kind. That with the higher ticket replaces the other."""

    def __init__(self) -> None:
        self._latest: dict[tuple[str, str], Errand] = {}
        self._started: list[Errand] = []
        self._lock = threading.Lock()

    @property
    def running(self) -> int:
        """How many are at work, or have been dropped and are yet to notice."""
        return sum(not errand.ended.is_set() for errand in self._started)

    def follow(self, tab: str, kind: str, ticket: int, work: Work) -> dict[str, Any]:
        """The news of an errand, which is begun if it is new."""
        with self._lock:
            self._forget_old()
            errand = self._latest.get((tab, kind))
            if errand and errand.ticket > ticket:
                raise OthelloError("a later request has replaced this one")
            if errand is None or errand.ticket < ticket or errand.dropped:
                errand = self._begin(tab, kind, ticket, work)
            errand.last_asked = time.monotonic()
        done = errand.ended.wait(_PATIENCE) and not errand.dropped
        if errand.trouble:
            raise OthelloError(errand.trouble)
        return errand.news | {"done": done}

    def stop(self, tab: str, kind: str, ticket: int) -> None:
        with self._lock:
            if (errand := self._latest.get((tab, kind))) and errand.ticket < ticket:
                errand.dropped, errand.ticket = True, ticket

    def close(self) -> None:
        for errand in self._started:
            errand.dropped = True

    def _begin(self, tab: str, kind: str, ticket: int, work: Work) -> Errand:
        if replaced := self._latest.get((tab, kind)):
            replaced.dropped = True
        if self.running >= MAX_BATCH:
            raise OthelloError(f"the server is busy with {MAX_BATCH} jobs; close some tabs")
        errand = self._latest[tab, kind] = Errand(ticket)
        self._started.append(errand)
        threading.Thread(target=errand.run, args=(work,), daemon=True).start()
        return errand

    def _forget_old(self) -> None:
        # A browser lets a hidden tab ask once a minute, and its result should still be there.
        oldest = time.monotonic() - 120
        self._latest = {key: e for key, e in self._latest.items() if e.last_asked > oldest}
        self._started = [errand for errand in self._started if not errand.ended.is_set()]


class Pool(Generic[T]):
    """Things that serve one errand at a time, made when needed, and lent in the order of asking."""

    def __init__(self, make: Callable[[], T], most: int) -> None:
        self.made: list[T] = []
        self._make, self._free = make, most
        self._idle: list[T] = []
        self._queue: deque[Errand] = deque()
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def lend(self, errand: Errand) -> Iterator[T]:
        thing = self._await_turn(errand)
        try:
            if thing is None:
                self.made.append(thing := self._make())
            yield thing
        finally:
            with self._changed:
                self._idle += [] if thing is None else [thing]
                self._free += 1
                self._changed.notify_all()

    def _await_turn(self, errand: Errand) -> T | None:
        with self._changed:
            self._queue.append(errand)
            try:
                errand.check()
                while not (self._free and self._queue[0] is errand):
                    self._changed.wait(0.1)
                    errand.check()
            finally:
                self._queue.remove(errand)
                self._changed.notify_all()
            self._free -= 1
            return self._idle.pop() if self._idle else None
