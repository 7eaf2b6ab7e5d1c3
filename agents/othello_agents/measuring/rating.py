"""Rating curves: the Elo rating of a training run's snapshots."""

import itertools
import os
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from othello_agents.measuring import display, plots
from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.report import RESULTS
from othello_agents.networks import weights
from othello_agents.networks.weights import MANIFEST
from othello_agents.training.story import AGENTS, Story
from othello_gym.agent_api.player import Player
from othello_gym.agent_api.specs import make_agent
from othello_gym.display.markdown import table
from othello_gym.display.progress import track
from othello_gym.errors import DataError, check_int
from othello_gym.play.arena import MAX_GAMES
from othello_gym.play.round_robin import ANCHOR, Rating, TournamentResult
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

FORMAT = storage.Format("rating-curve", 1)
DEFAULT_GAMES = 200
PLOT = "rating.png"


class RatingPoint(NamedTuple):
    """The measurements of one snapshot."""

    updates: int
    elo: float
    low: float
    """The lower end of the rating's 95% confidence interval."""
    high: float
    blunders: float | None
    """The share of moves in the test set that give away a win or a draw; None if not graded."""


@dataclass(frozen=True)
class RatingCurve:
    """Strength against training. It prints as a table, and shows its plot in a notebook.

    Attributes:
        points: One for each snapshot, in the order of training.
        size: The board size.
        plot: The picture file.
        tournament: The matches behind the ratings.
    """

    points: list[RatingPoint]
    size: int
    plot: Path
    tournament: TournamentResult = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON."""
        points = [point._asdict() for point in self.points]
        matches = [match.to_dict() for match in self.tournament.matches]
        return FORMAT.stamp(
            {"size": self.size, "anchor": ANCHOR, "points": points, "matches": matches}
        )

    def __str__(self) -> str:
        header = ["Updates", f"Elo (95% interval), {ANCHOR} = 0"]
        rows = [[f"{p.updates:,}", str(Rating(p.elo, p.low, p.high))] for p in self.points]
        if blunders := self._blunders():
            header.append("Blunders")
            rows = [[*row, f"{share:.1%}"] for row, share in zip(rows, blunders, strict=True)]
        return table(header, rows, left=0)

    def _repr_markdown_(self) -> str:
        return f"{self}\n\n{display.embedded('Rating curve', plots.png(self._figure()))}"

    def _blunders(self) -> list[float]:
        return [point.blunders for point in self.points if point.blunders is not None]

    def _figure(self) -> Any:
        updates, ratings = [p.updates for p in self.points], [p[1:4] for p in self.points]
        return plots.ratings(updates, ratings, self._blunders(), self.size)


def rating_curve(
    run: PathLike | Sequence[PathLike],
    *,
    learner: Any = None,
    games: int = DEFAULT_GAMES,
    seed: int = 0,
    grade: bool = True,
    out: PathLike | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
    **agent_options: Any,
) -> RatingCurve:
    """Rate the snapshots of a training run, and plot their Elo against the number of updates.

    Each snapshot plays mcts:100 and the snapshots 1, 2, 4, 8, ... rounds before it. The matches
    use random openings, so the standard match remains an independent test of the one you choose.

    Args:
        run: The `out` folder of a training call with `snapshots=True`, or a list of the folders of
            calls that continued one another.
        learner: The class of your own `Learner`, if the run used one.
        games: The number of games in each match.
        seed: The same seed gives the same games.
        grade: Whether to measure each snapshot's blunder rate too, on 6x6 and 8x8.
        out: A folder for rating.png, results.json and the games; by default `rating` in the last
            run's folder. Matches that it already holds are not played again.
        workers: The number of threads, by default one per core.
        executor: Plays the games instead of our threads.
        progress: Whether to show progress.
        **agent_options: Options for the snapshots' agent, such as `network=MyNet` for your own
            network, or `simulations=0` for AlphaZero without search.

    Returns:
        Each snapshot's rating with its confidence interval, and its blunder rate.
    """
    runs = [storage.as_path(one) for one in ([run] if isinstance(run, str | os.PathLike) else run)]
    games, found = check_int("games", games, 1, MAX_GAMES), list(map(_find_snapshots, runs))
    snapshots = dict(sorted(item for some in found for item in some.items()))
    if not snapshots or len(snapshots) < sum(map(len, found)) or not _continue_each_other(found):
        raise DataError("give the folder of one run, or those of runs that continued one another")
    out = runs[-1] / "rating" if out is None else storage.as_path(out)
    options = {"openings": "random", "workers": workers, "executor": executor, "progress": False}
    size = weights.story_in(snapshots[min(snapshots)])["size"]
    with Bench(out, size, seed, FORMAT.name, **options) as bench:
        players = [
            bench.player(Player(_load(folder, learner, agent_options), label=f"{updates} updates"))
            for updates, folder in snapshots.items()
        ]
        anchor, entries = bench.player(ANCHOR), []
        with track("Rating snapshots", len(players), show=progress) as advance:
            for index, player in enumerate(players):
                earlier = [players[index - 2**power] for power in range(index.bit_length())]
                opponents = {other.label: (other, games) for other in [anchor, *earlier]}
                entries.append(bench.measure(player.label, player, opponents, grade, index))
                advance(1)
        result = TournamentResult.from_matches([m for e in entries for m in e.matches.values()])
        points = [
            RatingPoint(n, *result.ratings[e.label], e.grade.overall.blunders if e.grade else None)
            for n, e in zip(snapshots, entries, strict=True)
        ]
        curve = RatingCurve(points, result.matches[0].size, out / PLOT, result)
        FORMAT.write(out / RESULTS, curve.to_dict())
        plots.save(curve._figure(), curve.plot)
    return curve


def _find_snapshots(run: Path) -> dict[int, Path]:
    """Return the snapshots' folders by their number of updates."""
    if not run.is_dir():
        raise DataError(f"{run} is not a folder; give the out folder of a training run")
    folders = (path.parent for path in run.glob(f"snapshots/*/{MANIFEST}"))
    if snapshots := {int(folder.name): folder for folder in folders if folder.name.isdecimal()}:
        return snapshots
    if inner := sorted(path.parent for path in run.glob("*/snapshots")):
        raise DataError(f"{run} has no snapshots of its own; try {inner[0]}")
    raise DataError(f"{run} has no snapshots; train with snapshots=True to keep them")


def _continue_each_other(runs: list[dict[int, Path]]) -> bool:
    """Whether the history of each run's last snapshot begins with that of the run before."""
    lasts = sorted((max(run), run[max(run)]) for run in runs)
    histories = (Story.from_dict(weights.story_in(folder)).history for _, folder in lasts)
    return all(later[: len(first)] == first for first, later in itertools.pairwise(histories))


def _load(folder: Path, learner: Any, options: dict[str, Any]) -> Any:
    if learner is not None:
        network = {"network": options["network"]} if "network" in options else {}
        return learner.load(folder, **network).as_agent(
            **{k: options[k] for k in options.keys() - network}
        )
    if (name := weights.story_in(folder)["learner"]) not in AGENTS:  # a file must not name code
        raise DataError(f"{folder} is of the unknown learner {name!r}; pass its class as learner=")
    return make_agent(name, path=folder, **options)
