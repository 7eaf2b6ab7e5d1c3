"""What this machine has."""

import os
from pathlib import Path

from othello_gym.errors import OthelloError


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory() -> float:
    """Bytes of memory: the container's if that is less, and infinite if the system does not say."""
    try:
        total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError):
        return float("inf")
    try:
        return min(total, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    except (OSError, ValueError):
        return total


def require_memory(what: str, needed: int) -> None:
    """Refuse work that cannot fit."""
    if needed > memory():
        raise OthelloError(
            f"{what} would take {needed / 1e9:,.1f} GB, and this machine has"
            f" {memory() / 1e9:,.1f} GB; ask for fewer"
        )
