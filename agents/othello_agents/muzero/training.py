"""`train_muzero`: a whole run of `MuZero`, with a report."""

from concurrent.futures import Executor
from typing import Any

from othello_agents.muzero.model import MuZero
from othello_agents.training.learner import Evaluate
from othello_agents.zero.run import Run
from othello_gym import Games, MatchResult
from othello_gym.system.storage import PathLike

_FULL = {"steps": 16_000, "stored_steps": 2_000, "rounds": 10}
_QUICK = {"steps": 100, "stored_steps": 400, "batch_size": 128, "simulations": 8, "rounds": 3}


def train_muzero(
    out: PathLike | None = None,
    *,
    data: PathLike | Games | None = None,
    size: int | None = None,
    seed: int = 0,
    quick: bool = False,
    device: str = "auto",
    progress: bool = True,
    start: PathLike | None = None,
    evaluate: Evaluate | None = None,
    snapshots: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    **plan: Any,
) -> list[MatchResult]:
    """Train a `MuZero` on stored games and then by self-play, play matches and write a report.

    The arguments are those of `train_alphazero`. Without `data`, it first collects the published
    grid of MCTS games. With `stored_steps=0` it learns from its own games alone.
    `MuZero.load(out)` gives the trained model.

    Returns:
        The matches of the report.
    """
    run = Run(
        learner=MuZero,
        out=out,
        data=data,
        size=size,
        seed=seed,
        quick=quick,
        progress=progress,
        start=start,
        evaluate=evaluate,
        snapshots=snapshots,
        workers=workers,
        executor=executor,
    )
    return run.train(_QUICK if quick else _FULL, plan | {"device": device}, needs_games=True)
