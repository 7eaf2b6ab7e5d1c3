"""Rate and grade the shipped agents, and any others, such as outside engines."""

import itertools
import re
import zlib
from pathlib import Path
from typing import Literal, NamedTuple

from othello_agents import grade
from othello_gym import AgentError, MatchResult, OthelloError, TournamentResult, make_agent, match
from othello_gym.cli import run_script

YARDSTICK = "mcts:1000"
WIDTH = 4
BASELINES = [YARDSTICK, "mcts:100", "greedy", "random"]
NOTES = dict.fromkeys(["dqn", "alphazero:200"], " (afterstate: applies the rules for one move)")


class Field(NamedTuple):
    agents: list[str]
    games: int
    yardstick_games: int
    perfect_games: int  # it takes seconds a game, so it meets the yardstick alone
    exploiter_games: int  # each costs as much as dozens of the victim's ordinary games


FIELDS = {
    6: Field(
        ["alphabeta:8", "ntuple:6", "alphazero:200", "muzero:50", "dqn", "ntuple", *BASELINES],
        games=120,
        yardstick_games=1200,
        perfect_games=40,
        exploiter_games=40,
    ),
    8: Field(
        ["alphabeta:6", "alphazero:200", "alphabeta:2", "dqn", *BASELINES],
        games=60,
        yardstick_games=120,
        perfect_games=0,
        exploiter_games=20,
    ),
}


def main(
    *others: str,
    size: Literal[6, 8] = 6,
    balanced: bool = False,
    games: int | None = None,
    width: int = WIDTH,
    skip_perfect: bool = False,
    out: Path | None = None,
    resume: bool = False,
) -> None:
    """Play a round robin, grade and attack each agent, and write leaderboard.md.

    Args:
        others: More players' specs. Give an engine a short name, as in
            "gtp:gtp-rhino -l 3 -b 0,label=GRhino 3".
        size: Of the board.
        balanced: On 8x8, play from the balanced openings in place of the standard ones.
        games: Of every pairing, in place of the defaults.
        width: Of the exploiter's search.
        skip_perfect: Leave out the perfect agent, which takes the longest.
        out: The folder for the table and the games; by default runs/leaderboard, with -8x8 on 8x8.
            The same command resumes an interrupted run, and reuses the games of unchanged players.
        resume: Reuse the games of engines and of your own code too, which must be unchanged.
    """
    make_agent("exploiter:random", width=width)  # refuses a bad width before any game
    out = out or Path("runs/leaderboard" + "-8x8" * (size == 8))
    field = FIELDS[size]
    if games is not None:
        slow = min(games, field.perfect_games), min(games, field.exploiter_games)
        field = Field(field.agents, games, games, *slow)
    if skip_perfect:
        field = field._replace(perfect_games=0)
    specs = list(dict.fromkeys([*field.agents, *others]))
    openings: bool | str = "balanced" if balanced else True

    # Two games show at once whether a player works, and by which label.
    trials = {s: match(s, "random", games=2, size=size, openings=openings) for s in specs}
    labels = {trial.agent: spec for spec, trial in trials.items()}
    if len(labels) < len(specs):
        raise OthelloError("two players have one label; give each its own")

    def play(first: str, second: str, count: int) -> MatchResult:
        weights = [trials[spec].fingerprints[0] for spec in (first, second) if spec in trials]
        job = repr([first, second, count, openings, weights]).encode()
        words = re.sub(r"\W+", "-", f"{first[:20]}-{second[:20]}")
        folder = out / f"{words}-{zlib.crc32(job):08x}"
        return match(
            first, second, games=count, size=size, openings=openings, out=folder, resume=resume
        )

    def attack(spec: str | None) -> str:
        if spec is None or spec in BASELINES:
            return ""
        exploiter = f"exploiter:{spec},width={width}"
        try:
            make_agent(exploiter)
        except AgentError:  # an engine, or another player that needs the game's history
            return ""
        played = play(exploiter, spec, field.exploiter_games)
        return "{:.2f} ({:.2f} to {:.2f})".format(played.score, *played.interval)

    matches = [
        play(a, b, field.yardstick_games if YARDSTICK in (a, b) else field.games)
        for a, b in itertools.combinations(specs, 2)
    ]
    if field.perfect_games and "perfect" not in specs:
        matches.append(play("perfect", YARDSTICK, field.perfect_games))
    result = TournamentResult.from_matches(matches)

    rows = [
        f"| Agent | Elo (95% interval) | Score against {YARDSTICK} | Exploiter's score"
        " | Best moves | Time a move |",
        "| --- | ---: | ---: | ---: | ---: | ---: |",
    ]
    for label, rating in result.ratings.items():
        score, name = result.score(label, YARDSTICK), re.sub(r"[`|\s]", " ", label)
        cells = [f"`{name}`{NOTES.get(label, '')}", str(rating)]
        cells += ["" if score is None else f"{score:.3f}", attack(labels.get(label))]
        cells += grade_cells(labels.get(label), size)
        rows.append(f"| {' | '.join(cells)} |")
    flags = [f"--size {size}"] * (size != 6) + ["--balanced"] * balanced
    flags += [f"--games {games}"] * (games is not None) + [f"--width {width}"] * (width != WIDTH)
    flags += ["--skip-perfect"] * skip_perfect + ["SPEC"] * len(others)
    command = " ".join(["python experiments/leaderboard.py", *flags])
    how = f"From `{command}`. {method(field, size, balanced)}"
    parts = [f"# Leaderboard, {size}x{size}", "\n".join(rows), how, exploiter_note(field, width)]
    text = "\n\n".join([*parts, "## Cross table", str(result)])
    (out / "leaderboard.md").write_text(text + "\n", encoding="utf-8")
    print(text)


def grade_cells(spec: str | None, size: int) -> list[str]:
    """The share of best moves, and the time per move."""
    if spec is None:  # perfect play
        return ["", ""]
    result = grade(spec, size=size)
    return [f"{result.overall.best:.1%}", f"{float(f'{result.seconds_per_move * 1000:.2g}'):g} ms"]


def method(field: Field, size: int, balanced: bool) -> str:
    perfect = (
        f" `perfect` plays only {field.perfect_games} games against {YARDSTICK}, so its rating is"
        " rough; it is not graded, since it defines the best moves."
    )
    return (
        "Ratings come from a round robin on the"
        f" {'balanced' if balanced else 'standard'} openings, with mcts:100 at 0:"
        f" {field.yardstick_games:,} games against {YARDSTICK}, and {field.games:,} in other"
        " pairings. Even perfect play cannot score 1: each opening is played with both colours, and"
        " unless it is a draw, one of them loses by force, so that only an opponent's mistake saves"
        f" it.{perfect * bool(field.perfect_games)} Best moves and times are from `grade`, over its"
        f" {'endgames' if size == 8 else 'positions'}, asked in batches."
    )


def exploiter_note(field: Field, width: int) -> str:
    return (
        f"The exploiter's score is that of `exploiter:AGENT,width={width}` against the agent in"
        f" {field.exploiter_games} games, with its 95% interval; lower is better for the agent. The"
        " exploiter plans against a copy of the agent. Its score is a lower bound on how"
        " exploitable the agent is, since a wider search may find more. A perfect player concedes"
        " 0.5. Baselines with random moves and outside engines are not attacked."
    )


if __name__ == "__main__":
    run_script(main)
