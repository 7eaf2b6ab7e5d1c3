"""The agent protocol."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from othello_gym.errors import AgentError


@runtime_checkable
class Agent(Protocol):
    """A player. Only `act` is required; these methods and attributes are used if they exist.

    - `act_batch(observations, masks)`: returns the actions `(n,)` for positions of unrelated games.
    - `reseed(seed)`: is called before a game or a batch of games. The same seed must give the same
      moves.
    - `fork(seed)`: returns an independent, seeded agent that may play in another thread.
    - `move_values(observation, mask)`: returns floats `(size * size,)`, higher for better moves and
      NaN for illegal ones.
    - `move_values_batch(observations, masks)`: the same for many positions, `(n, size * size)`.
    - `value_unit`: the unit of those values, such as "discs", "win chance", "return" or "visits".
    - `see_game(start, moves)`: is called before `act` and `move_values` with the game's first
      `Board` and the actions since then, without passes. Such an agent is never given batches.
    - `set_time_left(seconds, moves=0)`: is called by `othello gtp` before a timed move, with the
      time left for that many moves; 0 means the rest of the game.
    - `fingerprint()`: returns text that changes whenever the code, weights or options do, or None.
      Without it, stored games are used again only with `resume=True`.
    - `close()`: frees the resources of the agent and its forks. It is called only on agents that
      were built from a spec or a class.
    - `external`: True for another program, whose randomness and weights we cannot see.
    - `name`: the agent's label in tables and data sets.
    """

    def act(self, observation: np.ndarray, mask: np.ndarray) -> Any:
        """Return a legal move: its action, `row * size + column`, or its square, such as "d1".

        Args:
            observation: int8 `(size, size)`; +1 marks the discs of the player to act.
            mask: bool `(size * size,)`, true on the legal moves, of which there is at least one.
        """
        ...


ActFunction = Callable[[np.ndarray, np.ndarray], int | str]
AgentLike = str | Agent | ActFunction | type


class FunctionAgent:
    """Wraps a function `(observation, mask) -> action` as an agent."""

    def __init__(self, act: ActFunction) -> None:
        self.function = act
        self.name = getattr(act, "__name__", type(act).__name__)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> Any:
        return self.function(observation, mask)


def as_agent(thing: Any) -> Agent:
    """Return the agent for an object with `act`, a model with `as_agent`, or a function."""
    if callable(getattr(thing, "act", None)):
        return thing
    if callable(getattr(thing, "as_agent", None)):
        return as_agent(thing.as_agent())
    if hasattr(thing, "predict") and hasattr(thing, "policy"):
        raise AgentError("a Stable-Baselines3 model plays as othello_agents.sb3.SB3Agent(model)")
    if callable(thing):
        return FunctionAgent(thing)
    raise AgentError(
        f"{type(thing).__name__} is not an agent; give a spec such as 'mcts:100', a function"
        " (observation, mask) -> action, or an object with such an `act` method"
    )
