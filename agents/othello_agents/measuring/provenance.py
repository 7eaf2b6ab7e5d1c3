"""Stories in words."""

from collections.abc import Iterator, Sequence
from statistics import mean

from othello_agents.measuring.results import Entry
from othello_agents.training.story import SELF_PLAY, STORED_GAMES, UNRECORDED, Source, Stage, Story
from othello_gym.data.games import UNKNOWN
from othello_gym.display.markdown import code, escape

_LEARNERS = {"dqn": "DQN", "alphazero": "AlphaZero", "muzero": "MuZero", "ntuple": "n-tuple"}
_MAX_PLAYERS = 10


def subject(arm: Sequence[Entry]) -> str:
    """What an arm is, to begin a sentence with."""
    kinds = {entry.story and _kind(entry.story) for entry in arm}
    return f"the {kind}" if len(kinds) == 1 and (kind := kinds.pop()) else "it"


def paragraphs(name: str, arm: Sequence[Entry], command: str | None) -> Iterator[str]:
    """How an arm's members were made. Those that differ only by their seed share a paragraph.

    `command` is the one that the page has already named.
    """
    alike: dict[str, list[Entry]] = {}
    for entry in arm:
        alike.setdefault(_recipe(entry), []).append(entry)
    for entries in alike.values():
        stories = [entry.story for entry in entries if entry.story]
        if not stories:
            yield f"**{escape(name)}** is {code(entries[0].label)}, with no record of any training."
            continue
        seeds = [str(story.seed) for story in stories if story.seed is not None]
        seeded = f", {'seeds' if seeds[1:] else 'seed'} {', '.join(seeds)}" if seeds else ""
        first = stories[0]
        yield f"**{escape(name)}** is the {_kind(first)}{seeded}." + (
            "" if first.stages else f" It is untrained.{_terms(first)}"
        )
        stages = zip(*(story.stages for story in stories), strict=True)
        told = zip(_plans(first), (_work(each, command) for each in stages), strict=True)
        if first.stages:
            yield "\n".join(f"{n}. {plan}{work}" for n, (plan, work) in enumerate(told, 1))


def _recipe(entry: Entry) -> str:
    story = entry.story
    if story is None:
        return entry.label
    return repr([_kind(story), _terms(story), *_plans(story)])


def _kind(story: Story) -> str:
    learner = escape(_LEARNERS.get(story.learner, story.learner))
    if story.learner != "dqn":
        return f"{learner} network" + f" {code(story.network)}" * (story.learner not in _LEARNERS)
    rules = " (applies the rules for one move)" * story.network.startswith("afterstate")
    return f"{escape(story.network)} {learner}{rules}"


def _plans(story: Story) -> list[str]:
    """What was asked of each stage."""
    return list(map(_plan, story.stages, [None, *story.stages]))


def _plan(stage: Stage, before: Stage | None) -> str:
    if stage.kind == UNRECORDED:
        return "Training of which there is no record" + (
            f", {stage.updates:,} updates." if stage.updates else "."
        )
    how = {STORED_GAMES: "on stored games alone", SELF_PLAY: "by self-play"}
    text = f"{stage.updates:,} updates {how.get(stage.kind, f'({escape(stage.kind)})')}."
    if stage.sources and before and stage.sources == before.sources:
        text += " It began with the same stored games."
    elif stage.sources:
        text += f" It was given {'; and '.join(map(_source, stage.sources))}."
    return text + _terms(stage)


def _terms(of: Stage | Story) -> str:
    changed = ", ".join(code(f"{name}={value}") for name, value in of.settings.items())
    reward = f" Reward: {escape(of.reward)}." if of.reward else ""
    return reward + (f" Settings other than the defaults: {changed}." if changed else "")


def _source(source: Source) -> str:
    names = ["unknown players" if name == UNKNOWN else escape(name) for name in source.players]
    more = f" and {len(names) - _MAX_PLAYERS:,} more" * (len(names) > _MAX_PLAYERS)
    return (
        f"{source.games:,} games of {', '.join(names[:_MAX_PLAYERS])}{more}"
        f" ({source.moves:,} moves; augmentation: {escape(source.augment)})"
    )


def _work(stages: Sequence[Stage], named: str | None) -> str:
    """What came of a stage, as the mean over seeds."""
    figures: dict[str, list[float | None]] = {
        "moves of its own": [stage.own_moves for stage in stages],
        "games of its own": [stage.own_games for stage in stages],
        "s of CPU time": [stage.cpu_seconds for stage in stages],
    }
    means = {
        unit: mean(count or 0 for count in counts)
        for unit, counts in figures.items()
        if None not in counts
    }
    took = ", ".join(f"{count:,.0f} {unit}" for unit, count in means.items() if round(count))
    work = f" It took {took}{' a seed' * (len(stages) > 1)}." if took else ""
    commands = list(dict.fromkeys(stage.command for stage in stages if stage.command))
    if commands == [named]:
        return f"{work} By the same command."
    return f"{work} By {', '.join(map(code, commands))}." if commands else work
