"""A group of processes that the system ends when our process ends, even if that is killed."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from typing import Any

if sys.platform == "win32":
    _KERNEL = ctypes.WinDLL("kernel32")
    _EXTENDED_LIMIT_INFORMATION, _KILL_ON_JOB_CLOSE = 9, 0x2000

    class ProcessGroup:
        """A job object. Windows ends its processes when our handle to it is closed."""

        def __init__(self) -> None:
            self._job = _KERNEL.CreateJobObjectW(None, None)
            limits = (ctypes.c_uint32 * 36)()  # a JOBOBJECT_EXTENDED_LIMIT_INFORMATION
            limits[4] = _KILL_ON_JOB_CLOSE  # its LimitFlags
            _KERNEL.SetInformationJobObject(
                self._job, _EXTENDED_LIMIT_INFORMATION, limits, ctypes.sizeof(limits)
            )

        def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen:
            flags = subprocess.CREATE_NEW_PROCESS_GROUP  # keeps the terminal's Ctrl-C from it
            process = subprocess.Popen(command, creationflags=flags, **options)
            _KERNEL.AssignProcessToJobObject(self._job, vars(process)["_handle"])
            return process

        def kill(self) -> None:
            _KERNEL.CloseHandle(self._job)

else:

    class ProcessGroup:
        """A POSIX process group, whose leader is a shell that waits for the end of our pipe.

        Being a group of its own also keeps the terminal's Ctrl-C from its processes.
        """

        def __init__(self) -> None:
            self._leader = subprocess.Popen(
                ["/bin/sh", "-c", "read line; kill -s KILL 0"],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

        def start(self, command: Sequence[str], **options: Any) -> subprocess.Popen:
            return subprocess.Popen(command, process_group=self._leader.pid, **options)

        def kill(self) -> None:
            with self._leader, contextlib.suppress(OSError):
                os.killpg(self._leader.pid, signal.SIGKILL)
