"""`train_alphazero`: a whole run of `AlphaZero`, with a report."""

from concurrent.futures import Executor
from typing import Any

from othello_agents.alphazero.model import AlphaZero
from othello_agents.training.learner import Evaluate
from othello_agents.zero.run import Run
from othello_gym import Games, MatchResult
from othello_gym.system.storage import PathLike

_FULL = {"steps": 80_000, "stored_steps": 1_500, "rounds": 10}
_QUICK = {"steps": 600, "stored_steps": 200, "games": 512, "interval": 32, "rounds": 3}
_FULL_WITH_TORCH = _FULL | {"steps": 40_000}
_QUICK_WITH_TORCH = _QUICK | {"simulations": 12, "games": 256, "interval": 40}


def train_alphazero(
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
    """Train an `AlphaZero` by self-play, then play standard matches and write a report.

    `AlphaZero.load(out)` gives the trained model.

    Args:
        out: the folder for the agent, a checkpoint and the report; by default runs/alphazero or
            runs/alphazero-quick. The same call resumes an interrupted run.
        data: games to learn from before self-play. By default there are none.
        size: the board size; by default that of the data, or else 6.
        seed: the same seed repeats the run.
        quick: a very short run, to try everything out.
        device: where a torch network trains: "auto", "cpu", "cuda" or "mps".
        progress: whether to show progress bars.
        start: the folder of a finished run or a saved model, to train that model further.
        evaluate: called with the model after each round, in place of short matches against MCTS.
        snapshots: whether to keep each round's agent, for `rating_curve`.
        workers: how many cores play; by default all of them.
        executor: plays all games in place of our own workers, such as Dask's.
        **plan: `steps`, the number of updates on its own games; `rounds`; and any argument of
            `AlphaZero`, such as `network`, `search` or `simulations`.

    Returns:
        The matches of the report.
    """
    run = Run(
        learner=AlphaZero,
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
    if plan.get("network") in (None, "afterstate"):
        budget = _QUICK if quick else _FULL
    else:
        budget = _QUICK_WITH_TORCH if quick else _FULL_WITH_TORCH
    return run.train(budget, plan | {"device": device})
