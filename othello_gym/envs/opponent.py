"""The player on the other side of an environment's boards."""

from typing import Any

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.engine.policy import Policy


class Opponent:
    """An agent that answers as a compiled policy where it has one, and else in Python.

    A policy draws from each game's generator. An agent in Python has its own, which needs seeds.
    """

    def __init__(self, agent: AgentLike, size: int, seed: int) -> None:
        self._given, self._size = Player(agent), size
        self._policy = _compiled_policy(self._given.agent, size)
        self._player = Player(self._given)
        self.needs_seeds = self._policy is None
        if self.needs_seeds:
            self.seat(seed)

    def seat(self, seed: int) -> None:
        """Go on with a copy of the agent that follows the seed, as far as the agent allows."""
        self._player.close()
        self._player = self._given.seated(seed)

    def reseed(self, seed: int) -> None:
        """Tell the agent, if it listens, that new games begin."""
        self._player.reseed(seed)

    def addresses(self, count: int) -> tuple[int, int]:
        """Those of the policy and its arguments; 0 if a kernel may not ask it for so many games."""
        if self._policy and count <= self._policy.max_batch:
            return self._policy.address, self._policy.arguments_address
        return 0, 0

    def answer(self, requests: np.ndarray, games: np.ndarray) -> None:
        """Fill in the actions of the requests of those `games` in which it is to move."""
        if self._policy:  # too slow for one call that Ctrl-C cannot interrupt
            self._policy.answer(requests, self._size)
            return
        waits = (games["moves"] != 0) & (games["to_play"] != games["viewer"])
        shown = list(map(self._so_far, games["past"][waits])) if self._player.sees_games else None
        requests["action"] = self._player.choose(
            requests["own"], requests["other"], games["to_play"][waits], self._size, games=shown
        )

    def close(self) -> None:
        """Close the agent, if it was built here from a spec or a class."""
        self._player.close()
        self._given.close()

    def _so_far(self, past: Any) -> GameSoFar:
        own, other, to_play, plies, actions = past
        first = Board.from_bitboards(own, other, size=self._size, to_play=to_play)
        return first, actions[:plies].tolist()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_policy": None}  # its addresses mean nothing in a copy

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._policy = _compiled_policy(self._given.agent, self._size)


def _compiled_policy(agent: Any, size: int) -> Policy | None:
    """A policy that plays as the agent does, if it has one."""
    return agent.compiled_policy(size) if hasattr(agent, "compiled_policy") else None
