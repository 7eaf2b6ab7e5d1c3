"""A whole run: training, standard matches, and a report."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from othello_agents.measuring import plots
from othello_agents.zero.network import ZeroNetwork
from othello_agents.zero.training import Plan, Trainer
from othello_gym import MatchResult, collect, load_games, make_agent, match, published_grid, storage
from othello_gym.agent_api.player import derive_seed
from othello_gym.data.games import Games
from othello_gym.engine.rules import SIZES
from othello_gym.errors import one_of, whole
from othello_gym.markdown import escape, table
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.storage import PathLike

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
            one_of("option", k, asdict(plan)): v for k, v in changes.items() if v is not None
        }
        self._plan, self._seed = replace(plan, **changes), whole("seed", seed, 0, 2**32 - 1)
        self._stored = data if data is None or isinstance(data, Games) else load_games(data)
        sizes = SIZES if self._stored is None else [self._stored.size]
        usual = 6 if self._stored is None else self._stored.size
        self._size = one_of("board size", usual if size is None else size, sizes)
        self._out = Path(out or f"runs/{self._name}{'-quick' * quick}")
        source = "GAMES" if isinstance(data, Games) else data and Path(data).resolve().name
        flags = {"size": size, "seed": seed or None, "data": source} | changes
        words = (f"--{k.replace('_', '-')} {v}" for k, v in flags.items() if v is not None)
        self._command = " ".join([f"othello train {self._name}", *["--quick"] * quick, *words])
        self._curve_opponent = "mcts:100" if quick else "mcts:1000"

    def finish(self, progress: bool) -> list[MatchResult]:
        """Train, measure, and write results.json and report.md."""
        trainer = Trainer(self._method.network, self._plan, self._size, self._seed, self._out)
        trainer.claim(self._stored)
        if not self._plan.stored_steps:
            self._stored = None
        elif self._stored is None and self._method.needs_games:
            self._stored = collect(
                published_grid(),
                games=10 if self._quick else 100,
                size=self._size,
                seed=self._seed,
                out=self._out / "games",
                progress=progress,
            )
        trainer.train(self._stored, self._command, self._evaluate, progress)
        searching, alone = self._agent(self._method.simulations), self._agent(0)
        if self._quick:
            pairings = [(alone, "random"), (searching, "mcts:100"), (searching, alone)]
        else:
            pairings = [(a, f"mcts:{n}") for a in (searching, alone) for n in (100, 1000, 10_000)]
            pairings.append((searching, alone))
        games = 120 if self._quick else STANDARD_GAMES
        results = [
            match(a, b, games=games, size=self._size, seed=self._seed, progress=progress)
            for a, b in pairings
        ]
        self._report(trainer.history, results)
        return results

    def _agent(self, simulations: int) -> Any:
        return make_agent(self._name, simulations=simulations, path=self._out)

    def _evaluate(self, index: int) -> dict[str, float]:
        options: dict[str, Any] = {"size": self._size, "seed": derive_seed(self._seed, index)}
        options |= {"games": 120 if self._quick else 240, "progress": False}
        return {
            name: match(self._agent(simulations), self._curve_opponent, **options).score
            for name, simulations in (("score", _CURVE_SIMULATIONS), ("policy score", 0))
        }

    def _report(self, history: list[dict[str, float]], results: list[MatchResult]) -> None:
        RESULTS.write(
            self._out / "results.json",
            {
                "command": self._command,
                "plan": asdict(self._plan),
                "curve_opponent": self._curve_opponent,
                "history": history,
                "matches": [result.to_dict() for result in results],
            },
        )
        curves = {f"{self._name}:{_CURVE_SIMULATIONS}": "score", "its policy alone": "policy score"}
        plots.plot_training(history, curves, self._curve_opponent, self._out / "learning.png")
        rows = [(r.agent, r.opponent, _score(r), f"{r.distinct_games:,}") for r in results]
        first = "" if self._stored is None else f"{len(self._stored):,} stored games and then "
        parts = [
            f"# {self._method.title}",
            f"{history[-1]['updates']:,} updates, on {first}{history[-1]['games']:,} games of its"
            f" own at {self._plan.simulations} simulations a move."
            f" Command: {escape(self._command)}",
            f"Standard matches of {results[0].games:,} games; `{self._name}:0` does not search.",
            table(["Agent", "Opponent", "Score (95% interval)", "Distinct games"], rows),
            "Each point below is a short match on other seeds.",
            "![Learning curves](learning.png)",
        ]
        storage.write_bytes(self._out / "report.md", ("\n\n".join(parts) + "\n").encode())


def _score(result: MatchResult) -> str:
    return "{:.3f} ({:.3f} to {:.3f})".format(result.score, *result.interval)
