"""The fields of results.json that only the main experiment has."""

from collections.abc import Sequence
from typing import Any

from othello_agents.measuring import estimates
from othello_agents.measuring.results import Results
from othello_agents.training.story import SELF_PLAY, STORED_GAMES


def of(results: Results) -> dict[str, Any]:
    """The settings, networks and grades, as the stories of each arm's first seed tell them."""
    firsts = {name: arm[0] for name, arm in results.arms.items()}
    stories = {name: entry.story for name, entry in firsts.items() if entry.story}
    lasts = {name: story.stages[-1] for name, story in stories.items() if story.stages}
    sources = [source for story in stories.values() for source in story.sources]
    graded = {name: arm[0] for name, arm in results.grades.items()} | dict(results.references)
    played = [stage.updates for stage in lasts.values() if stage.kind == SELF_PLAY]
    networks = {
        name: {
            "network": story.network,
            "history": story.history,
            "own_moves": _total([stage.own_moves for stage in story.stages]),
            "matches": {rival: match.to_dict() for rival, match in firsts[name].matches.items()},
            "equal_budget": estimates.equal_budget(estimates.by_budget(results.estimates[name])),
        }
        for name, story in stories.items()
    }
    settings = {
        "steps": {name: last.updates for name, last in lasts.items() if last.kind == STORED_GAMES},
        "self_play_steps": played[-1] if played else 0,
        "reward": ", ".join(dict.fromkeys(story.reward for story in stories.values())),
        "augment": ", ".join(dict.fromkeys(source.augment for source in sources)),
    }
    grades = {name: marks.to_dict() for name, marks in graded.items()}
    return {"settings": settings, "networks": networks, "grades": grades}


def _total(counts: Sequence[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)
