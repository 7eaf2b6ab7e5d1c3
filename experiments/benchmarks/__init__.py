"""The measurements of benchmark.py."""

import time
from collections.abc import Callable
from typing import Any

Section = tuple[str, str, list[str], list[list[str]]]
"""A title, the method, a table's header, and its rows."""


def timed(work: Callable[..., Any], *args: Any, **kwargs: Any) -> tuple[Any, float]:
    """A call's result, and its seconds."""
    start = time.perf_counter()
    result = work(*args, **kwargs)
    return result, time.perf_counter() - start
