"""A whole run: training, standard matches, and a report."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.report import Report, claim_report
from othello_agents.training.isolation import DeviceLike
from othello_agents.zero.network import ZeroNetwork
from othello_agents.zero.training import Plan, Trainer
from othello_gym import MatchResult, collect, load_games, make_agent, match, published_grid
from othello_gym.agent_api.player import derive_seed
from othello_gym.data.games import Games
from othello_gym.display.markdown import code
from othello_gym.engine.rules import SIZES
from othello_gym.errors import check_choice, check_int
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

RESULTS = storage.Format("zero-results", 1)

_CURVE_SIMULATIONS = 20


@dataclass(frozen=True)
class Method:
    """What sets AlphaZero's or MuZero's run apart."""

    title: str
    network: type[ZeroNetwork]
    plan: Plan
    quick_plan: Plan
    simulations: int
    """In the reported matches."""
    needs_games: bool = False
    """Whether to collect the published grid when no data is given."""


class Run:
    """Checks the arguments of `train_alphazero` or `train_muzero`, and then does the work."""

    def __init__(
        self,
        method: Method,
        out: PathLike | None,
        data: PathLike | Games | None,
        size: int | None,
        seed: int,
        quick: bool,
        changes: dict[str, Any],
    ) -> None:
        self._method, self._name, self._quick = method, method.network.FORMAT.name, quick
        plan = method.quick_plan if quick else method.plan
        changes = {
            check_choice("option", k, asdict(plan)): v for k, v in changes.items() if v is not None
        }
        self._plan, self._seed = replace(plan, **changes), check_int("seed", seed, 0, 2**32 - 1)
        self._stored = (
            data if data is None or isinstance(data, Games) else load_games(data, size=size)
        )
        sizes = SIZES if self._stored is None else [self._stored.size]
        usual = 6 if self._stored is None else self._stored.size
        self._size = check_choice("board size", usual if size is None else size, sizes)
        self._out = Path(out or f"runs/{self._name}{'-quick' * quick}")
        self._curve_opponent = "mcts:100" if quick else "mcts:1000"

    def finish(self, device: DeviceLike, progress: bool) -> list[MatchResult]:
        """Train, measure, and write results.json and report.md."""
        method, plan = self._method, self._plan
        trainer = Trainer(
            method.network,
            plan,
            self._size,
            self._seed,
            self._out,
            usual=method.plan,
            device=device,
        )
        with storage.locked(self._out):
            claim_report(self._out, RESULTS)
            trainer.claim(self._stored)
            trainer.train(self._first_games(progress), evaluate=self._evaluate, progress=progress)
            return self._report(trainer, progress)

    def _first_games(self, progress: bool) -> Games | None:
        if not self._plan.stored_steps:
            return None
        if self._stored is not None or not self._method.needs_games:
            return self._stored
        return collect(
            published_grid(),
            games=10 if self._quick else 100,
            size=self._size,
            seed=self._seed,
            out=self._out / "games",
            progress=progress,
        )

    def _agent(self, simulations: int) -> Any:
        return make_agent(self._name, simulations=simulations, path=self._out)

    def _evaluate(self, index: int) -> dict[str, float]:
        options: dict[str, Any] = {"size": self._size, "seed": derive_seed(self._seed, index)}
        options |= {"games": 120 if self._quick else 240, "progress": False}
        searching, alone = (
            match(self._agent(simulations), self._curve_opponent, **options).score
            for simulations in (_CURVE_SIMULATIONS, 0)
        )
        against = f"score against {self._curve_opponent}"
        return {
            "score": searching,
            "policy score": alone,
            f"{against} with {_CURVE_SIMULATIONS} simulations": searching,
            f"{against} without search": alone,
        }

    def _report(self, trainer: Trainer, progress: bool) -> list[MatchResult]:
        games = 120 if self._quick else STANDARD_GAMES
        with Bench(self._out, self._size, self._seed, RESULTS, progress=progress) as bench:
            searching, alone = (bench.player(self._agent(n)) for n in (self._method.simulations, 0))
            if self._quick:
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
                entries[agent.label] = [bench.measure(agent.label, agent, plan, not self._quick)]
        results = [entries[a.label][0].matches[b.label] for a, b in rivals]
        own = {
            "plan": asdict(self._plan),
            "curve_opponent": self._curve_opponent,
            "history": trainer.history,
            "matches": [result.to_dict() for result in results],
        }
        note = f"{code(alone.label)} is the policy alone, which does not search."
        Report(entries, title=self._method.title, notes=[note]).save(self._out, RESULTS, own)
        return results
