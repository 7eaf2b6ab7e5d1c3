"""Progress of long jobs, on standard error."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

Advance = Callable[[int], None]

_SECONDS_BETWEEN_LINES = 15


@contextlib.contextmanager
def track(label: str, total: int | None, *, done: int = 0, show: bool = True) -> Iterator[Advance]:
    """Yield a function to call with each amount done: a bar in a terminal, rare lines in a log."""
    if not show:
        yield lambda amount: None
        return
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield _lines(label, total, done)
        return
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TimeRemainingColumn(),
        console=console,
        transient=True,
    ) as bar:
        task = bar.add_task(label, total=total, completed=done)
        yield lambda amount: bar.advance(task, amount)


def _lines(label: str, total: int | None, done: int) -> Advance:
    shown = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            print(
                f"{label}: {done:,}" + (f"/{total:,}" if total else ""), file=sys.stderr, flush=True
            )
            shown = time.monotonic()

    return advance
