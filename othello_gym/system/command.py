"""The command line that models and reports record.

It is known only within `othello` and `run_script`. Any other program's arguments are not ours to
publish, since they may hold a secret.
"""

import contextlib
import contextvars
from collections.abc import Iterator

_COMMAND = contextvars.ContextVar[str | None]("command", default=None)


@contextlib.contextmanager
def commanded_by(command: str | None) -> Iterator[None]:
    """Within this block, `running_command` is this one."""
    token = _COMMAND.set(command)
    try:
        yield
    finally:
        _COMMAND.reset(token)


def running_command() -> str | None:
    return _COMMAND.get()
