"""The one training loop. Each round ends with an evaluation and a checkpoint."""

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from othello_agents.training.folder import RunFolder
from othello_agents.training.learner import Learner, Update
from othello_agents.training.story import Point, Story
from othello_gym.display.progress import Advance, track
from othello_gym.system import storage
from othello_gym.system.log import logger

Evaluate = Callable[[], Mapping[str, float]]


def train(
    learner: Learner,
    kind: str,
    ends: Sequence[int],
    *,
    folder: RunFolder | None = None,
    evaluate: Evaluate | None = None,
    label: str = "Training",
    progress: bool = True,
) -> None:
    """Make those updates of a stage that the folder does not hold yet, and record them.

    Args:
        kind: of the stage, for the learner's story.
        ends: the updates made by the end of each round.
        evaluate: its figures go into the history.
    """
    with storage.locked(folder.path) if folder else contextlib.nullcontext():
        if folder:
            _resume(learner, kind, folder)
        else:
            learner.story = learner.story.begin(kind)
        stage = learner.story.stages[-1]
        with track(label, ends[-1], done=stage.updates, show=progress) as advance:
            for end in ends[len(stage.history) :]:
                losses = _losses(_round(learner, end, ends[-1], advance))
                figures = storage.plain(evaluate()) if evaluate else {}
                point = {"updates": learner.story.updates, **losses, **figures}
                history = (*learner.story.stages[-1].history, point)
                learner.story = learner.story.with_last(history=history)
                learner.round_ended(point)
                if folder:
                    learner.write_checkpoint(folder.path)


def _resume(learner: Learner, kind: str, folder: RunFolder) -> None:
    before = learner.story
    if not before.stages or before.stages[-1].job != folder.job:
        learner.story = before.begin(kind, folder.job)
    try:
        with storage.reading(folder.path):
            if (state := learner.read_checkpoint(folder.path)) is None:
                return
            if "story" in state.about:
                stage = next(reversed(Story.from_dict(state.about["story"]).stages), None)
            else:
                stage = learner.stage_without_story(state)
            if stage is None or stage.job != folder.job:
                raise folder.taken()
            learner.restore(state)
    except BaseException:
        learner.story = before
        raise
    learner.story = learner.story.with_last(**vars(stage))
    if folder.unchecked:
        logger.warning(
            f"{stage.updates:,} updates came from {folder.path}, which was begun without a record"
            f" of its {', '.join(folder.unchecked)}; if one of them changed, use another folder",
        )


def _round(learner: Learner, end: int, steps: int, advance: Advance) -> list[Update]:
    step, began = learner.story.stages[-1].updates, time.process_time()
    made: list[Update] = []
    try:
        while step < end:
            made.append(learner.update(step, steps))
            step += made[-1].steps
            advance(made[-1].steps)
    finally:  # an interrupted model has still made them
        games, moves = sum(u.games for u in made), sum(u.moves for u in made)
        seconds = time.process_time() - began
        learner.story = learner.story.after(sum(u.steps for u in made), games, moves, seconds)
    return made


def _losses(made: Sequence[Update]) -> Point:
    names = made[0].losses if made else {}
    means = {name: float(np.mean([update.losses[name] for update in made])) for name in names}
    return {"loss": sum(means.values())} | means if means else {}
