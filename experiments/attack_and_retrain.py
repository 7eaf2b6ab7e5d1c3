"""Attack a DQN with the exploiter, train it against the attack, and attack it again.

The control trains by plain self-play for the same CPU time. The attacks in training begin from the
standard openings, and the final one from random openings that none of their games came through.
"""

import functools
import time
from pathlib import Path
from typing import Any

import numpy as np

from othello_agents import OthelloDQN, compare, prefill, side_by_side
from othello_gym import Board, Game, collect, make_agent, match
from othello_gym.cli import run_script

WIDTH = 8  # of the exploiter
CYCLES = 3  # of attack and training
OPENING_MOVES = 8


def exploiter(victim: Any) -> Any:
    return make_agent("exploiter", victim=victim, width=WIDTH)


def where_it_went_wrong(agent: Any, game: Game, color: int) -> list[Board]:
    """The victim's positions before the three largest falls of its own value."""
    boards = [board for board in game.boards()[:-1] if board.to_play == color]
    inputs = np.stack([b.to_array() for b in boards]), np.stack([b.mask() for b in boards])
    values = np.nanmax(agent.move_values_batch(*inputs), axis=1)
    return [boards[index] for index in np.argsort(np.diff(values))[:3]]


def retrain(model: OthelloDQN, steps: int, games: int, seed: int) -> set[Board]:
    """Train against the attack; returns the positions that the attacks' games came through."""
    seen: set[Board] = set()
    for cycle in range(CYCLES):
        attacker = exploiter(victim := model.as_agent())
        options: Any = {"games": games, "seed": CYCLES * seed + cycle, "workers": 1}
        attack = match(attacker, victim, progress=False, **options)
        starts = [Board()] * games  # so that it does not forget the rest of the game
        for index, game in enumerate(attack.played):  # the attacker is Black in the first half
            starts += where_it_went_wrong(victim, game, color=int(index < games // 2))
            seen.update(game.boards()[OPENING_MOVES].symmetries())
        prefill(model, attack.played, augment="none")
        model.learn_by_self_play(
            max(1, steps // CYCLES),
            opponents=[attacker],
            opponent_share=0.002,  # a move of the exploiter costs as much as thousands of ours
            starts=starts,
            rounds=1,
            progress=False,
        )
    return seen


def trained(steps: int, games: int, seed: int, out: Path) -> tuple[dict[str, Any], set[Board]]:
    """The first agent, the retrained one and the control."""
    model = OthelloDQN("afterstate", reward="margin", buffer_size=200_000, seed=seed)
    model.learn_by_self_play(steps, rounds=1, progress=False).save(folder := out / f"first-{seed}")
    attacked, control = OthelloDQN.load(folder, stored_share=0.1), OthelloDQN.load(folder)

    began = time.process_time()
    seen = retrain(attacked, steps, games, seed)
    share = (time.process_time() - began) / (model.story.stages[0].cpu_seconds or 1)
    control.learn_by_self_play(max(1, round(steps * share)), rounds=1, progress=False)
    models = {"plain self-play": control, "against the attack": attacked, "before": model}
    return {name: one.as_agent() for name, one in models.items()}, seen


def main(
    *, out: Path = Path("runs/attack"), steps: int = 5000, seeds: int = 5, games: int = 240
) -> None:
    """Train, attack and retrain with each seed, and write report.md.

    Args:
        out: The folder for the first models and the report.
        steps: The updates before the attack, and again after it.
        seeds: How often to repeat all of it.
        games: Of each attack.
    """
    runs = side_by_side(*(functools.partial(trained, steps, games, s, out) for s in range(seeds)))
    seen = set().union(*(positions for _, positions in runs))
    random = collect([("random", "random")], games=4 * games, seed=seeds, progress=False)
    unseen = [g for g in random if len(g.boards()) > 9 and g.boards()[OPENING_MOVES] not in seen]
    openings = [game.transcript.split()[:OPENING_MOVES] for game in unseen[: games // 2]]

    rows = ["| Agent | Exploiter's score, by seed | Mean |", "|---|---|---:|"]
    arms = {name: [agents[name] for agents, _ in runs] for name in runs[0][0]}
    for name, agents in arms.items():
        scores = [
            match(exploiter(agent), agent, games=games, openings=openings, progress=False).score
            for agent in agents
        ]
        rows.append(f"| {name} | {', '.join(f'{x:.2f}' for x in scores)} | {np.mean(scores):.3f} |")
    notes = [
        f"A new exploiter of width {WIDTH} attacks each agent in {games} games, from openings that"
        " no attack in training came through. Lower is better for the agent.",
        "\n".join(rows),
    ]
    title = "Does training against an attack help?"
    report = compare(arms, ["mcts:1000"], games=5 * games, out=out, title=title, notes=notes)
    print(notes[1], report.verdict(), f"Report: {out / 'report.md'}", sep="\n\n")


if __name__ == "__main__":
    run_script(main)
