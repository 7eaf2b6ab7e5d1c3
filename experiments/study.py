"""What makes the DQN strong? Each arm changes one thing, and is trained with three seeds."""

import functools
import math
import statistics
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from matplotlib.figure import Figure
from stable_baselines3 import DQN

from othello_agents import OthelloDQN, buffer_size_for, prefill
from othello_gym import Games, collect, match, published_grid, storage
from othello_gym.cli import run_script

OPPONENT, SEEDS = "mcts:1000", (0, 1, 2)
T_95 = 4.303  # Student's t for three samples
FORMAT = storage.Format("study", 1)


@dataclass(frozen=True, kw_only=True)
class Arm:
    network: str = "afterstate"
    teacher: str = "grid"
    games: int = 10_000
    augment: str = "rotations"
    reward: str = "shaped"
    steps: int = 2000
    self_play_steps: int = 0
    symmetric: bool = False  # averaging over orientations would hide what augmentation does


QUESTIONS = {
    "Pre-filling": {
        "empty buffer, self-play": Arm(games=0, steps=0, self_play_steps=2000),
        "pre-filled, then self-play": Arm(steps=1000, self_play_steps=1000),
        "pre-filled alone": Arm(),
    },
    "Augmentation, plain network": {  # the afterstate one is symmetric by itself
        "none": Arm(network="plain", steps=5000, augment="none"),
        "4 rotations": Arm(network="plain", steps=5000),
        "4 that keep the start": Arm(network="plain", steps=5000, augment="start-symmetries"),
        "all 8": Arm(network="plain", steps=5000, augment="symmetries"),
    },
    "Reward": {name: Arm(reward=name) for name in ("shaped", "outcome", "margin", "potential")},
    "Teacher": {name: Arm(teacher=name) for name in ("random", "mcts:100", "grid", "mcts:1000")},
    "Games": {f"{count:,}": Arm(games=count) for count in (1000, 10_000, 100_000)},
    "Network": {
        "stock SB3": Arm(network="stock", reward="margin"),
        "plain": Arm(network="plain"),
        "afterstate": Arm(),
    },
    "The main experiment's first stage": {
        "plain": Arm(network="plain", steps=20_000, symmetric=True),
        "afterstate": Arm(steps=6000),
    },
}


@functools.cache
def games_of(teacher: str, count: int, out: Path) -> Games:
    pairings = published_grid() if teacher == "grid" else [(teacher, teacher)]
    folder = out / "games" / f"{teacher}-{count}".replace(":", "")
    return collect(pairings, games=math.ceil(count / len(pairings)), out=folder)


def train(arm: Arm, seed: int, out: Path) -> Any:
    """A trained agent."""
    games = games_of(arm.teacher, arm.games, out) if arm.games else None
    rows = max(1_300_000, buffer_size_for(games, arm.augment) if games else 0)
    if arm.network == "stock":
        return train_stock(arm, seed, out, 2 * rows)
    model = OthelloDQN(arm.network, reward=arm.reward, buffer_size=rows, seed=seed)
    if games:
        prefill(model, games, augment=arm.augment)
        model.learn_offline(arm.steps)
    if arm.self_play_steps:
        model.learn_by_self_play(arm.self_play_steps)
    return model.as_agent(symmetric=arm.symmetric)


def train_stock(arm: Arm, seed: int, out: Path, rows: int) -> str:
    """With the settings of stock_dqn.py. It makes one move against random for each update."""
    model = DQN(
        "MlpPolicy",
        gym.make("Othello6x6-v0", color="random", reward=arm.reward, illegal_reward=-1),
        buffer_size=rows,
        learning_starts=0,
        train_freq=1,
        batch_size=1024,
        learning_rate=lambda left: 1e-3 * max(left, 0.05),
        target_update_interval=50,
        gamma=0.97,
        policy_kwargs={"net_arch": [256, 256]},
        seed=seed,
    )
    prefill(model, games_of(arm.teacher, arm.games, out), augment=arm.augment)
    model.learn(arm.steps).save(out / "stock.zip")
    return f"sb3:{out / 'stock.zip'}"


def score(arm: Arm, seed: int, out: Path, quick: bool) -> float:
    """Train and play, unless `out` has the result."""
    if quick:
        arm = replace(arm, games=arm.games // 1000, steps=arm.steps // 1000)
        arm = replace(arm, self_play_steps=arm.self_play_steps // 1000)
    games = 2 if quick else 1200
    path = out / "scores" / ("-".join(map(str, [*asdict(arm).values(), seed, games])) + ".json")
    path = path.with_name(path.name.replace(":", ""))
    if not path.exists():
        result = match(train(arm, seed, out), OPPONENT, games=games, seed=seed)
        FORMAT.write(path, {"arm": asdict(arm), "seed": seed, "match": result.to_dict()})
    return FORMAT.read(path)["match"]["score"]


def summary(scores: list[float]) -> tuple[float, float]:
    """The mean, and half the width of its 95% interval."""
    return statistics.mean(scores), T_95 * statistics.stdev(scores) / math.sqrt(len(scores))


def draw(results: dict[str, dict[str, list[float]]], path: Path) -> None:
    figure = Figure((7.5, 8.5), layout="constrained")
    heights = [len(arms) for arms in results.values()]
    panels = figure.subplots(len(results), sharex=True, height_ratios=heights)
    for axes, (question, arms) in zip(panels, results.items(), strict=True):
        for row, scores in enumerate(arms.values()):
            mean, half = summary(scores)
            axes.errorbar(mean, row, xerr=half, fmt="o", color="C0", capsize=3)
            axes.plot(scores, [row] * len(scores), "|", color="black", zorder=3)
        axes.set_yticks(range(len(arms)), list(arms))
        axes.set(ylim=(len(arms) - 0.5, -0.5), xlim=(0, 0.85))
        axes.set_title(question, loc="left", fontsize=10, fontweight="bold")
        axes.axvline(0.5, color="gray", linestyle=":")
        axes.grid(axis="x", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[-1].set_xlabel(f"Score against {OPPONENT}: three seeds, their mean and its 95% interval")
    figure.savefig(path, dpi=110)


def main(*, out: Path = Path("runs/study"), quick: bool = False) -> None:
    """Train every arm with every seed, and write report.md and study.png.

    Args:
        out: Receives them, the games and each score. A stopped study goes on from it.
        quick: A thousandth of every budget, which only shows that an edited arm runs.
    """
    storage.make_folder(out)
    results = {
        question: {name: [score(arm, s, out, quick) for s in SEEDS] for name, arm in arms.items()}
        for question, arms in QUESTIONS.items()
    }
    draw(results, out / "study.png")
    lines = [
        "# The study's figures\n",
        f"From `python experiments/study.py`: standard matches against {OPPONENT}. The interval is"
        " Student's t over the three seeds, which share their stored games.\n",
        "![Scores by arm](study.png)\n",
        "| Question | Arm | Mean ± 95% | Seeds |",
        "| --- | --- | ---: | ---: |",
    ]
    for question, arms in results.items():
        for name, scores in arms.items():
            mean, seeds = "{:.3f} ± {:.3f}".format(*summary(scores)), map("{:.3f}".format, scores)
            lines.append(f"| {question} | {name} | {mean} | {', '.join(seeds)} |")
    (out / "report.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(*lines[3:], sep="\n")


if __name__ == "__main__":
    run_script(main)
