"""`othello agents` and `othello check`."""

import inspect

from othello_gym.agent_api import plugins, specs
from othello_gym.agent_api.contract import check_agent
from othello_gym.errors import AgentError
from othello_gym.system.log import printable


def agents() -> None:
    """List the installed agents and their options."""
    for name in plugins.installed(plugins.AGENTS):
        try:
            target = plugins.load_agent(name)
        except AgentError as error:
            print(f"{name}\n    Broken: {printable(str(error))}")
            continue
        known = specs.parameters(target)
        main = specs.main_argument(known)
        usage = name if main is None else f"{name}:{main.name.upper()}"
        if main is not None and main.default is not main.empty:
            usage = f"{name}[:{main.name.upper()}]"
        options = (key for key in known if key != "seed" and (main is None or key != main.name))
        summary = (inspect.getdoc(target) or "").partition("\n")[0]
        print(usage + "".join(f"[,{key}=...]" for key in options) + f"\n    {printable(summary)}")
    print(
        "py:MODULE:NAME[,key=...]\n    Your own function, class or object, also from this folder."
    )


def check(spec: str, /, *, size: int = 6) -> None:
    """Check that an agent plays legal moves and implements its optional methods correctly.

    Args:
        spec: The agent, such as py:my_module:MyAgent.
        size: The board size: 4, 6 or 8.
    """
    for claim in check_agent(spec, size=size):
        print(f"ok: {claim}")
