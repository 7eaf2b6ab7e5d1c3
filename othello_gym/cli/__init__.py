"""The `othello` command."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path

from cyclopts import App

import othello_gym
from othello_gym.agent_api import plugins
from othello_gym.cli import agents, arena, data, terminal
from othello_gym.cli.running import DEFAULTS, launch, one_line_errors
from othello_gym.errors import OthelloError, check_choice, describe
from othello_gym.system import startup
from othello_gym.system.command import commanded_by

__all__ = ["run_script"]

_BUILT_IN: dict[str, Callable[..., None]] = {
    "collect": data.collect,
    "inspect": data.inspect,
    "export": data.export,
    "match": arena.match,
    "tournament": arena.tournament,
    "agents": agents.agents,
    "check": agents.check,
    "play": terminal.play,
}


def main(arguments: list[str] | None = None) -> None:
    """Run the command line."""
    arguments = sys.argv[1:] if arguments is None else arguments
    with one_line_errors(), commanded_by(shlex.join(["othello", *arguments])):
        app = _application(arguments[0] if arguments else "--help")
        startup.over()
        launch(app, arguments)


def run_script(function: Callable[..., object]) -> None:
    """Turn a function into a script's command line, and run it.

    Args:
        function: Its typed parameters become flags, and its docstring becomes `--help`. Bad input
            ends the script with a one-line error message. Models and reports that the script
            writes record its command line, so pass no secret as a flag.
    """
    script, *arguments = sys.argv
    script = Path(script).name if Path(script).is_absolute() else script
    with one_line_errors(), commanded_by(shlex.join(["python", script, *arguments])):
        app = App(default_command=function, default_parameter=DEFAULTS, version_flags=[])
        launch(app, arguments)


def _application(asked: str) -> App:
    """Build the command line. Only the requested plugin is loaded, or all of them for --help."""
    app = App(
        name="othello",
        help="Reinforcement learning on Othello.",
        version=othello_gym.__version__,
        default_parameter=DEFAULTS,
    )
    for name, command in _BUILT_IN.items():
        app.command(command, name=name)
    points = {k: v for k, v in plugins.installed(plugins.COMMANDS).items() if k not in _BUILT_IN}
    if not asked.startswith("-"):
        check_choice("command", asked, sorted(_BUILT_IN | points))
    for name, point in points.items():
        try:
            if asked in (name, "--help", "-h"):
                app.command(point.load(), name=name)
        except (Exception, SystemExit) as error:
            if asked == name:
                raise OthelloError(
                    f"the command {name!r} cannot be loaded: {describe(error)}"
                ) from error
    return app
