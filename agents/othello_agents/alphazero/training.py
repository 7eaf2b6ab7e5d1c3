"""Training AlphaZero."""

from dataclasses import replace
from typing import Any

from othello_agents.alphazero.network import AlphaZeroNetwork
from othello_agents.zero.run import Method, Run
from othello_agents.zero.training import Plan
from othello_gym import Games, MatchResult
from othello_gym.system.storage import PathLike

_PLAN = Plan(
    steps=40_000,
    stored_steps=1_500,
    batch_size=512,
    learning_rate=3e-3,
    simulations=24,
    games=512,
    interval=96,
    window=600_000,
    rounds=10,
)
_QUICK = replace(
    _PLAN, steps=600, stored_steps=200, simulations=12, games=256, interval=40, rounds=3
)
METHOD = Method("AlphaZero", AlphaZeroNetwork, _PLAN, _QUICK, simulations=200)


def train_alphazero(
    out: PathLike | None = None,
    *,
    data: PathLike | Games | None = None,
    size: int | None = None,
    seed: int = 0,
    quick: bool = False,
    device: str = "auto",
    progress: bool = True,
    **plan: Any,
) -> list[MatchResult]:
    """Train by self-play, then play standard matches and write a report; returns those matches.

    Args:
        out: receives the network, a checkpoint and the report; runs/alphazero or
            runs/alphazero-quick by default. A stopped run goes on from it.
        data: games to learn from before the self-play. By default there are none.
        size: by default that of the data, or else 6.
        quick: the whole path in under a minute.
        device: where torch trains: "auto", "cpu", "cuda" or "mps".
        plan: replaces any of `steps`, `stored_steps`, `batch_size`, `learning_rate`,
            `simulations`, `games`, `interval`, `window` and `rounds`.
    """
    return Run(METHOD, out, data, size, seed, quick, plan).finish(device, progress)
