"""The frame of the main experiment: its folder, its budgets and its measurements."""

import itertools
import math
from pathlib import Path
from typing import Any

from othello_agents.dqn import report
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.model import OthelloDQN
from othello_agents.dqn.prefilling import buffer_size_for
from othello_agents.dqn.settings import FORMAT
from othello_agents.measuring.grades import grade
from othello_agents.training import weights
from othello_gym import collect, load_games, match, published_grid, rewards, storage
from othello_gym.agent_api.player import derive_seed
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, symmetries_of
from othello_gym.errors import OthelloError, one_of, whole
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.storage import PathLike

RESULTS = storage.Format("dqn-results", 1)

_RUN = storage.Format("dqn-run", 1)
_STEPS = {"plain": 20_000, "afterstate": 6_000}
_QUICK_STEPS = {"plain": 600, "afterstate": 300}
_SELF_PLAY_STEPS, _QUICK_SELF_PLAY_STEPS = 12_000, 200
_LEAST_BUFFER = 1_300_000  # self-play needs the room, however few the stored games are
_TEACHERS = ("mcts:100", "mcts:1000")


class DQNRun:
    """A run's folder. A run with other settings is refused there; the same one goes on.

    The arguments are the flags of `othello train dqn`.

    Attributes:
        out: the folder.
        steps: the updates on the stored games for each network, by its name.
        self_play_steps: the updates of the second stage; 0 if there is none.
    """

    def __init__(
        self,
        out: PathLike | None = None,
        *,
        seed: int = 0,
        quick: bool = False,
        steps: int | None = None,
        self_play_steps: int | None = None,
        data: PathLike | None = None,
        reward: str = "shaped",
        augment: str = "rotations",
    ) -> None:
        self.out = Path(out or ("runs/dqn-quick" if quick else "runs/dqn"))
        self.steps = dict(_QUICK_STEPS if quick else _STEPS)
        self.self_play_steps = _QUICK_SELF_PLAY_STEPS if quick else _SELF_PLAY_STEPS
        self._given = {"steps": steps, "self-play-steps": self_play_steps}
        if reward == RECORDED:
            del self.steps["afterstate"]  # it works out rewards itself
            self.self_play_steps = 0
        if steps is not None:
            self.steps = dict.fromkeys(self.steps, whole("steps", steps))
        if self_play_steps is not None:
            self.self_play_steps = whole("self_play_steps", self_play_steps, 0)
        if self.self_play_steps and reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self_play_steps must be 0")
        self._seed, self._quick = whole("seed", seed, 0, 2**32 - 1), quick
        self._curve_opponent = "mcts:100" if quick else "mcts:1000"
        symmetries_of(augment)
        self._augment = augment
        self._games = None if data is None else load_games(data)
        has_recorded = self._games is not None and self._games.recorded_rewards is not None
        one_of("reward", reward, [*rewards.BUILT_IN, *[RECORDED] * has_recorded])
        self._size = 6 if self._games is None else self._games.size
        self._settings = {
            "seed": seed,
            "quick": quick,
            "steps": self.steps,
            "self_play_steps": self.self_play_steps,
            "data": None if data is None else Path(data).resolve().name,
            "reward": reward,
            "augment": augment,
        }
        _RUN.claim(self.out / "run.json", self._settings)

    def games(self) -> Games:
        """The given data, or the published grid, which is kept in the folder."""
        if self._games is None:
            each = 10 if self._quick else 100
            return collect(published_grid(), games=each, seed=self._seed, out=self.out / "games")
        return self._games

    def buffer_size(self, games: Games) -> int:
        """Room for the games' rows, and for those of self-play."""
        return max(buffer_size_for(games, self._augment), _LEAST_BUFFER)

    def evaluate(self, model: OthelloDQN) -> dict[str, float]:
        """A point of the learning curve: a short match, on other seeds than the reported ones."""
        seed, games = derive_seed(self._seed, len(model.history)), 120 if self._quick else 240
        result = match(
            model.as_agent(),
            self._curve_opponent,
            games=games,
            size=self._size,
            seed=seed,
            progress=False,
        )
        return {"score": result.score}

    def report(self, games: Games) -> str:
        """Measure the trained networks, write results.json and report.md; return the verdict."""
        budgets = (10, 100, 1000) if self._quick else (10, 30, 100, 300, 1000, 3000, 10_000)
        opponents = ["random", *(f"mcts:{budget}" for budget in budgets)]
        options: dict[str, Any] = {"size": self._size, "seed": self._seed}
        options["games"] = 240 if self._quick else STANDARD_GAMES
        stages = [*self.steps, *["self-play"] * bool(self.self_play_steps)]
        agents = {network: DQNAgent(self.out / network) for network in stages}
        networks = {}
        for network, agent in agents.items():
            kept = self.out / network / "matches"
            results = {
                spec: match(agent, spec, out=kept / spec.replace(":", "-"), **options)
                for spec in opponents
            }
            about, _ = weights.load(FORMAT, self.out / network)
            networks[network] = {
                "network": about["design"]["network"],
                "history": about["history"],
                "own_moves": about["counters"]["num_timesteps"],
                "matches": {opponent: result.to_dict() for opponent, result in results.items()},
                "equal_budget": _equal_budget({n: results[f"mcts:{n}"].score for n in budgets}),
            }
        graded = agents | {teacher: teacher for teacher in _TEACHERS} if self._size == 6 else {}
        grades = {name: grade(agent, seed=self._seed) for name, agent in graded.items()}
        # The last network is the run's player. It is not picked by the reported matches.
        agents[list(agents)[-1]].save(self.out, command=self._command())
        content = {
            "command": self._command(),
            "settings": self._settings,
            "games": len(games),
            "moves": games.move_count,
            "curve_opponent": self._curve_opponent,
            "networks": networks,
            "grades": {name: marks.to_dict() for name, marks in grades.items()},
        }
        RESULTS.write(self.out / "results.json", content)
        report.write(self.out, content, grades)
        return f"{report.verdict(content)}\n\nReport: {self.out / 'report.md'}"

    def _command(self) -> str:
        usual = {"seed": 0, "data": None, "reward": "shaped", "augment": "rotations"}
        flags = [f"--{k} {self._settings[k]}" for k, v in usual.items() if self._settings[k] != v]
        flags += [f"--{flag} {count}" for flag, count in self._given.items() if count is not None]
        return " ".join(["othello train dqn", *["--quick"] * self._quick, *flags])


def _equal_budget(scores: dict[int, float]) -> int | None:
    """The simulations at which the score first falls through 0.5, on a logarithmic scale."""
    for (low, above), (high, below) in itertools.pairwise(scores.items()):
        if above >= 0.5 > below:
            budget = low * (high / low) ** ((above - 0.5) / (above - below))
            return round(round(budget, 1 - math.floor(math.log10(budget))))
    return None
