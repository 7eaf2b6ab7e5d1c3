"""The machine's CPU cores and memory."""

import os
import sys
from pathlib import Path

from othello_gym.errors import OthelloError

LONGEST_WAIT = 0.25
"""In seconds. Wait in steps of this length, because Ctrl-C cannot interrupt a wait on Windows."""

_MORE_THAN_ANY_MEMORY = 2**48


def cores() -> int:
    """The number of CPU cores that this process may use, within a container's quota."""
    import loky  # here, because it is slow to import

    return loky.cpu_count()


def memory() -> int:
    """The bytes of memory of the machine or its container."""
    import psutil  # here, because most programs never ask

    total = psutil.virtual_memory().total
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total


def require_memory(what: str, needed: int) -> None:
    """Raise an `OthelloError` if `what` needs more bytes of memory than the machine has."""
    if needed > _MORE_THAN_ANY_MEMORY:
        raise OthelloError(f"{what} would take more memory than any machine has; ask for fewer")
    if needed > memory():
        raise OthelloError(
            f"{what} would take {needed / 1e9:,.1f} GB, and this machine has"
            f" {memory() / 1e9:,.1f} GB; ask for fewer"
        )


def _give_torch_one_thread() -> None:
    """A forked process lacks its parent's OpenMP threads; torch would wait for them for ever."""
    if limit := getattr(sys.modules.get("torch"), "set_num_threads", None):
        limit(1)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_give_torch_one_thread)
