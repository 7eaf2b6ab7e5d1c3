"""`othello build`."""

from pathlib import Path

from cyclopts import App

from othello_agents.measuring.positions import build_positions, config_for
from othello_agents.search.alphabeta.openings import DEFAULT_COUNT, build_openings
from othello_agents.search.perfect.book import DEFAULT_PLIES, build_book

app = App(help="Rebuild one of the shipped files of positions.")


@app.command
def book(
    *, out: Path = Path("runs/book.json"), plies: int = DEFAULT_PLIES, workers: int | None = None
) -> None:
    """Solve the opening book of the perfect agent.

    Args:
        out: The file to write. An interrupted build resumes from it.
        plies: How many moves of perfect play the book covers.
        workers: The number of threads; by default one for each core.
    """
    build_book(out, plies=plies, workers=workers)
    print(f"Wrote {out}")


@app.command
def positions(*, out: Path | None = None, size: int = 6, workers: int | None = None) -> None:
    """Choose and solve the positions that agents are graded on.

    Args:
        out: The file to write; by default runs/positions.json or runs/positions-8x8.json. An
            interrupted build resumes from it.
        size: The board size. On 8x8 the positions are endgames.
        workers: The number of threads; by default one for each core.
    """
    out = out or Path("runs", config_for(size).file)
    build_positions(out, size=size, workers=workers)
    print(f"Wrote {out}")


@app.command
def openings(*, out: Path = Path("runs/balanced-8x8.txt"), count: int = DEFAULT_COUNT) -> None:
    """Find the balanced openings of 8x8.

    Args:
        out: The file to write, which you can then pass to --openings.
        count: How many to find. A longer list begins with the same openings.
    """
    build_openings(out, count=count)
    print(f"Wrote {out}")
