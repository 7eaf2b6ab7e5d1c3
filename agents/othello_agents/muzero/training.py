"""Training MuZero."""

from dataclasses import replace
from typing import Any

from othello_agents.muzero.network import MuZeroNetwork
from othello_agents.zero.run import Method, Run
from othello_agents.zero.training import Plan
from othello_gym import Games, MatchResult
from othello_gym.system.storage import PathLike

_PLAN = Plan(
    steps=16_000,
    stored_steps=2_000,
    batch_size=256,
    learning_rate=3e-3,
    simulations=24,
    games=256,
    interval=96,
    window=400_000,
    rounds=10,
)
_QUICK = replace(_PLAN, steps=100, stored_steps=400, batch_size=128, simulations=8, rounds=3)
METHOD = Method("MuZero", MuZeroNetwork, _PLAN, _QUICK, simulations=50, needs_games=True)


def train_muzero(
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
    """As `train_alphazero`, but the games that come first are by default the published grid.

    With `stored_steps=0` it learns from its own games alone.
    """
    return Run(METHOD, out, data, size, seed, quick, plan).finish(device, progress)
