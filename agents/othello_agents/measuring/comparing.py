"""`compare`: the same measurements of any players."""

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
from othello_agents.training.story import Story
from othello_gym.agent_api.player import Player
from othello_gym.engine.rules import SIZES
from othello_gym.errors import AgentError, OthelloError, check_choice, check_float, check_int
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
    """Play each arm against each opponent, grade it, and report what its story says of it.

    Args:
        arms: by name, a model, an agent or a spec; or a list of them, one for each seed.
        opponents: a list of the same, or a dict that names them.
        games: of each match; or by the opponent's name, with 1,200 for those left out.
        out: receives report.md, results.json, the plots and the games. Matches that it holds of
            the same weights are not played again.
        size: by default that of the players, or else 6.
        seed: an arm's first member plays the matches of this seed, the second those of the next.
        grade: against perfect play, where there are graded positions.
        questions: by title, lists of arms, each of which is set against the first of its list.
            By default there is one list of all.
        gap: the least difference in score that matters. The report says whether it is resolved.
        notes: the caller's own paragraphs, in Markdown.
        workers, executor: as in `match`.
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
    """Measures players on one board size. It holds the folder, and closes what it built.

    Args:
        kind: of the results that the folder is to get.
        options: of `match`.
    """

    def __init__(
        self,
        out: PathLike | None,
        size: int | None,
        seed: int,
        kind: storage.Format = Report.FORMAT,
        **options: Any,
    ) -> None:
        super().__init__()
        self._out, self._kind, self._options = None if out is None else Path(out), kind, options
        self._size = None if size is None else check_choice("board size", size, SIZES)
        self._seed, self._holds = check_int("seed", seed, 0), False

    def measure_all(
        self, arms: Mapping[str, Any], opponents: Any, games: int | Mapping[str, int], grade: bool
    ) -> dict[str, list[Entry]]:
        """Each member of each arm against each opponent. Bad input shows before the first game."""
        members = {name: self._members(name, arm) for name, arm in arms.items()}
        rivals = self._rivals(opponents)
        counts = dict.fromkeys(rivals, STANDARD_GAMES if isinstance(games, Mapping) else games)
        if isinstance(games, Mapping):
            counts |= {
                check_choice("opponent", name, rivals): count for name, count in games.items()
            }
        plan = {
            n: (rivals[n], check_int("games", count, 1, MAX_GAMES)) for n, count in counts.items()
        }
        return {
            name: [self.measure(name, one, plan, grade, index) for index, one in enumerate(arm)]
            for name, arm in members.items()
        }

    def player(self, given: Any) -> Player:
        """A model, an agent or a spec as a player of this bench's size."""
        if callable(getattr(given, "as_agent", None)):
            given = given.as_agent()
        elif hasattr(given, "predict") and hasattr(given, "policy"):
            from othello_agents.sb3.agent import SB3Agent  # needs torch

            given = SB3Agent(given)
        player = self.enter_context(Player(given))
        size = getattr(player.agent, "size", None)
        if isinstance(size, int) and size in SIZES:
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
        """One member of an arm, against opponents by name, each in so many games."""
        if self._out is not None and not self._holds:
            claim_report(self.enter_context(storage.locked(self._out)), self._kind)
            self._holds = True
        size, seed, matches = self._size or 6, self._seed + index, {}
        for rival, (opponent, games) in opponents.items():
            job: dict[str, Any] = {"games": games, "size": size, "seed": seed}
            folder = self._folder([name, rival], [player, opponent], job)
            matches[rival] = match(player, opponent, out=folder, **job, **self._options)
        marks, progress = None, self._options.get("progress", True)
        if grade and size in GRADED_SIZES:
            # One that follows games may be unable to take up a bare position, as GTP engines are.
            with contextlib.suppress(*[AgentError] * player.sees_games):
                marks = grades.grade(player, size=size, seed=seed, progress=progress)
        story = getattr(player.agent, "story", None)
        known = isinstance(story, Story) and story.size == size
        return Entry(player.label, story if known else None, matches, marks)

    def _members(self, name: str, arm: Any) -> list[Player]:
        given = list(arm) if isinstance(arm, list | tuple) else [arm]
        if not given:
            raise OthelloError(f"the arm {name!r} is an empty list; give it a player for each seed")
        return [self.player(one) for one in given]

    def _rivals(self, opponents: Any) -> dict[str, Player]:
        if isinstance(opponents, Mapping):
            rivals = {str(name): self.player(one) for name, one in opponents.items()}
        else:
            several = isinstance(opponents, Iterable) and not isinstance(opponents, str)
            players = [self.player(one) for one in (opponents if several else [opponents])]
            rivals = {player.label: player for player in players}
            if len(rivals) < len(players):
                raise OthelloError("two opponents have one label; name them in a dict")
        if not rivals:
            raise OthelloError("a comparison needs an opponent, such as opponents=['mcts:100']")
        return rivals

    def _folder(self, names: list[str], players: list[Player], job: dict[str, Any]) -> Path | None:
        """Named after all that decides the games; None where a player cannot tell that."""
        prints = [player.fingerprint() for player in players]
        if self._out is None or None in prints:
            return None
        words = (re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] for name in names)
        unique = digest(prints, [player.label for player in players], job)[:10]
        return self._out / "matches" / "_".join([*words, unique])
