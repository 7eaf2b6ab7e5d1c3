"""The frame of the main experiment: its folder, its budgets and its measurements."""

from collections.abc import Mapping, Sequence
from typing import Any

from othello_agents.dqn.agent import DQNAgent
from othello_agents.dqn.model import OthelloDQN
from othello_agents.dqn.prefilling import buffer_size_for
from othello_agents.measuring.comparing import Bench
from othello_agents.measuring.curves import score_against
from othello_agents.measuring.grades import grade
from othello_agents.measuring.report import RESULTS, Report, claim_report
from othello_agents.networks import weights
from othello_gym import collect, load_games, published_grid, rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, symmetries_of
from othello_gym.display.markdown import escape
from othello_gym.engine.rules import SIZES
from othello_gym.errors import DataError, OthelloError, check_choice, check_int
from othello_gym.rewards import RewardLike
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

STEPS = {"plain": 15_000, "afterstate": 10_000, "self-play": 60_000}
"""The stages of a run that is given none."""
QUICK_SHARE = 30  # a quick run makes one in this many of the updates
OPPONENTS = ("random", *(f"mcts:{n}" for n in (10, 30, 100, 300, 1000, 3000, 10_000)))

_MIN_BUFFER = 1_300_000  # self-play needs the room, however few the stored games are
_REFERENCES = ("mcts:100", "mcts:1000")
_SLOW_OPPONENTS = {"mcts:3000": 600, "mcts:10000": 360}  # games; they would take most of the time


class DQNRun:
    """The folder, the budgets and the report of the main experiment, `dqn_from_mcts.py`.

    The games and each stage have a subfolder, which resumes or refuses as any other does.

    Args:
        out: the folder; by default `runs/dqn`, or `runs/dqn-quick`.
        seed: for the games and the matches.
        quick: a tenth of the games, a thirtieth of the updates, and shorter matches.
        stages: by name, a dict for each network, and one for "self-play". Each has the number of
            "steps", which `quick` divides; a network's may also hold arguments of `OthelloDQN`.
            Only the stages that it lists are run.
        steps: the updates on the stored games, for each network alike, whatever `stages` says.
        self_play_steps: the updates of self-play; 0 leaves that stage out.
        data: games to learn from, in place of new MCTS games: anything that `load_games` reads.
        reward: as in `OthelloDQN`.
        augment: as in `prefill`.
        size: the board's size; by default that of the data, or else 6.
        reading: the options of `load_games` for the data.
        resume: lets a run that includes your own code resume; see `Learner.learn_offline`.

    Attributes:
        out: the folder.
        seed: as given, and so are `reward`, `augment` and `resume`.
        size: the board's size.
        steps: the updates on the stored games for each network, by its name.
        self_play_steps: the updates of self-play; 0 if there is none.
        hyperparameters: the arguments of `OthelloDQN` that `stages` gives for each network.
    """

    steps: dict[str, int]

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
        resume: bool = False,
    ) -> None:
        self.seed, self._quick = check_int("seed", seed, 0, 2**32 - 1), quick
        symmetries_of(augment)
        self.reward, self.resume = reward, resume
        self.augment, self._curve_opponent = augment, "mcts:100" if quick else "mcts:1000"
        self._games = None if data is None else load_games(data, size=size, **reading or {})
        self._data = None if data is None else storage.as_path(data).resolve().name
        usual = 6 if self._games is None else self._games.size
        sizes = SIZES if self._games is None else [usual]
        self.size = check_choice("board size", usual if size is None else size, sizes)
        other_size = f"-{self.size}x{self.size}" * (size not in (None, 6))
        self.out = storage.as_path(out or f"runs/dqn{other_size}{'-quick' * quick}")
        if reward != RECORDED or self._games is None or self._games.recorded_rewards is None:
            rewards.resolve(reward)
        self._set_stages({k: {"steps": v} for k, v in STEPS.items()} if stages is None else stages)
        if steps is not None:
            self.steps = dict.fromkeys(self.steps, check_int("steps", steps))
        if self_play_steps is not None:
            self.self_play_steps = check_int("self_play_steps", self_play_steps, 0)
        if self.self_play_steps and reward == RECORDED:
            raise OthelloError("new games have no recorded rewards; self_play_steps must be 0")
        claim_report(self.out, "dqn")
        if (self.out / weights.MANIFEST).exists() and not (self.out / RESULTS).exists():
            raise DataError(f"{self.out} already holds another model; choose another folder")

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
        options: Any = {"size": self.size, "seed": self.seed, "resume": self.resume}
        return collect(pairs, games=count, out=self.out / "games", **options)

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
        with Bench(self.out, None, self.seed, "dqn") as bench:
            entries = bench.measure_all(members, rivals, counts, grade=True)
            sizes = {e.grade.size for arm in entries.values() for e in arm if e.grade}
            report = Report(
                entries,
                title="Does a DQN trained on stored games reach MCTS?",
                notes=[f"Stored games: {len(games):,} games from {escape(self._data)}."]
                if self._data and games is self._games
                else [],
                experiment="dqn",
                references={
                    spec: grade(spec, size=size, seed=self.seed)
                    for size in sizes
                    for spec in _REFERENCES
                },
            )
            report.save(self.out)
            last = [arm[0] if isinstance(arm, list | tuple) else arm for arm in members.values()]
            agents = (bench.player(member).agent for member in reversed(last))
            if final := next((agent for agent in agents if isinstance(agent, DQNAgent)), None):
                final.save(self.out)
        return f"{report.verdict()}\n\nReport: {self.out / 'report.md'}"

    def _set_stages(self, stages: Mapping[str, Mapping[str, Any]]) -> None:
        self.hyperparameters = {name: dict(options) for name, options in stages.items()}
        self.steps, share = {}, QUICK_SHARE if self._quick else 1
        for name, options in self.hyperparameters.items():
            if count := check_int(f"the steps of {name}", options.pop("steps", None), 0):
                self.steps[name] = max(1, count // share)
        for name in self.hyperparameters.pop("self-play", ()):
            raise OthelloError(f"self-play continues the last network; give {name} to that one")
        self.self_play_steps = self.steps.pop("self-play", 0) * (self.reward != RECORDED)
        if self.reward == RECORDED or callable(self.reward):
            self.steps.pop("afterstate", None)  # it works out rewards itself
        if not self.steps:
            raise OthelloError("the stages have no network that can learn from this reward")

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
