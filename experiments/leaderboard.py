"""Rate and grade all shipped agents, and write the README's leaderboard."""

import itertools
from pathlib import Path

from othello_agents import grade
from othello_gym import TournamentResult, match
from othello_gym.cli import run_script
from othello_gym.machine import cores

YARDSTICK = "mcts:1000"
LEARNED = ["ntuple:6", "alphazero:200", "muzero:50", "dqn", "ntuple"]
AGENTS = [*LEARNED, YARDSTICK, "mcts:100", "greedy", "random"]
# The perfect player takes seconds a game, so it meets fewer opponents in fewer games.
PERFECT_GAMES = {"ntuple:6": 60, YARDSTICK: 60}
NOTES = {"dqn": " (afterstate: applies the rules for one move)"}


def main(*, out: Path = Path("runs/leaderboard")) -> None:
    """Play the matches, grade each agent, and write leaderboard.md.

    Args:
        out: Receives the table and the games. A stopped run goes on from it.
    """
    pairs = itertools.combinations(AGENTS, 2)
    pairings = [(a, b, 1200 if YARDSTICK in (a, b) else 240) for a, b in pairs]
    pairings += [("perfect", opponent, games) for opponent, games in PERFECT_GAMES.items()]
    result = TournamentResult.from_matches(
        [match(a, b, games=n, out=out / f"{a}-{b}".replace(":", "")) for a, b, n in pairings]
    )
    rows = [
        f"| Agent | Elo (95% interval) | Score against {YARDSTICK} | Best moves | Time a move |",
        "| --- | ---: | ---: | ---: | ---: |",
    ]
    for spec, rating in result.ratings.items():
        marks, score = grade(spec), result.score(spec, YARDSTICK)
        cells = [
            f"`{spec}`{NOTES.get(spec, '')}",
            str(rating),
            "" if score is None else f"{score:.3f}",
            f"{marks.overall.best:.1%}",
            f"{float(f'{marks.seconds_per_move * 1000:.2g}'):g} ms",
        ]
        rows.append(f"| {' | '.join(cells)} |")
    fewer = " and ".join(f"{games} against {name}" for name, games in PERFECT_GAMES.items())
    method = (
        "From `python experiments/leaderboard.py`. Ratings come from a round robin of standard"
        f" matches, with mcts:100 at 0: 1,200 games against {YARDSTICK}, and 240 in other pairings."
        f" `perfect` plays only {fewer}. Some openings"
        " are lost by force, so it can lose. Best moves and times are from `grade`: the mean over"
        f" its positions, asked in batches, with {cores()} of the machine's cores."
    )
    text = "\n\n".join(["# Leaderboard", "\n".join(rows), method, "## Cross table", str(result)])
    (out / "leaderboard.md").write_text(text + "\n")
    print(text)


if __name__ == "__main__":
    run_script(main)
