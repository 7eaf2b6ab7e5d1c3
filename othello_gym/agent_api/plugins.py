"""Loading agents and commands from entry points, and from the user's own modules."""

import functools
import importlib
import sys
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from othello_gym.errors import AgentError, describe

AGENTS = "othello_gym.agents"
COMMANDS = "othello_gym.commands"


@functools.cache
def installed(group: str) -> dict[str, EntryPoint]:
    """A group's entry points by name, not yet loaded. No other package can take our names."""
    found = entry_points(group=group)
    ours_last = sorted(found, key=lambda point: point.module.startswith("othello_agents."))
    return dict(sorted({point.name: point for point in ours_last}.items()))


def load_agent(name: str) -> Any:
    """Load the class or function that is registered as the agent of this name."""
    points = installed(AGENTS)
    if name not in points:
        raise AgentError(f"unknown agent {name!r}; valid: {', '.join(points)}, py:MODULE:NAME")
    try:
        return points[name].load()
    except (Exception, SystemExit) as error:
        raise AgentError(f"the plugin {name!r} cannot be loaded: {describe(error)}") from error


def load_python(target: str) -> Any:
    """The object `MODULE:NAME`. The current folder is searched first."""
    module_name, _, name = target.partition(":")
    if not module_name or not name:
        raise AgentError(f"'py:{target}' names no object; write py:MODULE:NAME")
    folder = str(Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)  # stays, since the module may import its neighbours later
    sys.path.insert(0, folder)  # only for now, so that it shadows nothing that we import later
    importlib.invalidate_caches()
    try:
        return functools.reduce(getattr, name.split("."), importlib.import_module(module_name))
    except (Exception, SystemExit) as error:
        raise AgentError(f"py:{target} cannot be loaded: {describe(error)}") from error
    finally:
        sys.path.remove(folder)
