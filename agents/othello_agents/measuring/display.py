"""Showing results in terminals and notebooks."""

import base64
import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

_SECONDS_BETWEEN_UPDATES = 0.5
_SECONDS_BETWEEN_LOGS = 15


def embedded(title: str, png: bytes) -> str:
    """Return Markdown that embeds a picture, for a notebook."""
    return f"![{title}](data:image/png;base64,{base64.b64encode(png).decode()})"


@contextlib.contextmanager
def growing(result: Any, total: int, *, show: bool) -> Iterator[Callable[[], None]]:
    """Show a list that prints as Markdown while it grows. Yields what to call after each item.

    A terminal or a notebook updates it in place. A log gets a copy from time to time.
    """
    if not show:
        yield lambda: None
        return
    from rich.console import Console

    console = Console(stderr=True)
    place = _notebook if console.is_jupyter else _terminal if console.is_terminal else _log
    pause = _SECONDS_BETWEEN_LOGS if place is _log else _SECONDS_BETWEEN_UPDATES
    due = time.monotonic() + _SECONDS_BETWEEN_UPDATES
    with place(console) as draw:

        def advance() -> None:
            nonlocal due
            if (started := time.monotonic()) >= due and len(result) < total:
                draw(f"Reviewed {len(result):,} of {total:,} moves, from the end.\n\n{result}")
                due = started + max(pause, 10 * (time.monotonic() - started))

        yield advance


@contextlib.contextmanager
def _terminal(console: Any) -> Iterator[Callable[[str], None]]:
    from rich.live import Live
    from rich.text import Text

    with Live(console=console, auto_refresh=False, transient=True) as live:
        yield lambda text: live.update(Text(text), refresh=True)


@contextlib.contextmanager
def _notebook(console: Any) -> Iterator[Callable[[str], None]]:
    from IPython.display import display

    handle = display({"text/plain": ""}, raw=True, display_id=True)
    yield lambda text: handle.update({"text/markdown": text}, raw=True)
    handle.update({"text/plain": ""}, raw=True)  # after an interruption, what is done stays


@contextlib.contextmanager
def _log(console: Any) -> Iterator[Callable[[str], None]]:
    yield lambda text: print(text, end="\n\n", file=sys.stderr, flush=True)
