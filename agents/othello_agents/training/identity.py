"""A user's subclass of a learner, as a name for reports and a fingerprint for run folders."""

import inspect
from types import CodeType
from typing import Any

from othello_agents.base import digest

_PLAIN_VALUES = (int, float, str, bytes, type(None))


def subclass_name(model: Any) -> str | None:
    """None if the model's class is one of ours."""
    return type(model).__name__ if _users_classes(model) else None


def subclass_fingerprint(model: Any) -> str | None:
    """The name, with a hash of the methods' bytecode and of the class attributes' plain values."""
    if not (classes := _users_classes(model)):
        return None
    members = [
        {name: _content(value) for name, value in vars(cls).items() if _counts(name, value)}
        for cls in classes
    ]
    return f"{subclass_name(model)} {digest(members)}"


def _users_classes(model: Any) -> list[type]:
    ours = next(cls for cls in type(model).__mro__ if cls.__module__.startswith("othello_agents."))
    return [cls for cls in type(model).__mro__ if cls not in ours.__mro__]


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
