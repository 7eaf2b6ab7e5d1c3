"""`othello gtp`."""

import contextlib
import secrets
import sys

from othello_agents.engines.server import Server, playable_sizes
from othello_gym.agent_api.player import Player
from othello_gym.errors import one_of, whole


def gtp(spec: str, /, *, size: int | None = None, seed: int | None = None) -> None:
    """Make an agent a GTP engine on standard input and output, for other programs' boards.

    Args:
        spec: The agent, such as alphabeta:6.
        size: The board until `boardsize` is sent; by default 8, or the agent's only one.
        seed: For the agent's randomness.
    """
    seed, replies = secrets.randbits(32) if seed is None else whole("seed", seed, 0), sys.stdout
    with (
        contextlib.redirect_stdout(sys.stderr),  # what an agent prints is no reply
        Player(spec) as entrant,
        entrant.seated(seed) as player,
    ):
        sizes = playable_sizes(player)
        first = max(sizes) if size is None else one_of("board size", size, sizes)
        Server(player, first).serve(sys.stdin, replies)
