"""How commands and scripts read their flags, and end."""

import contextlib
import os
import sys
from collections.abc import Iterator

from cyclopts import App, CycloptsError, Parameter, UnknownOptionError

from othello_gym.errors import OthelloError
from othello_gym.markdown import printable

DEFAULTS = Parameter(negative=())

_INTERRUPTED = 130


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
    command(*bound.args, **bound.kwargs)


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    """Exit with one line on bad input or Ctrl-C. With OTHELLO_DEBUG=1, show the traceback."""
    try:
        yield
    except BrokenPipeError:  # as when the reader was `head`
        os._exit(1)
    except (OthelloError, OSError) as error:
        if os.environ.get("OTHELLO_DEBUG"):
            raise
        print(f"error: {printable(str(error))}", file=sys.stderr)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        sys.stdout.flush()
        print(
            "\nStopped. A job with a folder goes on when it is run again.",
            file=sys.stderr,
            flush=True,
        )
        os._exit(_INTERRUPTED)  # files are written atomically, so no thread is worth waiting for
