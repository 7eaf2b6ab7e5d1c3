"""Parsing the flags of commands and scripts, and reporting their errors."""

import contextlib
import errno
import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from othello_gym.errors import OthelloError
from othello_gym.system.log import printable
from othello_gym.system.startup import INTERRUPTED
from othello_gym.system.storage import as_path

DEFAULTS = Parameter(negative=())


def launch(app: App, arguments: list[str]) -> None:
    """Parse the arguments and call the command."""
    try:
        command, bound, _ = app.parse_args(arguments, exit_on_error=False, print_error=False)
    except CycloptsError as error:
        hint = "See --help."
        if isinstance(error, UnknownOptionError):
            names = (argument.name for argument in error.argument_collection)
            hint = f"Valid: {', '.join(name for name in names if name.startswith('--'))}"
        raise OthelloError(f"{' '.join(str(error).split())} {hint}") from None
    except OverflowError:  # a whole number that was written as inf or 1e999
        raise OthelloError("one of the numbers is too large. See --help.") from None
    command(*map(_expanded, bound.args), **{k: _expanded(v) for k, v in bound.kwargs.items()})


def _expanded(value: object) -> object:
    """Expand ~ in a path, which a shell leaves as it is in --out=~/runs."""
    return as_path(value) if isinstance(value, Path) else value


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with one line on bad input or Ctrl-C. With OTHELLO_DEBUG=1, show the traceback."""
    for stream in (sys.stdin, sys.stdout):  # what the encoding cannot hold becomes an escape
        if isinstance(stream, io.TextIOWrapper) and stream.errors in ("strict", "surrogateescape"):
            with contextlib.suppress(io.UnsupportedOperation):  # some of it has been read
                stream.reconfigure(errors="backslashreplace")
    try:
        yield
        print(end="", flush=True)  # so that a closed pipe shows here, and not at exit
    except (OthelloError, OSError, MemoryError) as error:
        if _is_closed_pipe(error):  # as when the reader was `head`
            os._exit(1)
        if os.environ.get("OTHELLO_DEBUG"):
            raise
        cause = "out of memory; ask for less" if isinstance(error, MemoryError) else str(error)
        if not _print_final_message(f"error: {printable(cause)}"):
            os._exit(1)  # Python would try to write the output again, and complain
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        _print_final_message(
            "\nStopped. A command with an output folder resumes when you run it again."
        )
        os._exit(INTERRUPTED)  # files are written atomically, so no thread is worth waiting for


def _is_closed_pipe(error: Exception) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


def _print_final_message(line: str) -> bool:
    """Flush the output and add a line to standard error; false if either cannot be written."""
    written = True
    for text, stream in (("", sys.stdout), (f"{line}\n", sys.stderr)):
        try:
            print(text, end="", file=stream, flush=True)
        except OSError:
            written = False
    return written
