"""An engine's process: exchange lines with it, with a timeout, and make sure that it ends."""

import contextlib
import subprocess
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import IO

from othello_agents.engines.process_group import ProcessGroup
from othello_gym.errors import AgentError
from othello_gym.system.log import printable
from othello_gym.system.machine import LONGEST_WAIT

_MAX_LINE_LENGTH = 4096  # a longer line counts as several
_MAX_UNREAD_LINES = 10_000


class Program:
    """A child process. Its command is not passed through a shell.

    Attributes:
        state: What the engine was last told to set up, in the terms of its protocol.
    """

    def __init__(self, command: Sequence[str], folder: str | None, timeout: float) -> None:
        self._group = ProcessGroup()
        try:
            self._process = self._group.start(
                command,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            self._group.kill()
            raise AgentError(f"{command[0]} cannot be started: {error.strerror}") from error
        self.state: tuple[object, ...] = ()
        self._timeout, self._deadline, self._request = timeout, 0.0, ""
        self._unread = deque[str | None](maxlen=_MAX_UNREAD_LINES)  # None marks the end
        self._stdout_tail, self._stderr_tail = deque[str](maxlen=2), deque[str](maxlen=2)
        self._has_output, self._closing = threading.Condition(), threading.Lock()
        self._closed = False
        self._readers = [
            threading.Thread(target=read, daemon=True)
            for read in (self._read_stdout, self._read_stderr)
        ]
        for reader in self._readers:
            reader.start()

    def send(self, line: str) -> None:
        """Write a line, and start the timeout for its answer."""
        self._request, self._deadline = line, time.monotonic() + self._timeout
        with contextlib.suppress(OSError, ValueError):  # if it has ended, `receive` reports that
            print(line, file=self._process.stdin, flush=True)

    def receive(self) -> str:
        """Return the next line of output, or raise an `AgentError` if none comes."""
        with self._has_output:
            while (left := self._time_left()) > 0 and not self._unread:
                self._has_output.wait(min(left, LONGEST_WAIT))
            if left > 0 and (line := self._unread.popleft()) is not None:
                return line
        if left <= 0 and self._process.poll() is None:
            raise AgentError(
                f"it did not answer {self._request!r} within {self._timeout:g} s (see timeout=)"
            )
        self.close()
        raise AgentError(
            f"it ended with status {self._process.returncode} before answering {self._request!r}"
        )

    @property
    def last_output(self) -> str:
        """The last lines of its standard output and error. Complete once it is closed."""
        lines = (*self._stdout_tail.copy(), *self._stderr_tail.copy())
        return " / ".join(printable(line[:120]) for line in lines)

    def close(self, timeout: float = 1.0) -> None:
        """Ask the engine to quit, and kill it and its children after `timeout` seconds."""
        with self._closing:
            if self._closed:
                return
            self._closed = True
            try:
                with self._has_output:  # the reader keeps the old deque, so a goodbye is not shown
                    self._stdout_tail = self._stdout_tail.copy()
                with contextlib.suppress(OSError, ValueError), _stream(self._process.stdin) as pipe:
                    pipe.write("quit\n")
                self._readers[0].join(timeout)
                self._readers[1].join(timeout / 10)
            finally:
                self._group.kill()
                self._process.kill()
                self._process.wait()

    def _time_left(self) -> float:
        """A dead engine's children may keep its pipes open, so its output need not ever end."""
        if self._process.poll() is not None:
            self._deadline = min(self._deadline, time.monotonic() + 1)
        return self._deadline - time.monotonic()

    def _read_stdout(self) -> None:
        tail = self._stdout_tail
        with _stream(self._process.stdout) as pipe:
            while line := pipe.readline(_MAX_LINE_LENGTH):
                with self._has_output:
                    tail.extend([line.strip()] if line.strip() else [])
                    self._unread.append(line.strip())
                    self._has_output.notify()
        with self._has_output:
            self._unread.append(None)
            self._has_output.notify()

    def _read_stderr(self) -> None:
        with _stream(self._process.stderr) as pipe:
            while line := pipe.readline(_MAX_LINE_LENGTH):
                self._stderr_tail.extend([line.strip()] if line.strip() else [])


def _stream(pipe: IO[str] | None) -> IO[str]:
    assert pipe is not None
    return pipe
