"""Figures, drawn without a window and without touching Matplotlib's global state.

Matplotlib is imported when the first one is drawn.
"""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents.measuring.estimates import Estimate
from othello_agents.measuring.moves import MoveStats
from othello_gym.errors import check_choice
from othello_gym.system import storage
from othello_gym.system.log import printable

Curves = Sequence[Sequence[Mapping[str, Any]]]
"""An arm's history for each seed."""

_FEWEST_POSITIONS = 20  # move numbers with fewer test positions are too noisy to plot
_COLUMNS = 3


def image_format(path: Path) -> str:
    """The format that a file's ending asks for."""
    return check_choice("picture format", path.suffix.lower(), [".png", ".svg", ".pdf"])[1:]


def png(figure: Any) -> bytes:
    return _encoded(figure, "png")


def save(figure: Any, path: Path) -> None:
    storage.write_bytes(path, _encoded(figure, image_format(path)))


def grades(by_move: Mapping[str, Mapping[int, MoveStats]]) -> Any:
    """Plot best moves, discs lost and blunders against the move number."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    titles = {
        "best": "Best moves",
        "discs_lost": "Discs lost per move",
        "blunders": "Blunders (win or draw given away)",
    }
    figure, panels = _figure(len(titles))
    for axes, (field, title) in zip(panels, titles.items(), strict=True):
        for stats in by_move.values():
            shown = {move: m for move, m in stats.items() if m.positions >= _FEWEST_POSITIONS}
            axes.plot(list(shown), [getattr(m, field) for m in shown.values()], marker=".")
        axes.set(title=title, xlabel="Move", ylim=(0, 1.02 if field == "best" else None))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        if field != "discs_lost":
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    return _with_legend(figure, list(by_move))


def learning(histories: Mapping[str, Curves]) -> Any:
    """Each recorded figure over the updates: thin for each seed, and thick for their mean."""
    from matplotlib.ticker import EngFormatter

    names = recorded(list(histories.values()))
    ends = [curve[-1]["updates"] for curves in histories.values() for curve in curves]
    figure, panels = _figure(len(names))
    for axes, name in zip(panels, names, strict=True):
        for index, curves in enumerate(histories.values()):
            # An arm that continues an earlier one is drawn behind it.
            style = {"color": f"C{index}", "zorder": 2 + 1 / (1 + index)}
            lines = [{p["updates"]: p[name] for p in curve if name in p} for curve in curves]
            for line in lines if len(lines) > 1 else ():
                axes.plot(list(line), list(line.values()), alpha=0.35, linewidth=0.8, **style)
            shared = [x for x in lines[0] if all(x in line for line in lines)]
            means = [np.mean([line[x] for line in lines]) for x in shared]
            axes.plot(shared, means, marker=".", **style)
        axes.set_title(textwrap.fill(printable(name[:1].upper() + name[1:]), 34), parse_math=False)
        axes.set(xlabel="Updates", xscale="log" if max(ends) > 10 * min(ends) else "linear")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        if name.startswith("score against"):
            axes.axhline(0.5, color="gray", linestyle=":")
            axes.set_ylim(0, 1.02)
    return _with_legend(figure, list(histories))


def budgets(curves: Mapping[str, Mapping[int, Estimate]]) -> Any:
    """Scores by the simulations of the MCTS that was played."""
    figure, (axes,) = _figure(1)
    for curve in curves.values():
        score, low, high = zip(*curve.values(), strict=True)
        (line,) = axes.plot(list(curve), score, marker="o")
        axes.fill_between(list(curve), low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    ticks = sorted({budget for curve in curves.values() for budget in curve})
    axes.axhline(0.5, color="gray", linestyle=":")
    axes.set(xscale="log", xlabel="MCTS simulations per move", ylim=(0, 1.02))
    axes.set(title="Score against MCTS, with 95% intervals")
    axes.set_xticks(ticks, [f"{budget:,}" for budget in ticks])
    axes.minorticks_off()
    return _with_legend(figure, list(curves))


def ratings(
    updates: Sequence[int], elos: Sequence[Sequence[float]], blunders: Sequence[float], size: int
) -> Any:
    """Plot ratings `(elo, low, high)` against training, beside the blunder rates if given."""
    from matplotlib.ticker import EngFormatter, PercentFormatter

    figure, panels = _figure(2 if blunders else 1)
    elo, low, high = zip(*elos, strict=True)
    panels[0].plot(updates, elo, marker="o")
    panels[0].fill_between(updates, low, high, alpha=0.2, linewidth=0)
    panels[0].set(title="Rating, with 95% intervals", ylabel="Elo (mcts:100 = 0)")
    if blunders:
        panels[1].plot(updates, blunders, marker="o", color="C1")
        panels[1].set(title=f"Blunders in solved {'endgames' if size == 8 else 'positions'}")
        panels[1].set(ylabel="Moves that give away a win or draw", ylim=(0, 1.1 * max(blunders)))
        panels[1].yaxis.set_major_formatter(PercentFormatter(1, decimals=1))
    for axes in panels:
        axes.set_xlabel("Updates")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def scores(panels: Mapping[str, Mapping[str, tuple[Estimate, list[float]]]], opponent: str) -> Any:
    """For each title and arm, the mean score with its interval, and each seed's."""
    from matplotlib.figure import Figure

    heights = [len(arms) for arms in panels.values()]
    figure = Figure((8, 0.6 + 0.4 * len(panels) + 0.25 * sum(heights)), layout="constrained")
    column = figure.subplots(len(panels), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    for axes, (title, arms) in zip(column, panels.items(), strict=True):
        for row, (estimate, seeds) in enumerate(arms.values()):
            axes.plot(estimate[1:], [row, row], color="C0")
            axes.plot(estimate.value, row, "o", color="C0")
            axes.plot(seeds, [row] * len(seeds), "|", color="black")
        axes.set_yticks(range(len(arms)), map(_short, arms), parse_math=False)
        axes.set(ylim=(len(arms) - 0.5, -0.5), xlim=(-0.01, 1.01))
        axes.set_title(_short(title), loc="left", fontsize=10, fontweight="bold", parse_math=False)
        axes.axvline(0.5, color="gray", linestyle=":")
        _tidy(axes)
    caption = f"Score against {_short(opponent)}: seeds, mean and 95% interval"
    column[-1].set_xlabel(caption, parse_math=False)
    return figure


def recorded(arms: Sequence[Curves]) -> list[str]:
    """The figures to draw, scores first. A score that names its opponent replaces a bare one."""
    points = (point for curves in arms for curve in curves for point in curve)
    shown: dict[str, None] = {}
    for point in points:
        named = any(name.startswith("score against") for name in point)
        skipped = ["updates", "games", *(["score", "policy score"] if named else [])]
        numbers = (name for name, value in point.items() if isinstance(value, int | float))
        shown |= dict.fromkeys(name for name in numbers if name not in skipped)
    return sorted(shown, key=lambda name: "score" not in name)


def _figure(panels: int) -> tuple[Any, list[Any]]:
    from matplotlib.figure import Figure

    columns, rows = min(panels, _COLUMNS), math.ceil(panels / _COLUMNS)
    figure = Figure((max(8.5, 3.7 * columns), 0.7 + 3.2 * rows), layout="constrained")
    return figure, [_tidy(figure.add_subplot(rows, columns, i + 1)) for i in range(panels)]


def _tidy(axes: Any) -> Any:
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def _with_legend(figure: Any, labels: list[str]) -> Any:
    from matplotlib.lines import Line2D

    lines = [Line2D([], [], color=f"C{index}", marker=".") for index in range(len(labels))]
    names = list(map(_short, labels))
    columns = max(1, min(5, 80 // (6 + max(map(len, names)))))
    legend = figure.legend(lines, names, loc="outside lower center", ncols=columns, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a $ in an agent's name stays a $
    return figure


def _short(label: str) -> str:
    return printable(label if len(label) <= 50 else f"{label[:24]}…{label[-25:]}")


def _encoded(figure: Any, kind: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=110)
    return buffer.getvalue()
