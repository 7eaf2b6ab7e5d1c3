"""`compare`: playing and grading several players under the same conditions."""

import contextlib
import re
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from othello_agents.base import digest
from othello_agents.measuring import grades
from othello_agents.measuring.positions import GRADED_SIZES
from othello_agents.measuring.report import Report, claim_report
from othello_agents.measuring.results import Entry
from othello_agents.training.learner import Learner
from othello_agents.training.story import Story
from othello_gym.agent_api.player import Player
from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError, check_choice, check_float, check_int
from othello_gym.play.arena import MAX_GAMES, STANDARD_GAMES, match
from othello_gym.system import storage
from othello_gym.system.storage import PathLike


def compare(
    arms: Mapping[str, Any],
    opponents: Any = ("mcts:100", "mcts:1000"),
    *,
    games: int | Mapping[str, int] = STANDARD_GAMES,
    out: PathLike | None = None,
    size: int | None = None,
    seed: int = 0,
    grade: bool = True,
    questions: Mapping[str, Sequence[str]] | None = None,
    gap: float = 0.03,
    title: str = "Comparison",
    notes: Sequence[str] = (),
    workers: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Report:
    """Play several players against the same opponents, grade them, and write a report.

    Args:
        arms: The players to compare, by name. Each is a model, an agent or a spec, or a list of
            them with one for each training seed.
        opponents: A list of models, agents or specs, or a dict that names them.
        games: The number of games in each match, or a dict of such numbers by opponent. Opponents
            that the dict leaves out play 1,200.
        out: A folder for report.md, results.json, the plots and the games. Matches that it already
            holds are not played again, except those of your own code and of outside engines.
        size: The board size. By default that of the players, or else 6.
        seed: The match seed of each arm's first player. The second uses `seed + 1`, and so on.
        grade: Whether to grade each player against perfect play, on 6x6 and 8x8.
        questions: Groups of arms by title. Each arm is compared with the first of its group. By
            default all arms form one group.
        gap: The smallest difference in score that matters to you. The report says whether the
            measurements are precise enough to detect it.
        title: The heading of the report.
        notes: Your own paragraphs for the report, in Markdown.
        workers: The number of threads, by default one per core.
        executor: Plays the games instead of our threads.
        progress: Whether to show progress.

    Returns:
        The scores, confidence intervals and grades.
    """
    if not isinstance(arms, Mapping) or not arms or not all(isinstance(n, str) for n in arms):
        raise OthelloError("arms are a dict from names to players, such as {'mine': model}")
    questions = {title: list(names) for title, names in (questions or {}).items()}
    for question, names in questions.items():
        if len({check_choice("arm", name, arms) for name in names}) < 2:
            raise OthelloError(f"the question {question!r} needs two arms or more")
    gap, notes = check_float("gap", gap, 0, 1), (notes,) if isinstance(notes, str) else tuple(notes)
    with Bench(out, size, seed, workers=workers, executor=executor, progress=progress) as bench:
        entries = bench.measure_all(arms, opponents, games, grade)
        report = Report(entries, title=title, notes=notes, questions=questions, gap=gap)
        if out is not None:
            report.save(out)
    return report


class Bench(contextlib.ExitStack):
    """Measures players on one board size. It locks the folder and closes the agents it built.

    Args:
        experiment: Names the report that the folder will get.
        options: Passed on to `match`.
    """

    def __init__(
        self,
        out: PathLike | None,
        size: int | None,
        seed: int,
        experiment: str = "comparison",
        **options: Any,
    ) -> None:
        super().__init__()
        self._out = None if out is None else storage.as_path(out)
        self._experiment, self._options = experiment, options
        self._size = None if size is None else check_choice("board size", size, SIZES)
        self._seed, self._locked = check_int("seed", seed, 0), False
        self._stories: dict[Player, Story | None] = {}

    def measure_all(
        self, arms: Mapping[str, Any], opponents: Any, games: int | Mapping[str, int], grade: bool
    ) -> dict[str, list[Entry]]:
        """Measure every member of every arm. All input is checked before the first game."""
        members = {name: self._members(name, arm) for name, arm in arms.items()}
        named = self._opponents(opponents)
        counts = dict.fromkeys(named, STANDARD_GAMES if isinstance(games, Mapping) else games)
        if isinstance(games, Mapping):
            counts |= {
                check_choice("opponent", name, named): count for name, count in games.items()
            }
        plan = {
            n: (named[n], check_int("games", count, 1, MAX_GAMES)) for n, count in counts.items()
        }
        return {
            name: [self.measure(name, one, plan, grade, index) for index, one in enumerate(arm)]
            for name, arm in members.items()
        }

    def player(self, given: Any) -> Player:
        """Load a model, an agent or a spec, and check that it plays this board size."""
        if (
            hasattr(given, "predict")
            and hasattr(given, "policy")
            and not hasattr(given, "as_agent")
        ):
            from othello_agents.sb3.agent import SB3Agent  # needs torch

            given = SB3Agent(given)
        player = self.enter_context(Player(given))
        story = getattr(given, "story", None) or getattr(player.agent, "story", None)
        self._stories[player] = story if isinstance(story, Story) else None
        if size := given.size if isinstance(given, Learner) else player.size:
            if self._size not in (None, size):
                raise OthelloError(
                    f"{player.label} plays {size}x{size}, and this comparison is on"
                    f" {self._size}x{self._size}"
                )
            self._size = size
        return player

    def measure(
        self,
        name: str,
        player: Player,
        opponents: Mapping[str, tuple[Player, int]],
        grade: bool,
        index: int = 0,
    ) -> Entry:
        """Measure member `index` of an arm. `opponents` maps names to a player and its games."""
        if self._out is not None and not self._locked:
            claim_report(self.enter_context(storage.locked(self._out)), self._experiment)
            self._locked = True
        size, seed, matches = self._size or 6, self._seed + index, {}
        for label, (opponent, games) in opponents.items():
            settings: dict[str, Any] = {"games": games, "size": size, "seed": seed}
            folder = self._folder([name, label], [player, opponent], settings)
            matches[label] = match(player, opponent, out=folder, **settings, **self._options)
        graded, progress = None, self._options.get("progress", True)
        if grade and size in GRADED_SIZES:
            graded = grades.grade(player, size=size, seed=seed, progress=progress)
        story = self._stories.get(player)
        return Entry(player.label, story if story and story.size == size else None, matches, graded)

    def _members(self, name: str, arm: Any) -> list[Player]:
        given = list(arm) if isinstance(arm, list | tuple) else [arm]
        if not given:
            raise OthelloError(f"the arm {name!r} is an empty list; give it a player for each seed")
        return [self.player(one) for one in given]

    def _opponents(self, opponents: Any) -> dict[str, Player]:
        if isinstance(opponents, Mapping):
            named = {str(name): self.player(one) for name, one in opponents.items()}
        else:
            several = isinstance(opponents, Iterable) and not isinstance(opponents, str)
            players = [self.player(one) for one in (opponents if several else [opponents])]
            named = {player.label: player for player in players}
            if len(named) < len(players):
                raise OthelloError("two opponents have the same label; name them in a dict")
        if not named:
            raise OthelloError("a comparison needs an opponent, such as opponents=['mcts:100']")
        return named

    def _folder(
        self, names: list[str], players: list[Player], settings: dict[str, Any]
    ) -> Path | None:
        """A match's folder, named by a hash of its settings; None unless both are identified."""
        if self._out is None or not all(player.identified for player in players):
            return None
        fingerprints = [player.fingerprint() for player in players]
        words = (re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] for name in names)
        unique = digest(fingerprints, [player.label for player in players], settings)[:10]
        return self._out / "matches" / "_".join([*words, unique])
