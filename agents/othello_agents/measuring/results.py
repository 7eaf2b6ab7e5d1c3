"""What was measured, and the figures that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from othello_agents.measuring import estimates
from othello_agents.measuring.estimates import Estimate
from othello_agents.measuring.grades import Grade
from othello_agents.training.story import Story, running_command
from othello_gym.errors import check_choice
from othello_gym.play.results import MatchResult

YARDSTICK = "mcts:1000"


class Entry(NamedTuple):
    """One member of an arm."""

    label: str
    story: Story | None
    matches: dict[str, MatchResult]
    """By the opponent's name."""
    grade: Grade | None

    def to_dict(self) -> dict[str, Any]:
        """The figures for JSON, without times, so that a seed repeats them."""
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
    """Other players' grades, to set beside the arms'."""
    command: str | None = field(default_factory=running_command)
    """Of the process that measured."""

    @property
    def size(self) -> int:
        arm = next(iter(self.arms))
        return self.matches(arm, self.main_opponent(arm))[0].size

    @property
    def opponents(self) -> list[str]:
        return list({name: None for arm in self.arms.values() for name in arm[0].matches})

    @property
    def estimates(self) -> dict[str, dict[str, Estimate]]:
        """By arm and opponent, the mean score over the arm's seeds with its 95% interval."""
        return {
            name: {rival: estimates.score(self.matches(name, rival)) for rival in arm[0].matches}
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
        """Each seed's match."""
        entries = self.arms[check_choice("arm", arm, self.arms)]
        return [
            entry.matches[check_choice("opponent", opponent, entry.matches)] for entry in entries
        ]

    def main_opponent(self, arm: str) -> str:
        """mcts:1000 if the arm met it, and else its last opponent."""
        met = list(self.arms[check_choice("arm", arm, self.arms)][0].matches)
        return YARDSTICK if YARDSTICK in met else met[-1]

    def difference(self, arm: str, other: str, opponent: str | None = None) -> Estimate:
        """One arm's score less another's, by default against the main opponent."""
        opponent = opponent or self.main_opponent(arm)
        return estimates.difference(self.matches(arm, opponent), self.matches(other, opponent))

    def contrasts(self) -> dict[str, list[str]]:
        """By question, the arms that are set against the first of them."""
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
            "title": self.title,
            "command": self.command,
            "size": self.size,
            "scores": self.scores,
            "intervals": self.intervals,
            "differences": differences,
            "arms": {name: [entry.to_dict() for entry in arm] for name, arm in self.arms.items()},
        }
