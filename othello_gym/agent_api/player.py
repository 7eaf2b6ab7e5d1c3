"""An agent as the arena and the environments use it: labelled, seeded and not trusted."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from othello_gym.agent_api.interface import AgentLike, as_agent
from othello_gym.agent_api.specs import Recipe
from othello_gym.board import Board, as_action
from othello_gym.engine import arrays
from othello_gym.errors import AgentError, describe


class Player:
    """An agent, and the means to get a seeded one for each piece of work."""

    def __init__(self, agent: AgentLike) -> None:
        self._recipe: Recipe | None = None
        if isinstance(agent, Player):
            vars(self).update(vars(agent))
            return
        if isinstance(agent, str):
            self._recipe = Recipe.parse(agent)
        elif inspect.isclass(agent):
            self._recipe = Recipe(agent.__name__, agent, {})
        self.agent: Any = self._recipe.build(0) if self._recipe else as_agent(agent)
        name = agent.strip() if isinstance(agent, str) else getattr(self.agent, "name", None)
        self.label: str = name if isinstance(name, str) else type(self.agent).__name__

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Makes a player an agent, so that it can be handed on where one is expected."""
        return self.agent.act(observation, mask)

    @property
    def forks(self) -> bool:
        """Whether its seeded copies may play at the same time."""
        return callable(getattr(self.agent, "fork", None))

    @property
    def batches(self) -> bool:
        """Whether it may be shown several games at once."""
        return hasattr(self.agent, "act_batch")

    def seated(self, seed: int) -> "Player":
        """This player for one piece of work: forked, built anew or reseeded, as it allows."""
        player = Player(self)
        if self._recipe and "seed" in self._recipe.options:  # a spec's own seed varies the rest
            seed = derive_seed(seed, self._recipe.options["seed"])
        if self.forks:
            player.agent = self.guard("fork", lambda: self.agent.fork(seed))
        elif self._recipe and self._recipe.takes_seed and not hasattr(self.agent, "reseed"):
            player.agent = self._recipe.build(seed)
        else:
            player.reseed(seed)
        return player

    def reseed(self, seed: int) -> None:
        """Tell the agent, if it listens, that a game begins."""
        if hasattr(self.agent, "reseed"):
            self.guard("reseed", lambda: self.agent.reseed(seed))

    def guard(self, what: str, call: Callable[[], Any]) -> Any:
        """The result of a call into the agent, or an error with the agent's name."""
        try:
            return call()
        except Exception as error:
            raise AgentError(f"{self.label} failed in {what}: {describe(error)}") from error

    def choose(
        self,
        own: np.ndarray,
        other: np.ndarray,
        colors: np.ndarray,
        size: int,
        *,
        batch: bool = True,
    ) -> np.ndarray:
        """Legal actions `(n,)` for positions in which the players of these colours have a move."""
        legal = arrays.legal_moves(own, other, size)

        def position(i: int) -> str:
            cells = arrays.to_boards(own[i : i + 1], other[i : i + 1], size)[0]
            return repr(Board.from_array(cells, int(colors[i])))

        def act(i: int) -> Any:
            try:
                return self.agent.act(boards[i], masks[i])
            except Exception as error:
                raise AgentError(
                    f"{self.label} failed on {position(i)}: {describe(error)}"
                ) from error

        boards, masks = arrays.to_boards(own, other, size), arrays.to_masks(legal, size)
        if not (batch and self.batches):
            answers = [act(i) for i in range(len(own))]
        else:
            try:
                given = self.agent.act_batch(boards, masks)
                answers = given.tolist() if hasattr(given, "tolist") else list(given)
                if len(answers) != len(own):
                    raise AgentError(f"it gave {len(answers)} actions")
            except Exception as error:
                for i in range(len(own)):  # finds the position at fault, if there is one
                    act(i)
                raise AgentError(
                    f"{self.label} failed in act_batch on {len(own)} positions, the first being"
                    f" {position(0)}: {describe(error)}"
                ) from error
        actions = [answer if type(answer) is int else as_action(answer) for answer in answers]
        for i, (action, moves) in enumerate(zip(actions, legal.tolist(), strict=True)):
            if action is None or not 0 <= action < size * size or not moves >> action & 1:
                valid = [square for square in range(size * size) if moves >> square & 1]
                raise AgentError(
                    f"{self.label} played {' '.join(repr(answers[i]).split())[:60]} on"
                    f" {position(i)}; legal actions: {', '.join(map(str, valid))}"
                )
        return np.array(actions, np.int64)


def derive_seed(*parts: int) -> int:
    """A 32-bit seed, as every library takes, that depends on all parts and their order."""
    return int(np.random.SeedSequence([len(parts), *parts]).generate_state(1)[0])
