"""What an agent is."""

from collections.abc import Callable
from typing import Any, Protocol, runtime_checkable

import numpy as np

from othello_gym.errors import AgentError


@runtime_checkable
class Agent(Protocol):
    """A player. `act` is all that it needs; these abilities are used when they are there:

    - `act_batch(observations, masks)`: the actions `(n,)` for positions of unrelated games.
    - `reseed(seed)`: called before a game, or before a batch of games; the same seed must bring
      the same moves.
    - `fork(seed)`: an independent, seeded agent that may play in another thread.
    - `move_values(observation, mask)`: floats `(size * size,)`, higher for moves that the player
      to act likes better, NaN for illegal ones.
    - `move_values_batch(observations, masks)`: the same for many positions, `(n, size * size)`.
    - `value_unit`: what those values are, such as "discs", "win chance", "return" or "visits".
    - `see_game(start, moves)`: called before `act` and `move_values` wherever there is a game, with
      its first `Board` and the actions since, without passes. Such an agent gets no batches.
    - `fingerprint()`: text that changes whenever its weights or options do, or None if unknown.
    - `close()`: frees what it and its forks hold. We close the agents that we built from a spec.
    - `external`: true for another program, whose randomness and weights are out of our sight.
    - `name`: its label in tables and data sets.
    """

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """A legal action.

        Args:
            observation: int8 `(size, size)`; +1 marks the discs of the player to act.
            mask: bool `(size * size,)`, true on the legal moves, of which there is at least one.
        """
        ...


ActFunction = Callable[[np.ndarray, np.ndarray], int]
AgentLike = str | Agent | ActFunction | type


class FunctionAgent:
    """A bare function as an agent."""

    def __init__(self, act: ActFunction) -> None:
        self._act = act
        self.name = getattr(act, "__name__", type(act).__name__)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        return self._act(observation, mask)


def as_agent(thing: Any) -> Agent:
    """An object with `act` as it is, and a function wrapped."""
    if callable(getattr(thing, "act", None)):
        return thing
    if hasattr(thing, "predict") and hasattr(thing, "policy"):
        raise AgentError("a Stable-Baselines3 model plays as othello_agents.sb3.SB3Agent(model)")
    if callable(thing):
        return FunctionAgent(thing)
    raise AgentError(
        f"{type(thing).__name__} is not an agent; give a spec such as 'mcts:100', a function"
        " (observation, mask) -> action, or an object with such an `act` method"
    )
