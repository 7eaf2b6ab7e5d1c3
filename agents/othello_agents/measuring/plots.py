"""Figures, drawn without a window and without touching Matplotlib's global state."""

import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from othello_agents.measuring.grades import Grade
from othello_gym import storage
from othello_gym.errors import one_of
from othello_gym.markdown import printable

_FEWEST_POSITIONS = 20  # for a point of its own


def image_format(path: Path) -> str:
    """The format that a file's ending asks for."""
    return one_of("picture format", path.suffix.lower(), [".png", ".svg", ".pdf"])[1:]


def plot_grades(grades: Mapping[str, Grade], path: Path) -> None:
    """The three marks of some agents through the game."""
    titles = {
        "best": "Best moves",
        "discs_lost": "Discs lost a move",
        "blunders": "Win or draw thrown away",
    }
    figure, panels = _figure(len(titles), width=11)
    for axes, (field, title) in zip(panels, titles.items(), strict=True):
        for grade in grades.values():
            shown = {
                move: m for move, m in grade.by_move.items() if m.positions >= _FEWEST_POSITIONS
            }
            axes.plot(list(shown), [getattr(marks, field) for marks in shown.values()], marker=".")
        axes.set(title=title, xlabel="Move", ylim=(0, 1.02 if field == "best" else None))
        if field != "discs_lost":
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.yaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    _save(figure, panels[0].lines, list(grades), path)


def plot_learning(
    histories: Mapping[str, Sequence[Mapping[str, float]]], opponent: str, path: Path
) -> None:
    """Each network's score and loss over its updates."""
    figure, (scores, losses) = _figure(2, width=9)
    for history in histories.values():
        for axes, field in ((scores, "score"), (losses, "loss")):
            axes.plot([h["updates"] for h in history], [h[field] for h in history], marker=".")
    scores.axhline(0.5, color="gray", linestyle=":")
    scores.set(title=f"Score against {opponent}", xlabel="Updates", ylim=(0, 1))
    losses.set(title="Loss", xlabel="Updates", ylim=(0, None))
    _count_in_thousands(scores, losses)
    _save(figure, losses.lines, list(histories), path)


def plot_training(
    history: Sequence[Mapping[str, float]], curves: Mapping[str, str], opponent: str, path: Path
) -> None:
    """One run's scores, which `curves` names by their labels, and its two main losses."""
    figure, panels = _figure(3, width=11)
    updates = [entry["updates"] for entry in history]
    for field in curves.values():
        panels[0].plot(updates, [entry[field] for entry in history], marker=".")
    panels[0].set(title=f"Score against {opponent}", xlabel="Updates", ylim=(0, 1.02))
    for axes, field in zip(panels[1:], ("policy", "value"), strict=True):
        axes.plot(updates, [entry[field] for entry in history], marker=".", color="gray")
        axes.set(title=f"{field.title()} loss", xlabel="Updates")
    _count_in_thousands(*panels)
    _save(figure, panels[0].lines, list(curves), path)


def plot_budgets(
    curves: Mapping[str, Mapping[int, tuple[float, float, float]]], path: Path
) -> None:
    """Scores, each with its interval's ends, by the simulations of the MCTS that was played."""
    figure, (axes,) = _figure(1, width=8.5)
    for curve in curves.values():
        score, low, high = zip(*curve.values(), strict=True)
        (line,) = axes.plot(list(curve), score, marker="o")
        axes.fill_between(list(curve), low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    lines, budgets = list(axes.lines), sorted({n for curve in curves.values() for n in curve})
    axes.axhline(0.5, color="gray", linestyle=":")
    axes.set(xscale="log", xlabel="MCTS simulations a move", ylim=(0, 1))
    axes.set(title="Score against MCTS, with 95% intervals")
    axes.set_xticks(budgets, [f"{budget:,}" for budget in budgets])
    axes.minorticks_off()
    _save(figure, lines, list(curves), path)


def _count_in_thousands(*panels: Any) -> None:
    for axes in panels:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _figure(panels: int, width: float) -> tuple[Figure, Any]:
    figure = Figure((width, 3.9), layout="constrained")
    row = figure.subplots(1, panels, squeeze=False)[0]
    for axes in row:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, row


def _save(figure: Figure, lines: Any, labels: list[str], path: Path) -> None:
    names = [printable(label) for label in labels]
    legend = figure.legend(lines, names, loc="outside lower center", ncols=4, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)  # a $ in an agent's name stays a $
    buffer = io.BytesIO()
    figure.savefig(buffer, format=image_format(path), dpi=110)
    storage.write_bytes(path, buffer.getvalue())
