"""The frame of the main experiment: its folder, its budgets and its measurements."""

import zlib
from collections.abc import Mapping, Sequence
from typing import Any

from othello_agents import upgrades
from othello_agents.dqn import summary
from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.model import OthelloDQN
from othello_agents.dqn.prefilling import buffer_size_for
from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.curves import score_against
from othello_agents.measuring.grades import grade
from othello_agents.measuring.report import Report, claim_report
from othello_agents.measuring.results import Entry
from othello_agents.networks import weights
from othello_agents.training.folder import JOB, RunFolder
from othello_gym import collect, load_games, published_grid, rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, symmetries_of
from othello_gym.display.markdown import escape
from othello_gym.engine.rules import SIZES
from othello_gym.errors import DataError, OthelloError, check_choice, check_int
from othello_gym.rewards import RewardLike
from othello_gym.system import storage
from othello_gym.system.log import logger
from othello_gym.system.storage import PathLike

RESULTS = storage.Format("dqn-results", 1)
STEPS = {"plain": 15_000, "afterstate": 10_000, "self-play": 60_000}
QUICK_SHARE = 30  # a quick run makes one in this many of the updates
OPPONENTS = ("random", *(f"mcts:{n}" for n in (10, 30, 100, 300, 1000, 3000, 10_000)))

_RUN = storage.Format("dqn-run", 1)
_HAS_STAGES = "stages were given"
_MIN_BUFFER = 1_300_000  # self-play needs the room, however few the stored games are
_REFERENCES = ("mcts:100", "mcts:1000")
_SLOW_OPPONENTS = {"mcts:3000": 600, "mcts:10000": 360}  # games; they would take most of the time


class DQNRun:
    """The folder, the budgets and the report of the main experiment, `dqn_from_mcts.py`.

    The same arguments resume a run. A run with other settings is refused in its folder.

    Args:
        out: the folder; by default `runs/dqn`, or `runs/dqn-quick`.
        seed: for the games and the matches.
        quick: a tenth of the games, a thirtieth of the updates, and shorter matches.
        stages: for "plain", "afterstate" and "self-play", a dict with the number of "steps", which
            `quick` divides; 0 leaves a stage out. A network's dict may also hold arguments of
            `OthelloDQN`. A run that began without `stages` resumes without them.
        steps: the updates on the stored games, for each network alike, whatever `stages` says.
        self_play_steps: the updates of self-play; 0 leaves that stage out.
        data: games to learn from, in place of new MCTS games: anything that `load_games` reads.
        reward: as in `OthelloDQN`.
        augment: as in `prefill`.
        size: the board's size; by default that of the data, or else 6.
        reading: the options of `load_games` for the data.

    Attributes:
        out: the folder.
        seed: as given, and so are `reward` and `augment`.
        size: the board's size.
        steps: the updates on the stored games for each network, by its name.
        self_play_steps: the updates of self-play; 0 if there is none.
        hyperparameters: the arguments of `OthelloDQN` that `stages` gives for each network.
    """

    def __init__(
        self,
        out: PathLike | None = None,
        *,
        seed: int = 0,
        quick: bool = False,
        stages: Mapping[str, Mapping[str, Any]] | None = None,
        steps: int | None = None,
        self_play_steps: int | None = None,
        data: PathLike | None = None,
        reward: RewardLike = "shaped",
        augment: str = "rotations",
        size: int | None = None,
        reading: Mapping[str, Any] | None = None,
    ) -> None:
        self.seed, self._quick = check_int("seed", seed, 0, 2**32 - 1), quick
        symmetries_of(augment)
        self.reward = reward
        self.augment, self._curve_opponent = augment, "mcts:100" if quick else "mcts:1000"
        self._games = None if data is None else load_games(data, size=size, **reading or {})
        self._data = None if data is None else storage.as_path(data).resolve().name
        usual = 6 if self._games is None else self._games.size
        sizes = SIZES if self._games is None else [usual]
        self.size = check_choice("board size", usual if size is None else size, sizes)
        other_size = f"-{self.size}x{self.size}" * (size not in (None, 6))
        self.out = storage.as_path(out or f"runs/dqn{other_size}{'-quick' * quick}")
        settings = {"seed": seed, "quick": quick, "reward": self._reward_name(reward)}
        begun = _RUN.read(self.out / JOB) if (self.out / JOB).exists() else {}
        if stages and begun and not begun.get(_HAS_STAGES):
            logger.warning(f"{self.out} resumes with the stages that it began with, and not these")
        elif stages:
            settings[_HAS_STAGES] = True
        self._set_stages(stages if stages and _HAS_STAGES in settings else {}, begun)
        self._override_steps(steps, self_play_steps)
        settings |= {"steps": self.steps, "self_play_steps": self.self_play_steps}
        settings |= {"augment": augment, "size": self.size}
        # The data is known by its content, and not by the name that a release stored.
        settings["checksum of the data"] = None if self._games is None else _checksum(self._games)
        if not (self.out / JOB).exists():
            claim_report(self.out, RESULTS)
        RunFolder(self.out, _RUN, settings)

    def games(self, teachers: Sequence[Any] | None = None, per_pair: int = 100) -> Games:
        """The run's `data`, or else new games, which are kept in its folder.

        Args:
            teachers: pairs of agents for Black and White; by default the `published_grid`.
            per_pair: the games of each pair; a quick run plays a tenth of them.
        """
        if self._games is not None:
            return self._games
        count = max(1, per_pair // 10) if self._quick else per_pair
        pairs = published_grid() if teachers is None else teachers
        return collect(pairs, games=count, size=self.size, seed=self.seed, out=self.out / "games")

    def buffer_size(self, games: Games) -> int:
        """A replay buffer's size that holds the games' transitions, and suits self-play."""
        return max(buffer_size_for(games, self.augment), _MIN_BUFFER)

    def evaluate(self, model: OthelloDQN) -> dict[str, float]:
        """A point of the learning curve: a short match against MCTS, with a seed of its own."""
        games = 120 if self._quick else 240
        return score_against(self._curve_opponent, games=games, seed=self.seed)(model)

    def report(
        self, games: Games, *arms: Mapping[str, Any], opponents: Sequence[Any] | None = None
    ) -> str:
        """Measure trained networks, write results.json and report.md; return the verdict.

        The last network becomes the run's player, `dqn:OUT`, whatever its scores.

        Args:
            games: the stored games that the networks learned from.
            arms: dicts as `compare` takes them; by default every model in a subfolder of the run.
            opponents: by default random, and MCTS with 10 to 10,000 simulations. mcts:3000 and
                mcts:10000 play fewer games, and none in a quick run.
        """
        members = {name: arm for some in arms for name, arm in some.items()} or self._saved_agents()
        opponents = OPPONENTS if opponents is None else opponents
        rivals = [opponents] if isinstance(opponents, str) else list(opponents)
        counts: Any = {spec: n for spec, n in _SLOW_OPPONENTS.items() if spec in rivals}
        if self._quick:
            rivals, counts = [r for r in rivals if r not in list(counts)] or rivals, 240
        with Bench(self.out, None, self.seed, RESULTS) as bench:
            entries = bench.measure_all(members, rivals, counts, grade=True)
            sizes = {e.grade.size for arm in entries.values() for e in arm if e.grade}
            report = Report(
                entries,
                title="Does a DQN trained on stored games reach MCTS?",
                notes=self._notes([entry for arm in entries.values() for entry in arm]),
                references={
                    spec: grade(spec, size=size, seed=self.seed)
                    for size in sizes
                    for spec in _REFERENCES
                },
            )
            last = [arm[0] if isinstance(arm, list | tuple) else arm for arm in members.values()]
            agents = (bench.player(member).agent for member in reversed(last))
            if final := next((agent for agent in agents if isinstance(agent, DQNAgent)), None):
                final.save(self.out, command=report.command)
            report.save(self.out, RESULTS, self._summary(report, games))
        return f"{report.verdict()}\n\nReport: {self.out / 'report.md'}"

    def _reward_name(self, reward: RewardLike) -> str:
        if not isinstance(reward, str):
            return rewards.name_of(rewards.resolve(reward))
        has_recorded = self._games is not None and self._games.recorded_rewards is not None
        return check_choice("reward", reward, [*rewards.BUILT_IN, *[RECORDED] * has_recorded])

    def _set_stages(self, stages: Mapping[str, Any], begun: Mapping[str, Any]) -> None:
        options: dict[str, dict[str, Any]] = {stage: {} for stage in STEPS}
        options |= {check_choice("stage", stage, STEPS): dict(stages[stage]) for stage in stages}
        given = {
            k: check_int("steps", v.pop("steps"), 0) for k, v in options.items() if "steps" in v
        }
        for name in options.pop("self-play"):
            raise OthelloError(f"self-play continues the last network; give {name} to that one")
        self.hyperparameters = options
        reward, share = self.reward, QUICK_SHARE if self._quick else 1
        self.steps = {stage: count // share for stage, count in STEPS.items()}
        self.steps |= upgrades.earlier_experiment_steps(begun)
        self.steps |= {stage: count and max(1, count // share) for stage, count in given.items()}
        self.self_play_steps = self.steps.pop("self-play") * (reward != RECORDED)
        if reward == RECORDED or callable(reward):
            self.steps["afterstate"] = 0  # it works out rewards itself
        self.steps = {network: count for network, count in self.steps.items() if count}

    def _override_steps(self, steps: int | None, self_play_steps: int | None) -> None:
        if steps is not None:
            self.steps = dict.fromkeys(self.steps, check_int("steps", steps))
        if self_play_steps is not None:
            self.self_play_steps = check_int("self_play_steps", self_play_steps, 0)
        if self.self_play_steps and self.reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self_play_steps must be 0")

    def _saved_agents(self) -> dict[str, DQNAgent]:
        """The models in the subfolders: the usual ones in their order, then others by training."""
        folders = sorted(path.parent for path in self.out.glob(f"*/{weights.MANIFEST}"))
        try:
            agents = {folder.name: DQNAgent(folder) for folder in folders}
        except OthelloError as error:
            raise type(error)(
                f"{error}; or name the models: report(games, {{'mine': model}})"
            ) from error
        if not agents:
            raise DataError(f"{self.out} holds no model; train one with out=run.out / 'name'")
        others = sorted(agents.keys() - STEPS.keys(), key=lambda n: (agents[n].story.updates, n))
        return {name: agents[name] for name in [*STEPS, *others] if name in agents}

    def _notes(self, entries: Sequence[Entry]) -> list[str]:
        sources = {s.checksum for entry in entries if entry.story for s in entry.story.sources}
        if self._games is None or not self._data or _checksum(self._games) not in sources:
            return []
        return [f"Stored games: {len(self._games):,} games from {escape(self._data)}."]

    def _summary(self, report: Report, games: Games) -> dict[str, Any]:
        fields = summary.of(report)
        fields["settings"] |= {"seed": self.seed, "quick": self._quick, "data": self._data}
        counts = {"games": len(games), "moves": games.move_count}
        return fields | counts | {"curve_opponent": self._curve_opponent}


def _checksum(games: Games) -> int:
    return zlib.crc32(games.moves.tobytes())
