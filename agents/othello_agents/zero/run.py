"""A whole run of `train_alphazero` or `train_muzero`: training, standard matches and a report."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from othello_agents import upgrades
from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.report import Report, claim_report
from othello_agents.networks.weights import MANIFEST
from othello_agents.training.folder import JOB
from othello_agents.training.learner import Evaluate
from othello_agents.zero.agent import ZeroAgent
from othello_agents.zero.config import search_from_dict
from othello_agents.zero.learner import ZeroLearner, stored_job
from othello_gym import MatchResult, collect, load_games, match, published_grid
from othello_gym.agent_api.player import derive_seed
from othello_gym.data.games import Games
from othello_gym.display.markdown import code
from othello_gym.errors import DataError, OthelloError, check_choice, check_int
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.play.scheduling import count_workers
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

RESULTS = storage.Format("zero-results", 1)

_CURVE_SIMULATIONS = 20


def read_data(data: PathLike, **options: Any) -> Games:
    """`load_games`, except that it refuses a model's folder."""
    if isinstance(data, str | Path) and (storage.as_path(data) / MANIFEST).is_file():
        raise DataError(
            f"{data} holds a model, and its games are only those of its evaluation; to train the"
            " model further, give it as start= (--start) in place of data=, or call AlphaZero.load"
            " or MuZero.load and then learn_by_self_play"
        )
    return load_games(data, **options)


@dataclass(frozen=True, kw_only=True)
class Run:
    """The arguments of `train_alphazero` or `train_muzero`."""

    learner: type[ZeroLearner]
    out: PathLike | None
    data: PathLike | Games | None
    size: int | None
    seed: int
    quick: bool
    progress: bool
    evaluate: Evaluate | None
    snapshots: bool
    workers: int | None
    executor: Executor | None
    start: PathLike | None

    def train(
        self, defaults: Mapping[str, Any], given: Mapping[str, Any], *, needs_games: bool = False
    ) -> list[MatchResult]:
        """Train, measure, and write results.json and report.md.

        Args:
            defaults: `steps`, `rounds` and arguments of the learner.
            given: those of the caller.
            needs_games: whether to collect the published grid when no data is given.
        """
        if self.start is not None:  # that model keeps its own hyperparameters
            defaults = {name: defaults[name] for name in ("steps", "rounds")}
        elif self.data is None and not needs_games:
            defaults = {**defaults, "stored_steps": 0}
        options = {**defaults, **self._earlier_options()}
        options |= {name: value for name, value in given.items() if value is not None}
        steps, rounds = (check_int(name, options.pop(name)) for name in ("steps", "rounds"))
        options |= {"seed": check_int("seed", self.seed, 0)}
        options |= {} if self.size is None else {"size": self.size}
        games, playing = self._games(), self._playing
        if games is not None:
            options["size"] = check_choice("board size", self.size or games.size, [games.size])
        if self.start is None:
            model = self.learner(**options)
        else:
            options["stored_steps"] = 0
            model = self.learner.load(self.start, **options)

        with storage.locked(self._folder):
            claim_report(self._folder, RESULTS)
            if model.config.stored_steps and (games is not None or needs_games):
                games = self._collect(model.story.size) if games is None else games
                model._prefill(games, "symmetries")
            model.learn_by_self_play(
                steps + model.config.stored_steps * bool(model.story.holds),
                out=self._folder,
                rounds=rounds,
                evaluate=self.evaluate or self._curve_point,
                snapshots=self.snapshots,
                **playing,
            )
            return self._report(model, {"steps": steps, "rounds": rounds})

    @property
    def _folder(self) -> Path:
        name = self.learner.__name__.lower()
        return storage.as_path(self.out or f"runs/{name}{'-quick' * self.quick}")

    @property
    def _playing(self) -> dict[str, Any]:
        return {
            "progress": self.progress,
            "workers": count_workers(self.workers),
            "executor": self.executor,
        }

    @property
    def _curve_opponent(self) -> str:
        return "mcts:100" if self.quick else "mcts:1000"

    def _earlier_options(self) -> dict[str, Any]:
        """A run that an earlier release began keeps the network and the defaults of that time."""
        with storage.reading(self._folder / JOB):
            options = upgrades.earlier_zero_options(stored_job(self._folder))
        return options and options | {"search": search_from_dict(options["search"])}

    def _games(self) -> Games | None:
        if self.data is None:
            return None
        if self.start is not None:
            raise OthelloError(
                "a model that is trained further takes no data; give only one of them"
            )
        games = self.data if isinstance(self.data, Games) else read_data(self.data, size=self.size)
        if not len(games):
            raise OthelloError("the data holds no games")
        return games

    def _collect(self, size: int) -> Games:
        games, out = 10 if self.quick else 100, self._folder / "games"
        return collect(
            published_grid(), games=games, size=size, seed=self.seed, out=out, **self._playing
        )

    def _curve_point(self, model: ZeroLearner) -> dict[str, float]:
        options: dict[str, Any] = self._playing | {"size": model.story.size, "progress": False}
        options |= {"seed": derive_seed(self.seed, len(model.history))}
        options |= {"games": 120 if self.quick else 240}
        searching, alone = (
            match(model.as_agent(simulations), self._curve_opponent, **options).score
            for simulations in (_CURVE_SIMULATIONS, 0)
        )
        against = f"score against {self._curve_opponent}"
        return {
            "games": model.story.stages[-1].own_games,
            "score": searching,
            "policy score": alone,
            f"{against} with {_CURVE_SIMULATIONS} simulations": searching,
            f"{against} without search": alone,
        }

    def _report(self, model: ZeroLearner, budget: dict[str, int]) -> list[MatchResult]:
        """It measures the stored agent, which is what a spec will play."""
        algorithm, games = model.algorithm, 120 if self.quick else STANDARD_GAMES
        stored = algorithm.load_network(self._folder, model.network.config.build)
        with Bench(self._folder, model.story.size, self.seed, RESULTS, **self._playing) as bench:
            searching, alone = (
                bench.player(ZeroAgent(*stored, simulations, algorithm.search))
                for simulations in (algorithm.simulations, 0)
            )
            if self.quick:
                pairings = [(alone, "random"), (searching, "mcts:100")]
            else:
                pairings = [
                    (a, f"mcts:{n}") for a in (searching, alone) for n in (100, 1000, 10_000)
                ]
            rivals = [(agent, bench.player(rival)) for agent, rival in pairings]
            rivals.append((searching, alone))
            entries = {}
            for agent in (searching, alone):
                plan = {b.label: (b, games) for a, b in rivals if a is agent}
                entries[agent.label] = [bench.measure(agent.label, agent, plan, not self.quick)]
        results = [entries[a.label][0].matches[b.label] for a, b in rivals]
        own = {
            "plan": model.config.to_dict() | budget,
            "curve_opponent": self._curve_opponent,
            "history": model.history,
            "matches": [result.to_dict() for result in results],
        }
        note = f"{code(alone.label)} is the policy alone, which does not search."
        Report(entries, title=algorithm.title, notes=[note]).save(self._folder, RESULTS, own)
        return results
