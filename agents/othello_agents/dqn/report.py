"""The main experiment's report."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from othello_agents.measuring import plots
from othello_agents.measuring.grades import Grade
from othello_gym import storage
from othello_gym.markdown import escape, table

_LABELS = {
    "plain": "plain DQN",
    "afterstate": "afterstate DQN (applies the rules for one move)",
    "self-play": "afterstate DQN after self-play",
}
_YARDSTICK = "mcts:1000"


def verdict(results: Mapping[str, Any]) -> str:
    """One sentence for each network."""
    return "\n".join(f"- {_judge(name, net)}" for name, net in results["networks"].items())


def write(folder: Path, results: Mapping[str, Any], grades: Mapping[str, Grade]) -> None:
    """Write report.md and its plots."""
    networks = {_label(name): network for name, network in results["networks"].items()}
    histories = {label: network["history"] for label, network in networks.items()}
    second = results["networks"].get("self-play")
    if second:  # its history begins with that of the first stage
        begun = results["settings"]["steps"][second["network"]]
        histories[_label("self-play")] = [h for h in second["history"] if h["updates"] >= begun]
    plots.plot_learning(histories, results["curve_opponent"], folder / "learning.png")
    curves = {
        label: {n: (m["score"], *m["interval"]) for n, m in _by_budget(network).items()}
        for label, network in networks.items()
    }
    plots.plot_budgets(curves, folder / "budgets.png")
    settings, first = results["settings"], next(iter(networks.values()))["matches"]
    scores = [[name, *(_score(n["matches"][name]) for n in networks.values())] for name in first]
    source = "MCTS games" if settings["data"] is None else f"games from {escape(settings['data'])}"
    updates = ", ".join(
        f"{count:,} for the {name} one" for name, count in settings["steps"].items()
    )
    parts = [
        "# Does a DQN trained on MCTS games reach MCTS?",
        verdict(results),
        f"The first stage used {results['games']:,} {source} ({results['moves']:,} moves;"
        f" reward: {settings['reward']}; augmentation: {settings['augment']}), and no games"
        f" of a network's own. Updates: {updates}.",
        f"In the second stage the {second['network']} network played {second['own_moves']:,} moves"
        f" against itself, and made {settings['self_play_steps']:,} more updates."
        if second
        else "There was no second stage of self-play.",
        "No network searches. The plain one averages Q over the board's 8 orientations."
        f" Command: {escape(results['command'])}",
        "## Matches",
        f"The score in {first[_YARDSTICK]['games']:,} games from the standard openings, with its"
        " 95% interval.",
        table(["Opponent", *networks], scores),
        "![Score against MCTS budget](budgets.png)",
        "## Learning",
        "Each point is a short match on other seeds than those above.",
        "![Learning curves](learning.png)",
    ]
    if grades:
        labelled = {_label(name): grade for name, grade in grades.items()}
        plots.plot_grades(labelled, folder / "grades.png")
        rows = [
            [
                label,
                f"{g.overall.best:.1%}",
                f"{g.overall.discs_lost:.2f}",
                f"{g.overall.blunders:.1%}",
            ]
            for label, g in labelled.items()
        ]
        parts += [
            "## Distance from perfect play",
            f"On {next(iter(grades.values())).overall.positions:,} positions with exact values."
            " MCTS plays for the win, not for discs: the last column is the fairest to it.",
            table(["Player", "Best moves", "Discs lost a move", "Win or draw thrown away"], rows),
            "![Grades through the game](grades.png)",
        ]
    storage.write_bytes(folder / "report.md", ("\n\n".join(parts) + "\n").encode())


def _judge(name: str, network: Mapping[str, Any]) -> str:
    result, budgets = network["matches"][_YARDSTICK], _by_budget(network)
    low, high = result["interval"]
    standing = "beats" if low > 0.5 else "stays below" if high < 0.5 else "is level with"
    if network["equal_budget"] is not None:
        equal = f"about {network['equal_budget']:,}"
    elif budgets[max(budgets)]["score"] >= 0.5:
        equal = f"more than {max(budgets):,}"
    else:
        equal = f"fewer than {min(budgets):,}"
    return (
        f"The {_label(name)} {standing} {_YARDSTICK}, scoring {_score(result)}."
        f" It equals MCTS with {equal} simulations a move."
    )


def _by_budget(network: Mapping[str, Any]) -> dict[int, Any]:
    matches = network["matches"].items()
    return {int(name.removeprefix("mcts:")): m for name, m in matches if name.startswith("mcts:")}


def _score(result: Mapping[str, Any]) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(result["score"], *result["interval"])


def _label(name: str) -> str:
    return _LABELS.get(name, name)
