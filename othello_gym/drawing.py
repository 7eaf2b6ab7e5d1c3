"""Pictures of boards."""

import functools
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym import storage
from othello_gym.board import COLUMNS, Board, status
from othello_gym.engine.rules import BLACK

_SQUARE, _MARGIN, _CAPTION = 56, 32, 16  # pixels
_FINER = 3  # drawn this much larger and then shrunk, which smooths the edges
_FRAME, _FELT, _LINES, _TEXT, _LAST = "#3b2a1e", "#1f8a4c", "#0f4a28", "#f1e7d3", "#e8443a"
_DISCS = ("#17181b", "#f7f6f1")


def render(mode: str, board: Board, last_move: int | None, window: "Window | None" = None) -> Any:
    """What an environment's `render` returns in this mode."""
    if mode == "human" and window:
        return window.show(board, last_move)
    return str(board) if mode == "ansi" else np.array(draw(board, last_move))


def draw(board: Board, last_move: int | None = None) -> Any:
    """A Pillow image with coordinates, the last move in red, and the legal moves as dots."""
    from PIL import Image, ImageDraw

    square, margin, size = _SQUARE * _FINER, _MARGIN * _FINER, board.size
    far = margin + size * square
    image = Image.new("RGB", (far + margin, far + margin + _CAPTION * _FINER), _FRAME)
    pen = ImageDraw.Draw(image)
    write = functools.partial(pen.text, fill=_TEXT, font=_font(), anchor="mm")

    def circle(action: int, share: float, color: str) -> None:
        y, x = (margin + (index + 0.5) * square for index in divmod(action, size))
        radius = share * square
        pen.ellipse((x - radius, y - radius, x + radius, y + radius), color)

    pen.rectangle((margin, margin, far, far), _FELT)
    for line in range(margin, far + 1, square):
        pen.line((line, margin, line, far), _LINES, _FINER)
        pen.line((margin, line, far, line), _LINES, _FINER)
    for index in range(size):
        middle = margin + (index + 0.5) * square
        write((middle, margin / 2), COLUMNS[index])
        write((margin / 2, middle), str(index + 1))
    for action, cell in enumerate(board.to_array(BLACK).flat):
        if cell:
            circle(action, 0.43, _LINES)
            circle(action, 0.41, _DISCS[int(cell < 0)])
    for action in board.legal_moves:
        circle(action, 0.09, _DISCS[board.to_play])
    if last_move is not None:
        circle(last_move, 0.09, _LAST)
    write((image.width / 2, (far + image.height) / 2), status(board))
    return image.reduce(_FINER)


def write_gif(path: Path, boards: Sequence[Board], moves: Sequence[int]) -> None:
    """An animation of a game's positions, which lingers on the last."""
    first, *rest = (draw(board, move) for board, move in zip(boards, [None, *moves], strict=True))
    buffer = io.BytesIO()
    milliseconds = [600] * len(rest) + [3000]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    storage.write_bytes(path, buffer.getvalue())


class Window:
    """Shows boards in a Matplotlib window, or as text where there is no screen."""

    def __init__(self, frames_per_second: float) -> None:
        self._pause = 1 / frames_per_second
        self._figure: Any = None

    def show(self, board: Board, last_move: int | None) -> None:
        from matplotlib import pyplot

        if self._figure is None:
            self._figure = pyplot.figure("Othello", figsize=(4.5, 4.7), facecolor=_FRAME)
        if self._figure.canvas.required_interactive_framework is None:
            print(board, end="\n\n")
            return
        self._figure.clear()
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.imshow(draw(board, last_move))
        axes.set_axis_off()
        pyplot.pause(self._pause)

    def close(self) -> None:
        if self._figure is not None:
            from matplotlib import pyplot

            pyplot.close(self._figure)
            self._figure = None


@functools.cache
def _font() -> Any:
    from PIL import ImageFont

    return ImageFont.load_default(17 * _FINER)
