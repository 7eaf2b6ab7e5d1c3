"""The running copies of one engine: as many as have ever been needed at the same time."""

import contextlib
import multiprocessing.util
import os
import threading
import uuid
import weakref
from collections.abc import Iterator
from typing import Any, NamedTuple

from othello_agents.engines.program import Program
from othello_gym.errors import AgentError

_pools = weakref.WeakValueDictionary[str, "Pool"]()


class Launch(NamedTuple):
    """How an engine is started."""

    words: tuple[str, ...]
    folder: str | None
    timeout: float


class Pool:
    """Lends programs to threads. All copies of a pool that reach one process are one pool there.

    Programs that are not closed earlier end when the pool is forgotten, or with the process.
    """

    def __init__(self, launch: Launch, token: str | None = None) -> None:
        self.launch, self._token = launch, token or uuid.uuid4().hex
        _pools[self._token] = self
        self._begin()

    def _begin(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._running, self._idle = set[Program](), dict[int, Program]()
        # Unlike atexit, this also runs when a worker of multiprocessing ends.
        multiprocessing.util.Finalize(self, _close_all, [self._running], exitpriority=0)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Program]:
        """A program for this thread alone. After any failure it is closed, and not used again."""
        if self._process != os.getpid():  # forked: those programs are the parent's
            self._begin()
        thread = threading.get_ident()
        with self._lock:
            if not self._idle:
                self._idle[thread] = Program(*self.launch)
                self._running.add(self._idle[thread])
            program = self._idle.pop(thread, None) or self._idle.popitem()[1]
        try:
            yield program
        except BaseException as error:
            program.close()
            self._running.discard(program)
            if isinstance(error, AgentError):
                words = program.last_words
                ending = f"its last words: {words}" if words else "it said nothing"
                raise AgentError(f"{error}; {ending}") from None
            raise
        with self._lock:
            if program in self._running:
                self._idle[thread] = program

    def close(self) -> None:
        """End all programs, also those that are thinking."""
        if self._process == os.getpid():
            with self._lock:
                for thinking in self._running - set(self._idle.values()):
                    thinking.close(patience=0)
                self._idle.clear()
                _close_all(self._running)

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (self.launch, self._token)


def _arrive(launch: Launch, token: str) -> Pool:
    return _pools.get(token) or Pool(launch, token)


def _close_all(programs: set[Program]) -> None:
    for program in list(programs):
        program.close()
        programs.discard(program)
