"""A running program that is spoken to in lines, and never trusted to answer."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from typing import IO

from othello_gym.errors import AgentError
from othello_gym.system.log import printable
from othello_gym.system.machine import LONGEST_WAIT

_LONGEST_LINE = 4096  # a longer one counts as several
_MAX_UNREAD_LINES = 10_000


class Program:
    """A child process. No shell runs its command."""

    def __init__(self, words: Sequence[str], folder: str | None, timeout: float) -> None:
        try:
            self._process = subprocess.Popen(
                words,
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                start_new_session=True,  # Ctrl-C is ours, and a wrapper ends with its children
            )
        except OSError as error:
            raise AgentError(f"{words[0]} cannot be started: {error.strerror}") from error
        self.told: tuple[object, ...] = ()
        """What it was last told to set up, in the terms of its protocol."""
        self._timeout, self._deadline, self._asked = timeout, 0.0, ""
        self._unread = deque[str | None](maxlen=_MAX_UNREAD_LINES)  # None stands for the end
        self._said, self._logged = deque[str](maxlen=2), deque[str](maxlen=2)
        self._news, self._closing = threading.Condition(), threading.Lock()
        self._readers = [threading.Thread(target=f, daemon=True) for f in (self._read, self._log)]
        for reader in self._readers:
            reader.start()

    def send(self, line: str) -> None:
        """Write a line, and start the clock for its answer."""
        self._asked, self._deadline = line, time.monotonic() + self._timeout
        with contextlib.suppress(OSError, ValueError):  # if it has ended, `receive` says so
            print(line, file=self._process.stdin, flush=True)

    def receive(self) -> str:
        """The next line of its output."""
        with self._news:
            while (left := self._deadline - time.monotonic()) > 0 and not self._unread:
                self._news.wait(min(left, LONGEST_WAIT))
            if left <= 0:
                raise AgentError(
                    f"it did not answer {self._asked!r} within {self._timeout:g} s (see timeout=)"
                )
            if (line := self._unread.popleft()) is not None:
                return line
        self.close()
        raise AgentError(
            f"it ended with status {self._process.returncode} before answering {self._asked!r}"
        )

    @property
    def last_words(self) -> str:
        """The end of its output and of its standard error. Complete once it is closed."""
        return " / ".join(printable(line[:120]) for line in (*self._said, *self._logged.copy()))

    def close(self, patience: float = 1.0) -> None:
        """Ask it to quit, and end it and its children if that takes longer than some seconds."""
        with self._closing:
            if self._process.returncode is not None:
                return
            try:
                with self._news:  # the reader keeps the old one: a goodbye is no news
                    self._said = self._said.copy()
                with contextlib.suppress(OSError, ValueError), _stream(self._process.stdin) as pipe:
                    pipe.write("quit\n")
                self._readers[0].join(patience)
                self._readers[1].join(patience / 10)
            finally:
                self._kill()

    def _kill(self) -> None:
        with contextlib.suppress(OSError):
            if sys.platform == "win32":
                self._process.kill()
            else:  # not yet waited for, so the group's number is still its own
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()

    def _read(self) -> None:
        said = self._said
        with _stream(self._process.stdout) as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                with self._news:
                    said.extend([line.strip()] if line.strip() else [])
                    self._unread.append(line.strip())
                    self._news.notify()
        with self._news:
            self._unread.append(None)
            self._news.notify()

    def _log(self) -> None:
        with _stream(self._process.stderr) as pipe:
            while line := pipe.readline(_LONGEST_LINE):
                self._logged.extend([line.strip()] if line.strip() else [])


def _stream(pipe: IO[str] | None) -> IO[str]:
    assert pipe is not None
    return pipe
