"""Our 8x8 agents against an engine that speaks NBoard: at equal depth, and at equal CPU time.

Turn the engine's opening book off first. Windows does not report the CPU time of child processes,
so the matches at equal time are left out there.
"""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from othello_gym import Board, MatchResult, make_agent, match
from othello_gym.cli import run_script

EQUAL_DEPTHS = [("dqn", 2), ("alphabeta:6", 6), ("alphabeta:10", 10)]
"""Our spec, and the engine's depth."""
DEPTH = 10
"""The engine's depth in the matches at equal time."""
TIME_FACTORS = [(1, "balanced"), (1, "random"), (0.5, "random"), (2, "random")]
"""Our time as a multiple of the engine's, and the kind of openings."""
CLOCK_SHARE = 0.9
"""Our clock as a share of the engine's time, which varies a little from match to match."""


class Stopwatch:
    """Plays as the agent of a spec, and adds up the CPU time of its moves."""

    def __init__(self, spec: str) -> None:
        self.name, self.agent, self.seconds = spec, make_agent(spec), 0.0

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        began = time.process_time()
        action = self.agent.act(observation, mask)
        self.seconds += time.process_time() - began
        return action


class TimedMatch(NamedTuple):
    """A result, and each side's mean CPU seconds for a game."""

    result: MatchResult
    ours: float
    theirs: float


def timed_match(ours: str, theirs: str, games: int, openings: str | list, seed: int) -> TimedMatch:
    """Two games come first, to compile our kernels and to measure the engine's start."""
    agent = Stopwatch(ours)

    def play(count: int) -> tuple[MatchResult, float]:
        agent.seconds, before = 0.0, sum(os.times()[2:4])
        result = match(agent, theirs, games=count, size=8, seed=seed, openings=openings, workers=1)
        return result, sum(os.times()[2:4]) - before

    _, start = play(2)
    result, seconds = play(games)
    their_seconds = max(0, seconds - start) / max(1, result.games - 2)
    return TimedMatch(result, agent.seconds / result.games, their_seconds)


def random_openings(count: int, seed: int) -> list[list[int]]:
    """Openings of six uniformly random moves."""
    rng, openings = np.random.default_rng(seed), []
    for _ in range(count):
        board, moves = Board(size=8), []
        for _ in range(6):
            moves.append(int(rng.choice(board.legal_moves)))
            board = board.play(moves[-1])
        openings.append(moves)
    return openings


def main(
    engine: str, *, games: int = 200, seed: int = 0, out: Path = Path("runs/engine.md")
) -> None:
    """Play each opening with both colours, on one core, and write the table.

    Args:
        engine: Its spec without a depth, as in "nboard:ntest x,folder=ntest,label=NTest".
        games: The number of games in a match; twice as many at equal time.
        seed: Chooses the openings.
        out: The Markdown file to write.
    """
    out = out.expanduser()
    out.parent.mkdir(parents=True, exist_ok=True)
    openings: dict[str, str | list] = {
        "balanced": "balanced",
        "random": random_openings(games, seed),
    }
    lines = [
        "# Against an outside engine\n",
        "From `python experiments/against_engine.py ENGINE`. Each opening is played with both"
        " colours; the random ones have six moves. Times are the mean CPU time that a side spends"
        " on a game, on one core, without its start. The clocks are about equal to, half of and"
        " double the engine's time.\n",
        "| Ours | Engine | Openings | Games | Score (95% interval) | Our time | Its time |",
        "| --- | --- | --- | ---: | ---: | ---: | ---: |",
    ]

    def play(ours: str, depth: int, kind: str, count: int) -> TimedMatch:
        timed = timed_match(ours, f"{engine},depth={depth}", count, openings[kind], seed)
        result, name = timed.result, timed.result.opponent.replace("|", " ")
        score = "{:.3f} ({:.3f} to {:.3f})".format(result.score, *result.interval)
        times = (f"{1000 * seconds:.0f} ms" for seconds in (timed.ours, timed.theirs))
        cells = [f"`{ours}`", f"{name}, depth {depth}", kind, str(result.games), score, *times]
        lines.append(f"| {' | '.join(cells)} |")
        out.write_text("\n".join(lines) + "\n", encoding="utf-8")
        print(lines[-1], flush=True)
        return timed

    seconds = [play(ours, depth, "balanced", games) for ours, depth in EQUAL_DEPTHS][-1].theirs
    for factor, kind in TIME_FACTORS if seconds else []:
        clock, count = max(factor * CLOCK_SHARE * seconds, 0.001), games * (2 if factor == 1 else 1)
        seconds = play(f"alphabeta,clock={clock:.3f}", DEPTH, kind, count).theirs


if __name__ == "__main__":
    run_script(main)
