"""`othello gtp`."""

import contextlib
import secrets
import sys

from othello_agents.engines.server import Server
from othello_gym.agent_api.player import Player
from othello_gym.errors import check_int


def gtp(spec: str, /, *, size: int | None = None, seed: int | None = None) -> None:
    """Make an agent a GTP engine on standard input and output, for other programs' boards.

    Args:
        spec: The agent, such as alphabeta:6.
        size: The board until `boardsize` is sent; by default 8, or the agent's only one.
        seed: For the agent's randomness.
    """
    seed, replies = secrets.randbits(32) if seed is None else check_int("seed", seed, 0), sys.stdout
    with (
        contextlib.redirect_stdout(sys.stderr),  # what an agent prints is no reply
        Player(spec) as entrant,
        entrant.seated(seed) as player,
    ):
        Server(player, size).serve(sys.stdin, replies)
