"""HTML tables for notebooks. All text is escaped."""

import html
from collections.abc import Iterable, Sequence


def html_table(caption: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    """Format a table with a caption above it."""

    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(str(c))}</{tag}>" for c in cells) + "</tr>"

    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p>{html.escape(caption)}</p><table>'
        f"<thead>{line('th', header)}</thead><tbody>{''.join(line('td', r) for r in rows)}</tbody>"
        "</table></div>"
    )
