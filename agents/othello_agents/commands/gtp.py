"""`othello gtp`."""

import contextlib
import secrets
import sys

from othello_agents.engines.server import Server
from othello_gym.agent_api.player import Player
from othello_gym.errors import check_int


def gtp(spec: str, /, *, size: int | None = None, seed: int | None = None) -> None:
    """Run an agent as a GTP engine on standard input and output.

    Args:
        spec: The agent, such as alphabeta:6. One with a clock, such as alphabeta,clock=60, obeys
            the controller's time_settings and time_left.
        size: The board size until `boardsize` is sent; by default 8, or the agent's only size.
        seed: Seeds the agent's random choices.
    """
    seed, replies = secrets.randbits(32) if seed is None else check_int("seed", seed, 0), sys.stdout
    with (
        contextlib.redirect_stdout(sys.stderr),  # what an agent prints must not mix with replies
        Player(spec) as loaded,
        loaded.seated(seed) as player,
    ):
        Server(player, size).serve(sys.stdin, replies)
