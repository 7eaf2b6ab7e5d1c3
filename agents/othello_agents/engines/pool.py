"""The running processes of one engine: one for each thread that uses it at the same time."""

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


class EngineConfig(NamedTuple):
    """How to start an engine."""

    command: tuple[str, ...]
    folder: str | None
    timeout: float


class Pool:
    """Lends engine processes to threads.

    All copies of a pool that are unpickled in one process are the same object there. The engines
    end when the pool is closed or garbage-collected, or when our process exits.
    """

    def __init__(self, config: EngineConfig, token: str | None = None) -> None:
        self.config, self._token = config, token or uuid.uuid4().hex
        _pools[self._token] = self
        self._reset()

    def _reset(self) -> None:
        self._process, self._lock = os.getpid(), threading.Lock()
        self._running, self._idle = set[Program](), dict[int, Program]()
        # Unlike atexit, this also runs when a worker of multiprocessing ends.
        multiprocessing.util.Finalize(self, _close_all, [self._running], exitpriority=0)

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Program]:
        """Lend a process to this thread. After any failure it is closed, and not used again."""
        if self._process != os.getpid():  # forked: those programs are the parent's
            self._reset()
        thread = threading.get_ident()
        with self._lock:
            if not self._idle:
                self._idle[thread] = Program(*self.config)
                self._running.add(self._idle[thread])
            program = self._idle.pop(thread, None) or self._idle.popitem()[1]
        try:
            yield program
        except BaseException as error:
            program.close()
            self._running.discard(program)
            if isinstance(error, AgentError):
                output = program.last_output
                ending = f"its last output: {output}" if output else "it printed nothing"
                raise type(error)(f"{error}; {ending}") from None
            raise
        with self._lock:
            if program in self._running:
                self._idle[thread] = program

    def close(self) -> None:
        """End all processes, including those that are still searching."""
        if self._process == os.getpid():
            with self._lock:
                for thinking in self._running - set(self._idle.values()):
                    thinking.close(timeout=0)
                self._idle.clear()
                _close_all(self._running)

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.config, self._token)


def _unpickle(config: EngineConfig, token: str) -> Pool:
    return _pools.get(token) or Pool(config, token)


def _close_all(programs: set[Program]) -> None:
    for program in list(programs):
        program.close()
        programs.discard(program)
