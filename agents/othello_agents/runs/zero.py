"""`train_alphazero` and `train_muzero`: training, standard matches and a report."""

import functools
from collections.abc import Callable
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.report import Report, claim_report
from othello_agents.networks.weights import MANIFEST
from othello_agents.prefilling import prefill
from othello_agents.training.learner import Evaluate
from othello_agents.training.story import AGENTS
from othello_agents.zero.alphazero import AlphaZero
from othello_agents.zero.learner import ZeroLearner
from othello_gym import Games, MatchResult, load_games, match
from othello_gym.agent_api.player import derive_seed
from othello_gym.display.markdown import code
from othello_gym.errors import DataError, OthelloError, check_choice, check_int
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.play.scheduling import count_workers
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

# The updates of self-play and on any stored games: for a full run, and for a quick one.
_STEPS = {
    "afterstate": ((80_000, 1_500), (600, 200)),
    "alphazero": ((20_000, 1_500), (600, 200)),
    "muzero": ((12_800, 2_000), (900, 400)),
}
_QUICK: dict[str, Any] = {
    "afterstate": {"games": 512, "interval": 32},
    "muzero": {"games": 128, "interval": 32, "batch_size": 128},
}
_CURVE_SIMULATIONS = 20


def _train(
    agent: str,
    out: PathLike | None = None,
    *,
    data: PathLike | Games | None = None,
    size: int | None = None,
    seed: int = 0,
    quick: bool = False,
    device: str = "auto",
    progress: bool = True,
    start: PathLike | None = None,
    resume: bool = False,
    evaluate: Evaluate | None = None,
    snapshots: bool = False,
    workers: int | None = None,
    executor: Executor | None = None,
    **plan: Any,
) -> list[MatchResult]:
    """Train a model by self-play, then play standard matches and write a report.

    `AlphaZero.load(out)` or `MuZero.load(out)` gives the trained model.

    Args:
        out: the folder for the model, a checkpoint and the report; by default the algorithm's name
            under runs/. The same call resumes an interrupted run.
        data: games to learn from before self-play.
        size: the board size; by default that of the data, or else 6.
        seed: the same seed repeats the run.
        quick: a very short run, to try everything out.
        device: where a torch network trains: "auto", "cpu", "cuda" or "mps".
        progress: whether to show progress bars.
        start: the folder of a finished run or a saved model, to train that model further.
        resume: lets a run with your own network resume; see `Learner.learn_offline`.
        evaluate: called with the model after each round, in place of short matches against MCTS.
        snapshots: whether to keep each round's model, for `rating_curve`.
        workers: how many cores play; by default all of them.
        executor: plays all games in place of our own workers, such as Dask's.
        **plan: `steps` and `stored_steps`, the updates of self-play and on the stored games;
            `rounds`; and any argument of the learner, such as `network` or `simulations`.

    Returns:
        The matches of the report.
    """
    folder = storage.as_path(out or f"runs/{agent}{'-quick' * quick}")
    if data is not None and start is not None:
        raise OthelloError("a model that is trained further takes no data; give only one of them")
    games = data if isinstance(data, Games | None) else read_data(data, size=size)
    if games is not None:
        size = check_choice("board size", size or games.size, [games.size])
    plan = {name: value for name, value in (plan | {"size": size}).items() if value is not None}
    budget = {name: plan.pop(name) for name in ("steps", "stored_steps", "rounds") if name in plan}
    plan |= {"seed": check_int("seed", seed, 0), "device": device}
    learner = _learner(agent)
    if start is None:
        kind = plan.get("network", next(iter(learner.DEFAULTS)))
        smaller = _QUICK.get("afterstate" if kind == "afterstate" else agent, {}) if quick else {}
        model = learner(**smaller | plan)
    else:
        model = learner.load(start, **plan)
    usual = _STEPS["afterstate" if model.config.network == "afterstate" else agent][quick]
    steps, rounds = budget.get("steps", usual[0]), budget.get("rounds", 3 if quick else 10)
    check_int("steps", steps), check_int("rounds", rounds)
    stored_steps = check_int("stored_steps", budget.get("stored_steps", usual[1]), 0)

    playing: dict[str, Any] = {"workers": count_workers(workers), "executor": executor}
    evaluate = evaluate or functools.partial(_curve_point, quick=quick, **playing)
    training: dict[str, Any] = {"resume": resume, "evaluate": evaluate, "progress": progress}
    playing["progress"] = progress
    with storage.locked(folder):
        claim_report(folder, agent)
        if stored_steps and games is not None:
            prefill(model, games, augment="symmetries")
            model.learn_offline(stored_steps, out=folder / "stored", rounds=1, **training)
        options = training | playing | {"out": folder, "rounds": rounds, "snapshots": snapshots}
        return _report(model.learn_by_self_play(steps, **options), folder, quick, playing)


def _training_function(agent: str) -> Callable[..., list[MatchResult]]:
    function: Any = functools.partial(_train, agent)
    vars(function).update(__name__=f"train_{agent}", __doc__=_train.__doc__, __module__=__name__)
    return function


train_alphazero, train_muzero = map(_training_function, ("alphazero", "muzero"))


def read_data(data: PathLike, **options: Any) -> Games:
    """`load_games`, except that it refuses a model's folder."""
    if isinstance(data, str | Path) and (storage.as_path(data) / MANIFEST).is_file():
        raise DataError(
            f"{data} holds a model, and its games are only those of its evaluation; to train the"
            " model further, give it as start= (--start) in place of data=, or call AlphaZero.load"
            " or MuZero.load and then learn_by_self_play"
        )
    return load_games(data, **options)


def _learner(agent: str) -> type[ZeroLearner]:
    if agent == "alphazero":
        return AlphaZero
    from othello_agents.zero.muzero import MuZero  # it imports torch

    return MuZero


def _curve_point(model: ZeroLearner, quick: bool, **options: Any) -> dict[str, float]:
    opponent, games = ("mcts:100", 120) if quick else ("mcts:1000", 240)
    options |= {"seed": derive_seed(model.seed or 0, len(model.history)), "games": games}
    searching, alone = (
        match(model.as_agent(simulations), opponent, size=model.size, progress=False, **options)
        for simulations in (_CURVE_SIMULATIONS, 0)
    )
    return {
        f"score against {opponent} with {_CURVE_SIMULATIONS} simulations": searching.score,
        f"score against {opponent} without search": alone.score,
    }


def _report(model: ZeroLearner, folder: Path, quick: bool, playing: Any) -> list[MatchResult]:
    games = 120 if quick else STANDARD_GAMES
    with Bench(folder, model.size, model.seed or 0, model.AGENT, **playing) as bench:
        searching, alone = (bench.player(model.as_agent(simulations)) for simulations in (None, 0))
        ladder = [f"mcts:{simulations}" for simulations in (100, 1000, 10_000)]
        rivals = {
            searching: ladder[:1] if quick else ladder,
            alone: ["random"] if quick else ladder,
        }
        entries = {}
        for agent, specs in rivals.items():
            opponents = [*map(bench.player, specs), *[alone] * (agent is searching)]
            plan = {opponent.label: (opponent, games) for opponent in opponents}
            entries[agent.label] = [bench.measure(agent.label, agent, plan, not quick)]
    note = f"{code(alone.label)} is the policy alone, which does not search."
    Report(entries, title=AGENTS[model.AGENT], notes=[note], experiment=model.AGENT).save(folder)
    return [result for (entry,) in entries.values() for result in entry.matches.values()]
