"""Describing a model's training record (its `Story`) in words, for reports."""

from collections.abc import Iterator, Sequence
from statistics import mean

from othello_agents.measuring.results import Entry
from othello_agents.training.story import (
    AGENTS,
    SELF_PLAY,
    STORED_GAMES,
    UNRECORDED,
    Source,
    Stage,
    Story,
)
from othello_gym.data.games import UNKNOWN
from othello_gym.display.markdown import code, escape

_MAX_PLAYERS = 10


def subject(arm: Sequence[Entry]) -> str:
    """Name an arm's kind of model, as the subject of a sentence."""
    kinds = {entry.story and _model_name(entry.story) for entry in arm}
    return f"the {kind}" if len(kinds) == 1 and (kind := kinds.pop()) else "it"


def paragraphs(name: str, arm: Sequence[Entry], report_command: str | None) -> Iterator[str]:
    """Describe how an arm was trained. Members that differ only by seed share a paragraph."""
    groups: dict[str, list[Entry]] = {}
    for entry in arm:
        story = entry.story
        key = story and repr([_model_name(story), _settings(story), *_setups(story)])
        groups.setdefault(key or entry.label, []).append(entry)
    for entries in groups.values():
        stories = [entry.story for entry in entries if entry.story]
        if not stories:
            yield f"**{escape(name)}** is {code(entries[0].label)}. It has no training record."
            continue
        seeds = [str(story.seed) for story in stories if story.seed is not None]
        seeded = f", {'seeds' if seeds[1:] else 'seed'} {', '.join(seeds)}" if seeds else ""
        introduction = f"**{escape(name)}** is the {_model_name(stories[0])}{seeded}."
        if not stories[0].stages:
            yield f"{introduction} It is untrained.{_settings(stories[0])}"
            continue
        yield introduction
        by_stage = zip(*(story.stages for story in stories), strict=True)
        stages = zip(_setups(stories[0]), by_stage, strict=True)
        yield "\n".join(
            f"{number}. {setup}{_cost(stage)}{_commands(stage, report_command)}"
            for number, (setup, stage) in enumerate(stages, 1)
        )


def _model_name(story: Story) -> str:
    if story.learner not in AGENTS:
        return f"learner {code(story.learner)}"
    learner = AGENTS[story.learner]
    subclass = f" (subclass {code(story.subclass)})" if story.subclass else ""
    rules = " (applies the rules for one move)" * story.network.startswith("afterstate")
    noun = "" if story.learner == "dqn" else " network"
    network = "" if story.network == learner else f"{escape(story.network)} "
    return f"{network}{learner}{noun}{subclass}{rules}"


def _setups(story: Story) -> list[str]:
    """The length, data and settings of each stage of training."""
    return list(map(_setup, story.stages, [None, *story.stages]))


def _setup(stage: Stage, previous: Stage | None) -> str:
    if stage.kind == UNRECORDED:
        return "Unrecorded training" + (f", {stage.updates:,} updates." if stage.updates else ".")
    kinds = {STORED_GAMES: "on stored games", SELF_PLAY: "by self-play"}
    text = f"{stage.updates:,} updates {kinds.get(stage.kind, f'({escape(stage.kind)})')}."
    if stage.subclass != (previous.subclass if previous else None):
        text += f" Trained as {code(stage.subclass)}." if stage.subclass else " No subclass."
    if stage.sources and previous and stage.sources == previous.sources:
        text += " Stored games: the same as in the previous stage."
    elif stage.sources:
        text += f" Stored games: {'; '.join(map(_source, stage.sources))}."
    return text + _settings(stage)


def _settings(record: Stage | Story) -> str:
    changed = ", ".join(code(f"{name}={value}") for name, value in record.settings.items())
    reward = f" Reward: {escape(record.reward)}." if record.reward else ""
    return reward + (f" Settings: {changed}." if changed else "")


def _source(source: Source) -> str:
    names = ["unknown players" if name == UNKNOWN else escape(name) for name in source.players]
    more = f" and {len(names) - _MAX_PLAYERS:,} more" * (len(names) > _MAX_PLAYERS)
    return (
        f"{source.games:,} games of {', '.join(names[:_MAX_PLAYERS])}{more}"
        f" ({source.moves:,} moves; augmentation: {escape(source.augment)})"
    )


def _cost(stages: Sequence[Stage]) -> str:
    """The self-play and CPU time of one stage, as the mean over seeds."""

    def amount(field: str, unit: str) -> str:
        values = [getattr(stage, field) for stage in stages]
        return "" if None in values or not round(mean(values)) else f"{mean(values):,.0f} {unit}"

    played = ", ".join(filter(None, [amount("own_games", "games"), amount("own_moves", "moves")]))
    costs = {"Self-play": played, "CPU time": amount("cpu_seconds", "s")}
    per_seed = " per seed" * (len(stages) > 1)
    return "".join(f" {title}: {cost}{per_seed}." for title, cost in costs.items() if cost)


def _commands(stages: Sequence[Stage], report_command: str | None) -> str:
    commands = list(dict.fromkeys(stage.command for stage in stages if stage.command))
    if commands == [report_command]:
        return " Command: the one that made this report."
    return f" Command: {', '.join(map(code, commands))}." if commands else ""
