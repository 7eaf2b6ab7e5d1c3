"""A whole run: training, standard matches, and a report."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from othello_agents import plots
from othello_agents.zero.network import ZeroNetwork
from othello_agents.zero.training import Plan, Trainer
from othello_gym import MatchResult, load_games, make_agent, match, storage
from othello_gym.data.games import Games
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, one_of, whole
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.players.player import derive_seed
from othello_gym.storage import PathLike
from othello_gym.tables import escape, table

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


class Run:
    """Checks the arguments of `train_alphazero` or `train_muzero`, and then does the work."""

    def __init__(
        self,
        method: Method,
        out: PathLike | None,
        *,
        data: PathLike | Games | None,
        size: int,
        seed: int,
        quick: bool,
        changes: dict[str, Any],
    ) -> None:
        self._method, self._name, self._quick = method, method.network.FORMAT.name, quick
        self.size, self.seed = one_of("board size", size, SIZES), whole("seed", seed, 0, 2**32 - 1)
        plan = method.quick_plan if quick else method.plan
        changes = {one_of("option", k, asdict(plan)): v for k, v in changes.items() if v is not None}
        self._plan = replace(plan, **changes)
        self.stored = data if data is None or isinstance(data, Games) else load_games(data)
        if self.stored is not None and self.stored.size != size:
            side = self.stored.size
            raise OthelloError(f"the games are {side}x{side}, so size must be {side}, not {size}")
        self.out = storage.make_folder(out or f"runs/{self._name}{'-quick' * quick}")
        source = repr(data) if isinstance(data, Games) else data and Path(data).resolve().name
        flags = {"size": size != 6 and size, "seed": seed, "data": source} | changes
        words = (f"--{name.replace('_', '-')} {value}" for name, value in flags.items() if value)
        self._command = " ".join([f"othello train {self._name}", *["--quick"] * quick, *words])
        self._curve_opponent = "mcts:100" if quick else "mcts:1000"

    def finish(self, progress: bool) -> list[MatchResult]:
        """Train, measure, and write results.json and report.md."""
        trainer = Trainer(self._method.network, self._plan, self.size, self.seed, self.stored)
        trainer.train(self.out, self._command, self._evaluate, progress)
        searching, alone = self._agent(self._method.simulations), self._agent(0)
        if self._quick:
            pairings = [(alone, "random"), (searching, "mcts:100"), (searching, alone)]
        else:
            pairings = [(a, f"mcts:{n}") for a in (searching, alone) for n in (100, 1000, 10_000)]
            pairings.append((searching, alone))
        games = 120 if self._quick else STANDARD_GAMES
        results = [
            match(a, b, games=games, size=self.size, seed=self.seed, progress=progress)
            for a, b in pairings
        ]
        self._report(trainer.history, results)
        return results

    def _agent(self, simulations: int) -> Any:
        return make_agent(self._name, simulations=simulations, path=self.out)

    def _evaluate(self, index: int) -> dict[str, float]:
        options: dict[str, Any] = {"size": self.size, "seed": derive_seed(self.seed, index)}
        options |= {"games": 120 if self._quick else 240, "progress": False}
        return {
            name: match(self._agent(simulations), self._curve_opponent, **options).score
            for name, simulations in (("score", _CURVE_SIMULATIONS), ("policy score", 0))
        }

    def _report(self, history: list[dict[str, float]], results: list[MatchResult]) -> None:
        RESULTS.write(
            self.out / "results.json",
            {
                "command": self._command,
                "plan": asdict(self._plan),
                "curve_opponent": self._curve_opponent,
                "history": history,
                "matches": [result.to_dict() for result in results],
            },
        )
        curves = {f"{self._name}:{_CURVE_SIMULATIONS}": "score", "its policy alone": "policy score"}
        plots.plot_training(history, curves, self._curve_opponent, self.out / "learning.png")
        rows = [
            [r.agent, r.opponent, "{:.3f} ({:.3f} to {:.3f})".format(r.score, *r.interval)]
            + [f"{r.distinct_games:,}"]
            for r in results
        ]
        first = "" if self.stored is None else f"{len(self.stored):,} stored games and then "
        parts = [
            f"# {self._method.title}",
            f"{history[-1]['updates']:,} updates, on {first}{history[-1]['games']:,} games of its"
            f" own at {self._plan.simulations} simulations a move. Command: {escape(self._command)}",
            f"Standard matches of {results[0].games:,} games. `{self._name}:0` is the policy alone.",
            table(["Agent", "Opponent", "Score (95% interval)", "Distinct games"], rows),
            "Each point below is a short match on other seeds.",
            "![Learning curves](learning.png)",
        ]
        storage.write_bytes(self.out / "report.md", ("\n\n".join(parts) + "\n").encode())
