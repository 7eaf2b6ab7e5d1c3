"""The text and pictures of a report. Every claim rests on an interval or a training record."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from othello_agents.measuring import estimates, plots, provenance
from othello_agents.measuring.estimates import Estimate
from othello_agents.measuring.moves import MoveStats, stats_table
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
    """Whether a report could have written a picture with this name."""
    return bool(re.fullmatch(r"(scores|budgets|grades|learning(-\d+)?)\.png", file))


def parts(results: Results) -> Parts:
    """The paragraphs and pictures, in order."""
    yield f"# {_block(results.title)}"
    if not results.questions:
        yield verdict(results)
    command = f" Command: {code(results.command)}." if results.command else ""
    yield f"Board size: {results.size}x{results.size}.{command}"
    yield from results.notes
    yield from _matches(results)
    yield from _questions(results)
    if not results.questions and (histories := _histories(results, list(results.arms))):
        yield "## Learning"
        yield "The learning curves show what was recorded after each round of training."
        yield Picture("Learning curves", "learning.png", partial(plots.learning, histories))
    yield from _grades(results)
    yield "## Training details"
    for name, arm in results.arms.items():
        yield from provenance.paragraphs(name, arm, results.command)


def verdict(results: Results) -> str:
    lines = []
    for name, scores in results.estimates.items():
        opponent = results.main_opponent(name)
        score = scores[opponent]
        standing = _side(score, 0.5, "beats", "loses to") or "is not measurably different from"
        lines.append(
            f"- {_block(name)}: {provenance.subject(results.arms[name])} {standing}"
            f" {escape(opponent)}, with a score of {score}."
            + _mcts_equivalent(estimates.by_budget(scores))
        )
    return "\n".join(lines)


def _block(text: str) -> str:
    """Escape text that begins a heading or a list item, where more signs have a meaning."""
    return re.sub(r"#|^[-+]|(?<=\d)[.)](?= )", r"\\\g<0>", escape(text).strip())


def _side(estimate: Estimate, line: float, above: str, below: str) -> str:
    return above if estimate.low > line else below if estimate.high < line else ""


def _mcts_equivalent(scores: Mapping[int, Estimate]) -> str:
    """Give the strength in MCTS simulations, between a budget it beats and one it loses to."""
    lost = min((n for n, score in scores.items() if score.high < 0.5), default=0)
    won = max((n for n, s in scores.items() if s.low > 0.5 and (n < lost or not lost)), default=0)
    bounds = " and ".join(
        [f"more than {won:,}"] * bool(won) + [f"fewer than {lost:,}"] * bool(lost)
    )
    if len(scores) < 2 or not bounds:
        return ""
    about = estimates.equal_budget(scores)
    guess = f" (estimate: {about:,})" if about and about > won else ""
    return f" It is as strong as MCTS with {bounds} simulations per move{guess}."


def _matches(results: Results) -> Parts:
    found, opponents = results.estimates, results.opponents
    games = {
        opponent: f"{played.games:,}"
        for arm in results.arms.values()
        for opponent, played in arm[0].matches.items()
    }
    yield "## Matches"
    method = "Scores from the standard openings (win 1, draw 0.5), with 95% confidence intervals."
    if any(len(arm) > 1 for arm in results.arms.values()):
        method += " With several training seeds, the score is their mean, with a t-interval."
    if any(len(arm) == 1 and arm[0].story for arm in results.arms.values()):
        method += (
            " With one seed, the interval does not include the variation between training runs."
        )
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
    """Point out matches in which deterministic players repeated their games."""
    for name, arm in results.arms.items():
        for opponent in arm[0].matches:
            least = min(results.matches(name, opponent), key=lambda match: match.distinct_games)
            if least.distinct_games < least.games / 2:
                yield (
                    f"Only {least.distinct_games:,} of the {least.games:,} games of {escape(name)}"
                    f" against {escape(opponent)} are distinct; the interval allows for that."
                )


def _questions(results: Results) -> Parts:
    for number, (question, (first, *others)) in enumerate(results.contrasts().items(), 1):
        gaps = {name: results.difference(name, first) for name in others}
        rows = [
            [name, _finding(gap, results.gap), format(gap, "+.3f")] for name, gap in gaps.items()
        ]
        widest = max((gap.high - gap.low) / 2 for gap in gaps.values())
        yield f"## {_block(question)}"
        yield (
            f"The table shows each arm's score against {escape(results.main_opponent(first))} minus"
            f" the score of {escape(first)}. The widest 95% interval is ±{widest:.3f}, so these"
            f" measurements {'resolve' if widest <= results.gap else 'do not resolve'} a gap of"
            f" {results.gap:g}."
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
    return _side(difference, 0, "higher", "lower") or (
        f"within {gap:g}" if close else "inconclusive"
    )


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
        f"Each player chose moves in solved {'endgames' if results.size == 8 else 'positions'}. A"
        " blunder gives away a win or a draw. MCTS plays to win and ignores the number of discs, so"
        " compare with it by blunders."
    )
    yield stats_table("Player", {n: _mean([g.overall for g in arm]) for n, arm in graded.items()})
    by_move = {
        name: {move: _mean([grade.by_move[move] for grade in arm]) for move in arm[0].by_move}
        for name, arm in graded.items()
    }
    yield Picture("Move quality through the game", "grades.png", partial(plots.grades, by_move))


def _mean(stats: Sequence[MoveStats]) -> MoveStats:
    return MoveStats(stats[0].positions, *np.mean(stats, axis=0)[1:].tolist())
