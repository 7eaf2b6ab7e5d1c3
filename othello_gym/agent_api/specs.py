"""Agent specs: `name[:main argument][,key=value...]`."""

import ast
import functools
import inspect
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from othello_gym.agent_api import plugins
from othello_gym.agent_api.interface import Agent, as_agent
from othello_gym.errors import AgentError, OthelloError, check_int, describe
from othello_gym.system.storage import as_path

_SPEC = re.compile(r"([^:,]*)(?::|(?=,)|$)(.*)", re.DOTALL)
_LAST_OPTION = re.compile(r"(.*),\s*(\w+)\s*=(.*)", re.DOTALL)
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def make_agent(spec: str, *, seed: int | None = None, **options: Any) -> Agent:
    """Build an agent from a spec.

    Args:
        spec: `name[:main argument][,key=value...]`, such as "mcts:1000,c=1.0". The command
            `othello agents` lists the names.
        seed: Seeds the agent's randomness.
        **options: More options, as an alternative to writing them in the spec.

    Returns:
        The agent.
    """
    return AgentSpec.parse(spec, options).build(seed)


@dataclass(frozen=True)
class AgentSpec:
    """A parsed spec: a class, function or agent object, and the options to build it with."""

    name: str
    target: Any
    options: Mapping[str, Any]

    @classmethod
    def parse(cls, spec: str, keywords: Mapping[str, Any] | None = None) -> "AgentSpec":
        found = _SPEC.fullmatch(spec.strip()) if isinstance(spec, str) else None
        if not found:
            raise AgentError(f"a spec is text such as 'mcts:100', not {spec!r}")
        name, rest = found[1].strip(), found[2]
        if name == "py":
            location, comma, rest = rest.partition(",")
            name, target, rest = f"py:{location}", plugins.load_python(location), comma + rest
        else:
            target = plugins.load_agent(name)
        options = _read_options(name, rest, parameters(target), takes_any_option(target))
        for key, value in (keywords or {}).items():
            _add(options, name, key, value)
        return cls(name, target, options)

    @property
    def takes_seed(self) -> bool:
        """Whether each build can be given a seed of its own."""
        return "seed" in parameters(self.target) and "seed" not in self.options

    def build(self, seed: int | None) -> Agent:
        known, options = parameters(self.target), dict(self.options)
        if not takes_any_option(self.target):
            for key in options.keys() - known.keys():
                raise _unknown_option(self.name, key, known)
        if seed is not None and self.takes_seed:
            options["seed"] = check_int("seed", seed, 0)
        for key, parameter in known.items():
            if parameter.default is parameter.empty and key not in options:
                raise AgentError(f"{self.name} needs its {key}: write {self.name},{key}=...")
        if not inspect.isclass(self.target):
            return as_agent(functools.partial(self.target, **options) if options else self.target)
        try:
            built = self.target(**options)
        except OthelloError:
            raise
        except Exception as error:
            raise AgentError(f"{self.name} cannot be built: {describe(error)}") from error
        return as_agent(built)


def _signature(target: Any) -> list[inspect.Parameter]:
    """A class's parameters, or those of an `act` function after the observation and the mask."""
    if not (inspect.isclass(target) or inspect.isfunction(target)):
        return []
    try:
        found = list(inspect.signature(target).parameters.values())
    except ValueError:  # written in C
        return []
    return found if inspect.isclass(target) else [p for p in found[2:] if p.name != "seed"]


def parameters(target: Any) -> dict[str, inspect.Parameter]:
    """A target's options by name. The first is its main argument, unless it is keyword-only."""
    named = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)
    return {p.name: p for p in _signature(target) if p.kind in named}


def takes_any_option(target: Any) -> bool:
    return any(p.kind is p.VAR_KEYWORD for p in _signature(target))


def main_argument(known: Mapping[str, inspect.Parameter]) -> inspect.Parameter | None:
    first = next(iter(known.values()), None)
    return (
        first if first and first.kind is not first.KEYWORD_ONLY and first.name != "seed" else None
    )


def _read_options(
    name: str, text: str, known: Mapping[str, inspect.Parameter], takes_any: bool
) -> dict[str, Any]:
    options: dict[str, Any] = {}
    while found := _last_option(text, None if takes_any else known):
        text, key, value = found
        _add(options, name, key, _convert(name, key, value.strip(), known.get(key)))
    if not text:
        return options
    main = main_argument(known)
    leftover = _LAST_OPTION.fullmatch(text)
    if leftover and (main is None or not leftover[1] or not _may_hold_options(main, text)):
        raise _unknown_option(name, leftover[2], known)
    if main is None:
        raise AgentError(f"{name} takes no argument, but got {text!r}")
    _add(options, name, main.name, _convert(name, main.name, text, main))
    return options


def _may_hold_options(main: inspect.Parameter, text: str) -> bool:
    """Text may hold what looks like an option, unless it is a path that exists only without it."""
    if "Path" not in str(main.annotation):
        return _option_type(main) is str
    return as_path(text).exists() or not as_path(text.partition(",")[0]).exists()


def _last_option(text: str, known: Mapping[str, Any] | None) -> tuple[str, ...] | None:
    found = _LAST_OPTION.fullmatch(text)
    return found.groups() if found and (known is None or found[2] in known) else None


def _add(options: dict[str, Any], name: str, key: str, value: Any) -> None:
    if key in options:
        raise AgentError(f"{name} got its {key} twice; give it once")
    options[key] = value


def _option_type(parameter: inspect.Parameter | None) -> type | None:
    """The type that an option's annotation or default suggests."""
    if parameter is None:
        return None
    hint = (
        type(parameter.default) if parameter.annotation is parameter.empty else parameter.annotation
    )
    words = re.findall(r"\w+", str(hint))
    if {"Path", "PathLike"} & set(words):
        return str
    if {"list", "tuple", "dict", "Sequence", "Mapping"} & set(words):
        return None
    return next((kind for kind in (str, float, int, bool) if kind.__name__ in words), None)


def _convert(name: str, key: str, text: str, parameter: inspect.Parameter | None) -> Any:
    kind = _option_type(parameter)
    try:
        if kind is None:
            return ast.literal_eval(text)
        return _BOOLEANS[text.lower()] if kind is bool else kind(text)
    except (ValueError, KeyError, SyntaxError):
        if kind is None:
            return text
        wanted = {int: "a whole number", float: "a number", bool: "true or false"}[kind]
        raise AgentError(f"{name}'s {key} must be {wanted}, not {text!r}") from None


def _unknown_option(name: str, key: str, known: Mapping[str, Any]) -> AgentError:
    return AgentError(f"{name} has no option {key!r}; valid: {', '.join(known) or 'none'}")
