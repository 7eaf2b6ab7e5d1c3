"""`othello build`."""

from pathlib import Path

from cyclopts import App

from othello_agents.measuring.positions import build_positions, recipe_for
from othello_agents.search.alphabeta.openings import DEFAULT_COUNT, build_openings
from othello_agents.search.perfect.book import DEFAULT_PLIES, build_book

app = App(help="Compute one of the shipped files of positions again.")


@app.command
def book(
    *, out: Path = Path("runs/book.json"), plies: int = DEFAULT_PLIES, workers: int | None = None
) -> None:
    """Solve the opening book of the perfect agent.

    Args:
        out: The file. A stopped run goes on from it.
        plies: How far it follows perfect play from the start.
        workers: Threads; by default one for each core.
    """
    build_book(out, plies=plies, workers=workers)
    print(f"Wrote {out}")


@app.command
def positions(*, out: Path | None = None, size: int = 6, workers: int | None = None) -> None:
    """Choose and solve the positions that agents are graded on.

    Args:
        out: The file; runs/positions.json or runs/positions-8x8.json by default. A stopped run goes
            on from it.
        size: Of the board: 6, or 8 for the endgames.
        workers: Threads; by default one for each core.
    """
    out = out or Path("runs", recipe_for(size).file)
    build_positions(out, size=size, workers=workers)
    print(f"Wrote {out}")


@app.command
def openings(*, out: Path = Path("runs/balanced-8x8.txt"), count: int = DEFAULT_COUNT) -> None:
    """Find the balanced openings of 8x8.

    Args:
        out: The file, which --openings also takes.
        count: How many. More of them begin with the same ones.
    """
    build_openings(out, count=count)
    print(f"Wrote {out}")
