"""What goes wrong, and checks that say so in one line."""

import math
import numbers
from collections.abc import Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class OthelloError(ValueError):
    """Bad input. The message is one line that names the cause and what is valid."""


class IllegalMoveError(OthelloError):
    """A well-formed move that the rules do not allow in this position."""


class DataError(OthelloError):
    """A stored file that is missing, damaged, of a newer format or cannot be written."""


class AgentError(OthelloError):
    """An agent that cannot be loaded, raises, or plays an illegal move."""


def check_choice(name: str, value: Any, valid: Iterable[T]) -> T:
    """The member of `valid` that equals `value`."""
    choices = list(valid)
    for choice in choices:
        if isinstance(value, str | numbers.Number | None) and choice == value:
            return choice
    raise OthelloError(f"unknown {name} {value!r}; valid: {', '.join(map(str, choices))}")


def check_int(name: str, value: Any, least: int = 1, most: int | None = None) -> int:
    """`value`, if it is a whole number within the limits."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if is_whole and value >= least and (most is None or value <= most):
        return int(value)
    limits = f"of at least {least}" if most is None else f"from {least} to {most:,}"
    raise OthelloError(f"{name} must be a whole number {limits}, not {value!r}")


def check_float(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """`value`, if it is a finite number within the limits."""
    if isinstance(value, numbers.Real) and math.isfinite(value) and least <= float(value) <= most:
        return float(value)
    limits = "".join(
        f", {word} {limit:g}"
        for word, limit in (("at least", least), ("at most", most))
        if math.isfinite(limit)
    )
    raise OthelloError(f"{name} must be a finite number{limits}, not {value!r}")


def describe(error: BaseException) -> str:
    """Any exception in one line."""
    message = " ".join(str(error).split())
    return message if isinstance(error, OthelloError) else f"{type(error).__name__}: {message}"
