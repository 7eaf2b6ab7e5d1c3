"""Progress of long jobs: on standard error, or in a notebook's cell."""

import contextlib
import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from othello_gym.system.log import logger, printable

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 15
_SECONDS_BETWEEN_PICTURES = 0.5


@contextlib.contextmanager
def track(label: str, total: int | None, *, done: int = 0, show: bool = True) -> Iterator[Advance]:
    """Yield a function that advances a progress bar. Without a terminal, progress is logged."""
    if not show:
        yield lambda amount: None
        return
    from rich.console import Console

    console, label = Console(stderr=True), printable(label)
    if console.is_jupyter:
        shown = _in_notebook(label, total, done)
    elif console.is_terminal:
        shown = _BARS.add(console, label, total, done)
    else:
        shown = _in_log(label, total, done)
    with shown as advance:
        yield advance


class _Bars:
    """The progress bars of all threads, which must share the terminal's one live display."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._display: Any = None

    @contextlib.contextmanager
    def add(self, console: Any, label: str, total: int | None, done: int) -> Iterator[Advance]:
        from rich import progress

        with self._lock:
            if self._display is None:
                self._display = progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.MofNCompleteColumn(),
                    progress.TimeElapsedColumn(),
                    progress.TimeRemainingColumn(),
                    console=console,
                    transient=True,
                    redirect_stdout=sys.stdout is not None and sys.stdout.isatty(),
                )
                self._display.start()
            display = self._display
            task = display.add_task(label, total=total, completed=done)
        try:
            yield lambda amount: display.advance(task, amount)
        finally:
            with self._lock:
                display.remove_task(task)
                if not display.tasks:
                    self._display = None
                    display.stop()


_BARS = _Bars()


class _Count:
    """A counter that reports its value at most once in a given time."""

    def __init__(self, done: int, seconds: float, show: Callable[[int], None]) -> None:
        self.done, self._seconds, self._show = done, seconds, show
        self._shown, self._lock = time.monotonic(), threading.Lock()

    def advance(self, amount: int) -> None:
        with self._lock:
            self.done += amount
            if time.monotonic() - self._shown >= self._seconds:
                self._show(self.done)
                self._shown = time.monotonic()


def _text(label: str, total: int | None, done: int) -> str:
    return f"{label}: {done:,}" + (f"/{total:,}" if total else "")


@contextlib.contextmanager
def _in_log(label: str, total: int | None, done: int) -> Iterator[Advance]:
    yield _Count(
        done, _SECONDS_BETWEEN_LINES, lambda now: logger.info(_text(label, total, now))
    ).advance


@contextlib.contextmanager
def _in_notebook(label: str, total: int | None, done: int) -> Iterator[Advance]:
    """A notebook cannot remove an output, so a quick job shows none and a slow one keeps it."""
    from IPython.display import DisplayHandle

    handle, began, drawn = DisplayHandle(), time.monotonic(), False

    def draw(now: int, *, ended: bool = False) -> None:
        nonlocal drawn
        text = f"{_text(label, total, now)} in {time.monotonic() - began:.0f} s"
        extent = f' value="{now}" max="{total}"' if total else ""
        bar = "" if ended else f"<progress{extent}></progress> "
        content = {"text/plain": text, "text/html": f"<samp>{bar}{html.escape(text)}</samp>"}
        (handle.update if drawn else handle.display)(content, raw=True)
        drawn = True

    count = _Count(done, _SECONDS_BETWEEN_PICTURES, draw)
    try:
        yield count.advance
    finally:
        if drawn:
            draw(count.done, ended=True)
