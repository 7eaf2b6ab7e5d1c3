"""From a learner to what its files hold, and back."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from othello_agents.networks.weights import Stored
from othello_agents.training import labels
from othello_agents.training.folder import OPTIMIZER, REPLAY_BUFFER
from othello_agents.training.story import AGENTS, Story
from othello_gym.agent_api import plugins
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.system import storage
from othello_gym.system.log import logger

_COMMON = ("size", "seed", "device", "tensorboard_log", "policy")
# A part of the state is useless once one of these hyperparameters has changed.
_DEPENDS_ON = {OPTIMIZER: ["optimizer_class"], REPLAY_BUFFER: ["reward", "margin_weight"]}


def metadata(model: Any) -> dict[str, Any]:
    return {
        "story": model.story.to_dict(),
        "config": labels.encode(model.config),
        "arguments": model._arguments,
        "generator": model._generator.bit_generator.state,
    }


def stored(model: Any, include: Iterable[str]) -> Stored:
    """The replay buffer is left out unless `include` names it."""
    model._describe()
    state = dict(model.state_dict())
    if not [check_choice("include", name, [REPLAY_BUFFER]) for name in include]:
        state.pop(REPLAY_BUFFER, None)
    return Stored(metadata(model), state)


def build(cls: Any, source: Stored, changes: Mapping[str, Any]) -> Any:
    """A learner of this class from a stored one, with these arguments in place of its own."""
    with storage.reading("the stored model"):
        story, config = Story.from_dict(source.metadata["story"]), source.metadata["config"]
    if agent_name(cls) != (story.learner if story.learner in AGENTS else None):
        raise DataError(f"the stored model is of {story.learner}, so {cls.__name__} cannot load it")
    if changes.get("size", story.size) != story.size:
        raise OthelloError(f"the stored model has size={story.size}, which cannot change")
    arguments = {"size": story.size, "seed": story.seed} | decoded(config, changes)
    if cls.__name__ == str(story.subclass).partition("(")[0]:
        arguments = decoded(source.metadata.get("arguments", {}), arguments)
    elif story.subclass:
        logger.warning(
            f"This model was trained as {story.subclass}, and is loaded as {cls.__name__}. To train"
            " it further in the same way, call load on that class"
        )
    model = cls(**arguments)
    now, state = labels.encode(model.config), dict(source.state)
    for part, names in _DEPENDS_ON.items():
        if any(name in changes and now.get(name) != config.get(name) for name in names):
            state.pop(part, None)
    new = model.state_dict()
    sources = () if REPLAY_BUFFER in new.keys() - state.keys() else story.buffer_sources
    story = replace(model.story, stages=story.stages, buffer_sources=sources)
    generator = source.metadata.get("generator") if changes.get("seed") is None else None
    kept = {"story": story.to_dict(), "generator": generator}
    model._restore(Stored(kept, new | state))
    return model


def decoded(config: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments for a stored config. `changes` replace some, and supply the user's code."""
    if isinstance(ours := config.get("network"), str) and changes.get("network", ours) != ours:
        raise OthelloError(f"the model has the {ours} network; leave out network=")
    return {k: labels.decode(v, k) for k, v in config.items() if k not in changes} | {**changes}


def network_argument(network: Any) -> dict[str, Any]:
    """The change for a network that may be None, or "MODULE:NAME"."""
    if isinstance(network, str) and ":" in network:
        network = plugins.load_python(network)
    return {} if network is None else {"network": network}


def is_ours(cls: type) -> bool:
    return cls.__module__.startswith("othello_agents.")


def agent_name(cls: type) -> str | None:
    """The name of the agent that plays this learner's files, if the learner derives from ours."""
    return getattr(cls, "AGENT", None)


def subclass_name(model: Any) -> str | None:
    """As in "Huber" or "Huber(delta=0.1)", for a user's subclass of one of our algorithms."""
    if is_ours(type(model)) or not agent_name(type(model)):
        return None
    arguments = ", ".join(f"{name}={value!r}" for name, value in model._arguments.items())
    return type(model).__name__ + f"({arguments})" * bool(arguments)


def subclass_arguments(model: Any, args: Any, kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Of the arguments that built a user's subclass of ours, the plain ones that only it takes."""
    if not subclass_name(model):
        return {}
    ours = next(cls for cls in type(model).__mro__ if is_ours(cls))
    taken = {*_COMMON, *inspect.signature(ours).parameters, *labels.encode(model.config)}
    parameters = inspect.signature(type(model)).parameters.values()
    positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    given = dict(zip(positional, args, strict=False)) | dict(kwargs)
    plain = int | float | str | list | tuple
    return labels.encode(
        {k: v for k, v in given.items() if k not in taken and isinstance(v, plain)}
    )
