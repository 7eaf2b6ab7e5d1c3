"""`othello rate`."""

from json import dumps
from pathlib import Path
from typing import Any

from othello_agents.measuring.rating import DEFAULT_GAMES, rating_curve


def rate(
    runs: list[Path],
    /,
    *,
    games: int = DEFAULT_GAMES,
    network: str | None = None,
    simulations: int | None = None,
    seed: int = 0,
    json: bool = False,
    out: Path | None = None,
    workers: int | None = None,
) -> None:
    """Plot the Elo rating and the blunder rate of a training run's snapshots.

    Args:
        runs: The folder of a run that was trained with snapshots=True, followed by those of any
            runs that continued it.
        games: The number of games in each match.
        network: MODULE:NAME of the network class, if the run used your own.
        simulations: Simulations per move for AlphaZero and MuZero; 0 plays without search.
        seed: The same seed gives the same games.
        json: Print JSON instead of a table.
        out: A folder for the plot, the results and the games; by default rating in the last run.
        workers: The number of threads, by default one per core.
    """
    given = {"network": network, "simulations": simulations}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    curve = rating_curve(runs, games=games, seed=seed, out=out, workers=workers, **options)
    print(dumps(curve.to_dict(), indent=2) if json else f"{curve}\n\nPlot: {curve.plot}")
