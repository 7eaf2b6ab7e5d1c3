"""The picture of a position. Pillow is imported when the first one is drawn."""

import functools
import math
import numbers
from collections.abc import Iterable, Mapping
from string import ascii_lowercase
from typing import Any

import numpy as np

from othello_gym.errors import OthelloError

FRAME = "#3b2a1e"

_SQUARE, _MARGIN, _CAPTION, _LETTERS = 56, 32, 16, 17  # pixels
_SUPERSAMPLING = 3  # drawn this much larger and then shrunk, which smooths the edges
_FELT, _LINES, _TEXT, _MARK, _BEST = "#1f8a4c", "#0f4a28", "#f1e7d3", "#e8443a", "#ffd84d"
_DISCS = ("#17181b", "#f7f6f1")


def paint(
    cells: np.ndarray,
    to_play: int,
    legal: Iterable[int],
    values: Mapping[int, float | str],
    mark: int | None,
    caption: str,
) -> Any:
    """A Pillow image of cells `(size, size)`, in which +1 is Black. See `Board.draw`."""
    from PIL import Image, ImageDraw

    square, margin, size = _SQUARE * _SUPERSAMPLING, _MARGIN * _SUPERSAMPLING, len(cells)
    edge = margin + size * square
    image = Image.new("RGB", (edge + margin, edge + margin + _CAPTION * _SUPERSAMPLING), FRAME)
    pen = ImageDraw.Draw(image)

    def write(place: tuple[float, float], text: str, width: float, color: str = _TEXT) -> None:
        shrink = min(1, width / max(1, _font(_LETTERS).getlength(text)))
        pen.text(place, text, color, _font(max(6, int(_LETTERS * shrink))), anchor="mm")

    def centre(action: int) -> tuple[float, float]:
        row, column = divmod(action, size)
        return margin + (column + 0.5) * square, margin + (row + 0.5) * square

    def circle(action: int, share: float, fill: str | None, ring: str | None = None) -> None:
        (x, y), radius = centre(action), share * square
        pen.ellipse(
            (x - radius, y - radius, x + radius, y + radius), fill, ring, 3 * _SUPERSAMPLING
        )

    pen.rectangle((margin, margin, edge, edge), _FELT)
    for line in range(margin, edge + 1, square):
        pen.line((line, margin, line, edge), _LINES, _SUPERSAMPLING)
        pen.line((margin, line, edge, line), _LINES, _SUPERSAMPLING)
    for index in range(size):
        middle = margin + (index + 0.5) * square
        write((middle, margin / 2), ascii_lowercase[index], square)
        write((margin / 2, middle), str(index + 1), square)
    for action in np.flatnonzero(cells).tolist():
        circle(action, 0.43, _LINES)
        circle(action, 0.41, _DISCS[int(cells.flat[action] < 0)])
    for action in set(legal) - set(values):
        circle(action, 0.09, _DISCS[to_play])
    if mark is not None and mark in values:
        circle(mark, 0.47, None, _MARK)
    elif mark is not None:
        circle(mark, 0.09, _MARK)
    best = max((value for value in values.values() if not isinstance(value, str)), default=None)
    for action, text in labels(values).items():
        color = _TEXT if cells.flat[action] >= 0 else _DISCS[0]
        if values[action] == best:
            circle(action, 0.38, _BEST if not cells.flat[action] else None, _BEST)
            color = color if cells.flat[action] else _DISCS[0]
        write(centre(action), text, 0.7 * square, color)
    write((image.width / 2, (edge + image.height) / 2), caption, image.width - margin)
    return image.reduce(_SUPERSAMPLING)


def shown_values(values: Iterable[tuple[int, Any]]) -> dict[int, float | str]:
    """The numbers and texts to write on squares, leaving out None and NaN."""
    shown: dict[int, float | str] = {}
    for action, given in values:
        value = given.item() if getattr(given, "shape", None) == () else given
        if isinstance(value, str):
            shown[action] = " ".join(value.split())
        elif not isinstance(value, numbers.Real | None):
            raise OthelloError(f"a square's value is a number or a text, not {value!r}")
        elif value is not None and not math.isnan(value):
            shown[action] = float(value)
    return shown


def labels(values: Mapping[int, float | str]) -> dict[int, str]:
    """Values as short texts. All numbers get the same decimals, and signs if one is negative."""
    finite = [v for v in values.values() if not isinstance(v, str) and math.isfinite(v)]
    largest = max(map(abs, finite), default=0)
    decimals = 0 if largest >= 100 or all(map(float.is_integer, finite)) else 2 - (largest >= 10)
    sign = "+" if min(finite, default=0) < 0 else ""
    return {
        action: value if isinstance(value, str) else f"{value:{sign if value else ''}z.{decimals}f}"
        for action, value in values.items()
    }


@functools.cache
def _font(pixels: int) -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(pixels * _SUPERSAMPLING)
