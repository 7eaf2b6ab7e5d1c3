"""The flags that say how to read `--data`."""

from typing import Any


def reading_options(skip_unfinished: bool, encoding: str | None) -> dict[str, Any]:
    return {"unfinished": "skip" if skip_unfinished else "refuse", "encoding": encoding}
