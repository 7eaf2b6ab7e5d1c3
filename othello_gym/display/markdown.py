"""Markdown that also reads well in a terminal. All text is escaped."""

import re
from collections.abc import Iterable, Sequence

from othello_gym.system.log import printable


def escape(text: str) -> str:
    """Escape the characters that Markdown would interpret."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def code(text: str) -> str:
    """Format text as inline code."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text)
    return f"{fence}{space}{printable(text)}{space}{fence}"


def table(header: Sequence[object], rows: Iterable[Sequence[object]], *, left: int = 1) -> str:
    """A table whose first `left` columns are aligned left, and the others right."""
    cells = [[escape(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * w if i < left else "-" * (w - 1) + ":" for i, w in enumerate(widths)])

    def line(row: list[str]) -> str:
        padded = (c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(row))
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, cells))
