"""Handles Ctrl-C while the `othello` command is still importing.

This is the package's first import. Libraries turn an interrupted import into all kinds of errors,
so until the command has loaded, Ctrl-C ends the process at once. Other programs are left alone.
"""

import os
import signal
import sys
from pathlib import Path

INTERRUPTED = 130


def over() -> None:
    """Mark the end of start-up: from now on, Ctrl-C raises KeyboardInterrupt as usual."""
    if signal.getsignal(signal.SIGINT) is _exit_now:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def _exit_now(number: int, frame: object) -> None:
    os.write(2, b"\nStopped.\n")
    os._exit(INTERRUPTED)


def _is_the_command() -> bool:
    if sys.argv[0] == "-m":  # as it is while Python looks for the module
        return sys.orig_argv[-len(sys.argv)] == "othello_gym"
    return Path(sys.argv[0]).name in ("othello", "othello.exe")


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _exit_now)
