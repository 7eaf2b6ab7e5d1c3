"""The measurements of a comparison, and the statistics computed from them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from othello_agents.measuring import estimates
from othello_agents.measuring.estimates import Estimate
from othello_agents.measuring.grades import Grade
from othello_agents.training.story import Story
from othello_gym.errors import check_choice
from othello_gym.play.results import MatchResult
from othello_gym.system.command import running_command

MAIN_OPPONENT = "mcts:1000"


class Entry(NamedTuple):
    """The measurements of one player in an arm."""

    label: str
    story: Story | None
    matches: dict[str, MatchResult]
    """By the opponent's name."""
    grade: Grade | None

    def to_dict(self) -> dict[str, Any]:
        """Return the figures for JSON. Times are left out, so that a seed reproduces them."""
        story = self.story and self.story.to_dict()
        for stage in story["stages"] if story else ():
            del stage["cpu_seconds"]
        return {
            "agent": self.label,
            "story": story,
            "matches": {name: result.to_dict() for name, result in self.matches.items()},
            "grade": self.grade and self.grade.to_dict(),
        }


@dataclass(frozen=True, repr=False)
class Results:
    """See `compare` for the fields."""

    arms: Mapping[str, Sequence[Entry]]
    title: str = "Comparison"
    notes: Sequence[str] = ()
    questions: Mapping[str, Sequence[str]] = field(default_factory=dict)
    gap: float = 0.03
    references: Mapping[str, Grade] = field(default_factory=dict)
    """Grades of other players, shown for reference."""
    command: str | None = field(default_factory=running_command)
    """The command line of the process that took the measurements."""
    experiment: str = "comparison"
    """What wrote the report. A folder's report is replaced only by one of the same experiment."""

    @property
    def size(self) -> int:
        """The board size."""
        arm = next(iter(self.arms))
        return self.matches(arm, self.main_opponent(arm))[0].size

    @property
    def opponents(self) -> list[str]:
        """The names of all opponents."""
        return list({name: None for arm in self.arms.values() for name in arm[0].matches})

    @property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """By arm and opponent, the mean score over the arm's seeds with its 95% interval."""
        return {
            name: {label: estimates.score(self.matches(name, label)) for label in arm[0].matches}
            for name, arm in self.arms.items()
        }

    @property
    def scores(self) -> dict[str, dict[str, float]]:
        """By arm and opponent, the mean score over the arm's seeds."""
        return {arm: {k: e.value for k, e in row.items()} for arm, row in self.estimates.items()}

    @property
    def intervals(self) -> dict[str, dict[str, tuple[float, float]]]:
        """By arm and opponent, that mean's 95% interval."""
        return {arm: {k: e[1:] for k, e in row.items()} for arm, row in self.estimates.items()}

    @property
    def grades(self) -> dict[str, list[Grade]]:
        """By arm, each seed's grade."""
        found = {name: [e.grade for e in arm if e.grade] for name, arm in self.arms.items()}
        return {name: grades for name, grades in found.items() if grades}

    def matches(self, arm: str, opponent: str) -> list[MatchResult]:
        """Return each seed's match between an arm and an opponent."""
        entries = self.arms[check_choice("arm", arm, self.arms)]
        return [
            entry.matches[check_choice("opponent", opponent, entry.matches)] for entry in entries
        ]

    def main_opponent(self, arm: str) -> str:
        """Return mcts:1000 if the arm played it, and otherwise its last opponent."""
        met = list(self.arms[check_choice("arm", arm, self.arms)][0].matches)
        return MAIN_OPPONENT if MAIN_OPPONENT in met else met[-1]

    def difference(self, arm: str, other: str, opponent: str | None = None) -> Estimate:
        """Return `arm`'s score minus `other`'s, by default against the main opponent."""
        opponent = opponent or self.main_opponent(arm)
        return estimates.difference(self.matches(arm, opponent), self.matches(other, opponent))

    def contrasts(self) -> dict[str, list[str]]:
        """Return each question's arms. The others are compared with the first."""
        if self.questions:
            return {question: list(arms) for question, arms in self.questions.items()}
        alike = len({self.main_opponent(arm) for arm in self.arms}) == 1
        return {"Differences": list(self.arms)} if alike and len(self.arms) > 1 else {}

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON."""
        differences = {
            question: [
                {"arm": arm, "less": first, "opponent": self.main_opponent(arm)}
                | self.difference(arm, first)._asdict()
                for arm in others
            ]
            for question, (first, *others) in self.contrasts().items()
        }
        return {
            "experiment": self.experiment,
            "title": self.title,
            "command": self.command,
            "size": self.size,
            "scores": self.scores,
            "intervals": self.intervals,
            "differences": differences,
            "arms": {name: [entry.to_dict() for entry in arm] for name, arm in self.arms.items()},
            "references": {name: grade.to_dict() for name, grade in self.references.items()},
        }
