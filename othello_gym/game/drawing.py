"""Shows pictures of boards in a window, a notebook, an HTML page or an animation."""

import base64
import html
import io
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym.board import Board
from othello_gym.display import picture
from othello_gym.system import storage


def render(mode: str, board: Board, last_move: int | None, window: "Window | None" = None) -> Any:
    """What an environment's `render` returns in this mode."""
    if mode == "human" and window:
        return window.show(board, last_move)
    return str(board) if mode == "ansi" else np.array(board.draw(mark=last_move))


def to_html(board: Board, values: Any = None, *, width: int = 260, **options: Any) -> str:
    """`board.draw(values, **options)` as an `<img>` that holds its data, for a `_repr_html_`."""
    buffer = io.BytesIO()
    board.draw(values, **options).save(buffer, "PNG")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<img src="{source}" width="{width}" alt="{html.escape(board.to_obf())}">'


def write_gif(path: Path, boards: Sequence[Board], moves: Sequence[int]) -> None:
    """Write a game as an animated GIF, with a longer pause on the last position."""
    first, *rest = (b.draw(mark=move) for b, move in zip(boards, [None, *moves], strict=True))
    buffer = io.BytesIO()
    milliseconds = [600] * len(rest) + [3000]
    first.save(buffer, "GIF", save_all=True, append_images=rest, duration=milliseconds, loop=0)
    storage.write_bytes(path, buffer.getvalue())


class Window:
    """Shows boards in a notebook, in a Matplotlib window, or as text where there is no screen."""

    def __init__(self, frames_per_second: float) -> None:
        self._pause = 1 / frames_per_second
        self._figure: Any = None
        self._output: Any = None  # in a notebook, with the number of the cell that holds it
        self._cell: int | None = None

    def show(self, board: Board, last_move: int | None) -> None:
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "kernel"):
            self._show_in_notebook(board.draw(mark=last_move), shell)
        else:
            self._show_on_screen(board, last_move)

    def _show_in_notebook(self, image: Any, shell: Any) -> None:
        """Each cell gets one picture, which its later moves replace."""
        from IPython.display import display

        data = {"image/png": image._repr_png_(), "text/plain": "<an Othello board>"}
        if self._cell == shell.execution_count:
            time.sleep(self._pause)
            self._output.update(data, raw=True)
        else:
            self._output = display(data, raw=True, display_id=True)
            self._cell = shell.execution_count

    def _show_on_screen(self, board: Board, last_move: int | None) -> None:
        from matplotlib import pyplot

        if self._figure is None:
            self._figure = pyplot.figure("Othello", figsize=(4.5, 4.7), facecolor=picture.FRAME)
        if self._figure.canvas.required_interactive_framework is None:
            print(board, end="\n\n")
            return
        self._figure.clear()
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.imshow(board.draw(mark=last_move))
        axes.set_axis_off()
        pyplot.pause(self._pause)

    def close(self) -> None:
        if self._figure is not None:
            from matplotlib import pyplot

            pyplot.close(self._figure)
            self._figure = None
