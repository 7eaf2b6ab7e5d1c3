"""`othello train ntuple`."""

from pathlib import Path

import othello_agents
from othello_agents.ntuple.training import DEFAULT_GAMES, train_ntuple


def ntuple(*, out: Path = Path("runs/ntuple"), games: int = DEFAULT_GAMES, seed: int = 0) -> None:
    """Learn the pattern evaluation of the ntuple agent by self-play, and measure it.

    Args:
        out: The folder for the weights and report.md. An interrupted run resumes from it.
        games: The number of self-play games.
        seed: The same seed gives the same weights.
    """
    agent = train_ntuple(out, games=games, seed=seed)
    report = othello_agents.compare({"ntuple": agent}, out=out, seed=seed, title="The n-tuple")
    print(f"{report.verdict()}\n\nReport: {out / 'report.md'}\nPlay it as ntuple,path={out}")
