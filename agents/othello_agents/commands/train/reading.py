"""The flags that say how to read `--data`."""

from typing import Any


def reading_options(
    skip_unfinished: bool, encoding: str | None, skip_illegal: bool = False
) -> dict[str, Any]:
    """The arguments of `load_games` for these flags."""
    return {
        "unfinished": "skip" if skip_unfinished else "refuse",
        "illegal": "skip" if skip_illegal else "refuse",
        "encoding": encoding,
    }
