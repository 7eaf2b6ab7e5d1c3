"""A report's page. It says no more than the intervals and the stories do."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from othello_agents.measuring import estimates, plots, provenance
from othello_agents.measuring.estimates import Estimate
from othello_agents.measuring.moves import Marks, marks_table
from othello_agents.measuring.results import Results
from othello_agents.training.story import Point
from othello_gym.display.markdown import code, escape, table


class Picture(NamedTuple):
    title: str
    file: str
    draw: Callable[[], Any]

    def __str__(self) -> str:
        return f"![{self.title}]({self.file})"


Parts = Iterator[str | Picture]


def is_ours(file: str) -> bool:
    """Whether a page may have drawn a picture of this name."""
    return bool(re.fullmatch(r"(scores|budgets|grades|learning(-\d+)?)\.png", file))


def parts(results: Results) -> Parts:
    """The paragraphs and pictures, in order."""
    yield f"# {escape(results.title)}"
    if not results.questions:
        yield verdict(results)
    command = f" Measured by {code(results.command)}." if results.command else ""
    yield f"The board is {results.size}x{results.size}.{command}"
    yield from results.notes
    yield from _matches(results)
    yield from _questions(results)
    if not results.questions and (histories := _histories(results, list(results.arms))):
        yield "## Learning"
        yield Picture("Learning curves", "learning.png", partial(plots.learning, histories))
    yield from _grades(results)
    yield "## How each was made"
    for name, arm in results.arms.items():
        yield from provenance.paragraphs(name, arm, results.command)


def verdict(results: Results) -> str:
    lines = []
    for name, scores in results.estimates.items():
        opponent = results.main_opponent(name)
        score = scores[opponent]
        standing = _side(score, 0.5, "beats", "loses to") or "cannot be told apart from"
        lines.append(
            f"- {escape(name)}: {provenance.subject(results.arms[name])} {standing}"
            f" {escape(opponent)}, scoring {score}.{_worth(estimates.by_budget(scores))}"
        )
    return "\n".join(lines)


def _side(estimate: Estimate, line: float, above: str, below: str) -> str:
    return above if estimate.low > line else below if estimate.high < line else ""


def _worth(scores: Mapping[int, Estimate]) -> str:
    """How many simulations it is worth: the bounds are budgets that it clearly beats or not."""
    lost = min((n for n, score in scores.items() if score.high < 0.5), default=0)
    won = max((n for n, s in scores.items() if s.low > 0.5 and (n < lost or not lost)), default=0)
    bounds = " and ".join(
        [f"more than {won:,}"] * bool(won) + [f"fewer than {lost:,}"] * bool(lost)
    )
    if len(scores) < 2 or not bounds:
        return ""
    about = estimates.equal_budget(scores)
    guess = f", perhaps {about:,}" if about and about > won else ""
    return f" It equals MCTS with {bounds} simulations a move{guess}."


def _matches(results: Results) -> Parts:
    found, opponents = results.estimates, results.opponents
    games = {
        rival: f"{played.games:,}"
        for arm in results.arms.values()
        for rival, played in arm[0].matches.items()
    }
    yield "## Matches"
    method = "Scores from the standard openings, with 95% intervals."
    if any(len(arm) > 1 for arm in results.arms.values()):
        method += " For several seeds it is their mean, with Student's interval over them."
    if any(len(arm) == 1 and arm[0].story for arm in results.arms.values()):
        method += " That of one trained player covers the luck of the games, not of its training."
    yield method
    rows: list[list[object]]
    if len(opponents) >= len(found):
        rows = [[o, games[o], *(row.get(o, "") for row in found.values())] for o in opponents]
        yield table(["Opponent", "Games", *found], rows)
    else:
        rows = [
            [name, len(results.arms[name]), *(row.get(o, "") for o in opponents)]
            for name, row in found.items()
        ]
        yield table(["Arm", "Seeds", *(f"{o} ({games[o]} games)" for o in opponents)], rows)
    yield from _repeats(results)
    budgets = {name: estimates.by_budget(row) for name, row in found.items()}
    if not results.questions and all(len(curve) > 2 for curve in budgets.values()):
        yield Picture("Score against MCTS budget", "budgets.png", partial(plots.budgets, budgets))
    elif contrasts := results.contrasts():
        opponent = results.main_opponent(next(iter(found)))
        panels = {
            question: {
                name: (found[name][opponent], [m.score for m in results.matches(name, opponent)])
                for name in names
            }
            for question, names in contrasts.items()
        }
        titled = panels if results.questions else {"": panels["Differences"]}
        yield Picture("Scores by arm", "scores.png", partial(plots.scores, titled, opponent))


def _repeats(results: Results) -> Parts:
    """Two players without chance repeat their games, which the interval allows for."""
    for name, arm in results.arms.items():
        for rival in arm[0].matches:
            least = min(results.matches(name, rival), key=lambda match: match.distinct_games)
            if least.distinct_games < least.games / 2:
                yield (
                    f"Only {least.distinct_games:,} of the {least.games:,} games of {escape(name)}"
                    f" against {escape(rival)} differ; the interval allows for that."
                )


def _questions(results: Results) -> Parts:
    for number, (question, (first, *others)) in enumerate(results.contrasts().items(), 1):
        gaps = {name: results.difference(name, first) for name in others}
        rows = [
            [name, _finding(gap, results.gap), format(gap, "+.3f")] for name, gap in gaps.items()
        ]
        widest = max((gap.high - gap.low) / 2 for gap in gaps.values())
        yield f"## {escape(question)}"
        yield (
            f"Each score against {escape(results.main_opponent(first))} less that of"
            f" {escape(first)}. The widest 95% interval is ±{widest:.3f}, so these measurements"
            f" {'resolve' if widest <= results.gap else 'do not resolve'} a gap of"
            f" {results.gap:g}{' throughout' * (len(gaps) > 1)}."
        )
        yield table(["Arm", "Finding", "Difference"], rows, left=2)
        histories = _histories(results, [first, *others]) if results.questions else {}
        scored = {
            k: curves for k, curves in histories.items() if "score" in plots.recorded([curves])[0]
        }
        if len(scored) > 1:
            draw = partial(plots.learning, scored)
            yield Picture("Learning curves", f"learning-{number}.png", draw)


def _finding(difference: Estimate, gap: float) -> str:
    close = -gap < difference.low and difference.high < gap
    return _side(difference, 0, "higher", "lower") or (f"within {gap:g}" if close else "unresolved")


def _histories(results: Results, names: Sequence[str]) -> dict[str, list[list[Point]]]:
    """Each seed's curve, by arm. Arms of the same network count once."""
    found: dict[str, list[list[Point]]] = {}
    for name in names:
        curves = [e.story.history for e in results.arms[name] if e.story and e.story.history]
        if plots.recorded([curves]) and curves not in found.values():
            found[name] = curves
    return found


def _grades(results: Results) -> Parts:
    if not results.grades:
        return
    graded = {name: [grade] for name, grade in results.references.items()}
    graded = results.grades | {k: v for k, v in graded.items() if k not in results.grades}
    yield "## Distance from perfect play"
    yield (
        f"On {'endgames' if results.size == 8 else 'positions'} with exact values. MCTS plays for"
        " the win, not for discs: the last column is the fairest to it."
    )
    yield marks_table("Player", {n: _mean([g.overall for g in arm]) for n, arm in graded.items()})
    by_move = {
        name: {move: _mean([grade.by_move[move] for grade in arm]) for move in arm[0].by_move}
        for name, arm in graded.items()
    }
    yield Picture("Grades through the game", "grades.png", partial(plots.grades, by_move))


def _mean(marks: Sequence[Marks]) -> Marks:
    return Marks(marks[0].positions, *np.mean(marks, axis=0)[1:].tolist())
