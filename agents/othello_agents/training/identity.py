"""A user's subclass of a learner, as a name for reports and a fingerprint for run folders."""

import inspect
from collections.abc import Mapping, Sequence
from types import CodeType
from typing import Any

from othello_agents.base import digest
from othello_gym.system.log import logger

_PLAIN_VALUES = (int, float, str, bytes, type(None))


def own_arguments(model: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """Of the arguments that build a model, the plain values that only the user's classes name."""
    ours = {*inspect.signature(_our_class(model).__init__).parameters, *model._option_names}
    signatures = (inspect.signature(cls.__init__) for cls in _users_classes(model))
    names = [name for signature in signatures for name in signature.parameters if name not in ours]
    parameters = list(inspect.signature(type(model).__init__).parameters.values())[1:]
    positional = [p.name for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    given = dict(zip(positional, args, strict=False)) | dict(kwargs)
    return {name: given[name] for name in names if _is_plain(given.get(name, ...))}


def subclass_name(model: Any) -> str | None:
    """As in "Huber" or "Huber(delta=0.1)"; None if the model's class is one of ours."""
    if not _users_classes(model):
        return None
    arguments = ", ".join(f"{name}={value!r}" for name, value in model._own_arguments.items())
    return type(model).__name__ + f"({arguments})" * bool(arguments)


def warn_of_other_subclass(model: Any, trained_as: str | None) -> None:
    """A file holds no code, so a loaded model learns as the class that loads it."""
    loaded_as = subclass_name(model) or type(model).__name__
    if trained_as not in (None, loaded_as):
        logger.warning(
            f"This model was trained as {trained_as}, and is loaded as {loaded_as}. To train it"
            " further in the same way, call load on that class, with its arguments"
        )


def subclass_fingerprint(model: Any) -> str | None:
    """The name, with a hash of the methods' bytecode and of the class attributes' plain values."""
    if not (classes := _users_classes(model)):
        return None
    members = [
        {name: _content(value) for name, value in vars(cls).items() if _counts(name, value)}
        for cls in classes
    ]
    return f"{subclass_name(model)} {digest(members)}"


def _our_class(model: Any) -> Any:
    return next(cls for cls in type(model).__mro__ if cls.__module__.startswith("othello_agents."))


def _users_classes(model: Any) -> list[Any]:
    return [cls for cls in type(model).__mro__ if cls not in _our_class(model).__mro__]


def _is_plain(value: Any) -> bool:
    is_sequence = isinstance(value, tuple | list)
    return all(map(_is_plain, value)) if is_sequence else isinstance(value, _PLAIN_VALUES)


def _counts(name: str, value: Any) -> bool:
    """Python's own entries, such as `__module__` and `_abc_impl`, do not change training."""
    return inspect.isfunction(value) or not name.startswith(("__", "_abc_"))


def _content(value: Any) -> Any:
    if inspect.isfunction(value):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        captured = [cell for cell in cells if isinstance(cell, _PLAIN_VALUES)]
        return _content((value.__code__, value.__defaults__, captured))
    if isinstance(value, CodeType):
        return _content((value.co_code, value.co_names, value.co_consts))
    if isinstance(value, tuple | list):
        return [_content(item) for item in value]
    return value if isinstance(value, _PLAIN_VALUES) else None
