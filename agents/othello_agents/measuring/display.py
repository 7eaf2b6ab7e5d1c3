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
    from rich.live import Live
    from rich.text import Text

    console, live, cell = Console(stderr=True), None, None
    if console.is_jupyter:
        from IPython.display import display

        cell = display({"text/plain": ""}, raw=True, display_id=True)
    elif console.is_terminal:
        live = Live(console=console, auto_refresh=False, transient=True)
    pause = _SECONDS_BETWEEN_UPDATES if cell or live else _SECONDS_BETWEEN_LOGS
    due = time.monotonic() + _SECONDS_BETWEEN_UPDATES

    def advance() -> None:
        nonlocal due
        if (started := time.monotonic()) < due or len(result) >= total:
            return
        text = f"Reviewed {len(result):,} of {total:,} moves, from the end.\n\n{result}"
        if cell:
            cell.update({"text/markdown": text}, raw=True)
        elif live:
            live.update(Text(text), refresh=True)
        else:
            print(text, end="\n\n", file=sys.stderr, flush=True)
        due = started + max(pause, 10 * (time.monotonic() - started))

    with live or contextlib.nullcontext():
        yield advance
    if cell:  # after an interruption, what is done stays
        cell.update({"text/plain": ""}, raw=True)
