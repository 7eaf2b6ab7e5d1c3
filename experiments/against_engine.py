"""Our 8x8 agents against an engine that speaks NBoard: at equal depth, and at equal time.

Run it on a quiet machine, and turn the engine's book off. The engine's time is known only on
systems that count that of child processes, which Windows does not.
"""

import os
from pathlib import Path
from typing import NamedTuple

from othello_gym import MatchResult, match, positions
from othello_gym.cli import run_script

PAIRINGS = [("dqn", 2), ("alphabeta:6", 6), ("alphabeta:10", 10)]
"""Our spec, and the engine's depth."""
OPENING_PLIES = 8


class Timed(NamedTuple):
    result: MatchResult
    ours: float
    """CPU seconds a move, with all of the match's own work."""
    theirs: float
    """The same, without the engine's start."""


def timed_match(ours: str, theirs: str, games: int, seed: int) -> Timed:
    def play(agent: str, opponent: str, count: int) -> tuple[MatchResult, float, float]:
        before = os.times()
        result = match(
            agent, opponent, games=count, size=8, seed=seed, openings="balanced", workers=1
        )
        user, system, child_user, child_system, _ = (
            b - a for a, b in zip(before, os.times(), strict=True)
        )
        return result, user + system, child_user + child_system

    # Two games alone compile our kernels, and tell what the engine's start costs.
    first, _, start = play(ours, theirs, 2)
    result, our_seconds, their_seconds = play(ours, theirs, games)
    (our_moves, their_moves), (_, first_moves) = moves_of(result), moves_of(first)
    more_moves = max(1, their_moves - first_moves)
    return Timed(result, our_seconds / our_moves, max(0, their_seconds - start) / more_moves)


def moves_of(result: MatchResult) -> tuple[int, int]:
    """How many moves the agent and its opponent made. The agent has White in the second half."""
    rows = positions(result.played)
    agents = (rows.to_play == (rows.game >= result.games // 2))[rows.ply >= OPENING_PLIES]
    return int(agents.sum()), int((~agents).sum())


def main(
    engine: str, *, games: int = 200, seed: int = 0, out: Path = Path("runs/engine.md")
) -> None:
    """Play from the balanced openings with both colours, on one core, and write the table.

    Args:
        engine: Its spec without a depth, as in "nboard:ntest x,folder=ntest,label=NTest".
        games: Of each match.
        seed: Picks the openings.
        out: The Markdown file to write.
    """
    out.parent.mkdir(parents=True, exist_ok=True)
    lines = [
        "# Against an outside engine\n",
        f"From `python experiments/against_engine.py ENGINE`: {games} games a match from the"
        " balanced openings, each with both colours. Times are the mean CPU time of a move on one"
        " core, endings included. In the last row our time limit is the engine's mean.\n",
        "| Ours | Engine | Score (95% interval) | Our time | Its time |",
        "| --- | --- | ---: | ---: | ---: |",
    ]

    def play(ours: str, depth: int) -> Timed:
        timed = timed_match(ours, f"{engine},depth={depth}", games, seed)
        score = "{:.3f} ({:.3f} to {:.3f})".format(timed.result.score, *timed.result.interval)
        name = timed.result.opponent.replace("|", " ")
        times = (f"{1000 * seconds:.1f} ms" for seconds in (timed.ours, timed.theirs))
        lines.append(f"| `{ours}` | {name}, depth {depth} | {score} | {' | '.join(times)} |")
        out.write_text("\n".join(lines) + "\n", encoding="utf-8")
        print(lines[-1], flush=True)
        return timed

    deepest = [play(ours, depth) for ours, depth in PAIRINGS][-1]
    if deepest.theirs:
        play(f"alphabeta,seconds={max(deepest.theirs, 0.001):.3f}", PAIRINGS[-1][1])


if __name__ == "__main__":
    run_script(main)
