"""The "othello_gym" logger, through which both packages give notices that are not results.

Notices appear on standard error unless the program has configured logging itself. To hide them:
`logging.getLogger("othello_gym").setLevel(logging.ERROR)`.
"""

import logging
import sys


def printable(text: str) -> str:
    """Text on one line, without the characters that a terminal would obey."""
    return "".join(char if char.isprintable() else " " for char in text)


def counted(count: int, noun: str) -> str:
    """As in "1 game" and "1,200 games"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


class _DefaultHandler(logging.Handler):
    """Writes to whatever `sys.stderr` is at the moment, as a progress bar replaces it."""

    def is_needed(self) -> bool:
        return sys.stderr is not None and not logging.getLogger().handlers

    def emit(self, record: logging.LogRecord) -> None:
        if self.is_needed():
            print(printable(self.format(record)), file=sys.stderr, flush=True)


logger = logging.getLogger("othello_gym")
logger.setLevel(logging.INFO)
logger.addHandler(_DefaultHandler())
