"""An environment's opponent."""

from typing import Any

import numpy as np

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import GameSoFar, Player
from othello_gym.board import Board
from othello_gym.engine.policy import Policy


class Opponent:
    """An agent that is called through its compiled policy if it has one, or else in Python.

    A compiled policy uses each game's random generator. A Python agent must be seeded separately.
    """

    def __init__(self, agent: AgentLike, size: int, seed: int) -> None:
        self._given, self._size = Player(agent), size
        self._policy = _compiled_policy(self._given.agent, size)
        self._player = Player(self._given)
        self.needs_seeds = self._policy is None
        if self.needs_seeds:
            self.fork(seed)

    def fork(self, seed: int) -> None:
        """Switch to a copy of the agent with this seed, if the agent can be copied."""
        self._player.close()
        self._player = self._given.seated(seed)

    def reseed(self, seed: int) -> None:
        """Call the agent's `reseed`, if it has one, because new games begin."""
        self._player.reseed(seed)

    def addresses(self, count: int) -> tuple[int, int]:
        """The addresses of the policy and its arguments, or zeros if `count` games are too many."""
        if self._policy and count <= self._policy.max_batch:
            return self._policy.address, self._policy.arguments_address
        return 0, 0

    def answer(self, requests: np.ndarray, games: np.ndarray) -> None:
        """Choose a move in each game that waits for one, and write it into that game's request."""
        if self._policy:  # too slow for one call that Ctrl-C cannot interrupt
            self._policy.answer(requests, self._size)
            return
        waits = (games["moves"] != 0) & (games["to_play"] != games["agent_color"])
        histories = games["history"][waits]
        so_far = list(map(self._game_so_far, histories)) if self._player.sees_games else None
        requests["action"] = self._player.choose(
            requests["own"], requests["other"], games["to_play"][waits], self._size, games=so_far
        )

    def close(self) -> None:
        """Close the agent, if it was built here from a spec or a class."""
        self._player.close()
        self._given.close()

    def _game_so_far(self, history: Any) -> GameSoFar:
        own, other, to_play, plies, actions = history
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
