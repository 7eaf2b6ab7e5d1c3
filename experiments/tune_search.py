"""Tune c_puct and the FPU reduction: each pair of values plays against a reference pair."""

import itertools
from pathlib import Path
from typing import Literal

import numpy as np
from matplotlib.figure import Figure

from othello_gym import match
from othello_gym.cli import run_script

C_PUCT, FPU = (0.25, 0.5, 1.0, 2.0, 4.0), (0.0, 0.25, 0.5)
REFERENCE = (1.0, 0.25)
SEED = 1000  # reported matches use 0


def main(
    agent: Literal["alphazero", "muzero"],
    *,
    path: Path | None = None,
    simulations: int = 50,
    games: int = 600,
    out: Path | None = None,
) -> None:
    """Play the matches, and write tuning.md and tuning.png.

    Args:
        agent: Whose search to tune.
        path: The folder of a run on 6x6; by default the shipped network.
        simulations: For each move of both sides.
        games: For each pair of settings.
        out: The folder for the results and the games; by default runs/tuning-AGENT. The same
            command resumes an interrupted run.
    """
    out = out or Path(f"runs/tuning-{agent}")

    def player(c_puct: float, fpu: float) -> str:
        spec = f"{agent}:{simulations},c_puct={c_puct},fpu={fpu}"
        return spec if path is None else f"{spec},path={path}"

    results = {
        (c, fpu): match(
            player(c, fpu),
            player(*REFERENCE),
            games=games,
            seed=SEED,
            openings="random",  # the search is deterministic, so only the openings vary the games
            out=out / f"c{c}-fpu{fpu}",
        )
        for c, fpu in itertools.product(C_PUCT, FPU)
    }

    figure = Figure((6.5, 4), layout="constrained")
    axes = figure.subplots()
    for index, fpu in enumerate(FPU):
        score, low, high = np.array(
            [(results[c, fpu].score, *results[c, fpu].interval) for c in C_PUCT]
        ).T
        beside = np.array(C_PUCT) * 1.04 ** (index - len(FPU) // 2)
        errors = np.abs([score - low, high - score])
        axes.errorbar(beside, score, errors, marker="o", capsize=3, label=f"fpu = {fpu}")
    axes.axhline(0.5, color="gray", linestyle=":")
    against = "c_puct = {}, fpu = {}".format(*REFERENCE)
    axes.set(xscale="log", xlabel="c_puct", ylabel="Score, with its 95% interval")
    axes.set_title(f"{agent}:{simulations} against itself with {against}")
    axes.set_xticks(C_PUCT, map(str, C_PUCT))
    axes.minorticks_off()
    axes.legend(frameon=False)
    figure.savefig(out / "tuning.png", dpi=110)

    best = max(results, key=lambda pair: results[pair].score)
    lines = [
        f"# Tuning {agent}'s search\n",
        f"From `python experiments/tune_search.py {agent}{' --path FOLDER' * bool(path)}`:"
        f" the score of {agent}:{simulations} in"
        f" {games:,} games from random openings against itself with {against}."
        " The best is c_puct = {}, fpu = {}.\n".format(*best),
        "| c_puct | " + " | ".join(f"fpu = {fpu}" for fpu in FPU) + " |",
        "| --- |" + " ---: |" * len(FPU),
        *(
            f"| {c} | " + " | ".join(f"{results[c, f].score:.3f}" for f in FPU) + " |"
            for c in C_PUCT
        ),
        "\n![Scores by setting](tuning.png)",
    ]
    (out / "tuning.md").write_text("\n".join(lines) + "\n")
    print(*lines[:-1], sep="\n")


if __name__ == "__main__":
    run_script(main)
