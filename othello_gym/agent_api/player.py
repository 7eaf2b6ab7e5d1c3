"""The wrapper through which matches and environments call an agent and check its answers."""

import contextlib
import inspect
import math
import uuid
import weakref
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from othello_gym.agent_api.interface import AgentLike, FunctionAgent, as_agent
from othello_gym.agent_api.specs import AgentSpec
from othello_gym.board import Board, as_action
from othello_gym.engine import arrays
from othello_gym.engine.rules import SIZES
from othello_gym.errors import AgentError, OthelloError, describe

GameSoFar = tuple[Board, Sequence[int]]
"""A game's first position, and the actions since."""
ILLEGAL = -1
"""Stands for an answer that was no legal move."""

_TOKENS = weakref.WeakValueDictionary[str, Any]()  # unlike ids, these keys are never used again


class PositionError(AgentError):
    """An agent's failure, whose message already names the agent and the position."""


class IllegalAnswerError(PositionError):
    """An agent resigned, or knows that its answer is no legal move."""


class Player:
    """Wraps an agent: gives it a label, seeds it, and checks its moves.

    As a context manager it closes an agent that it built. A copy, `Player(player)`, closes nothing.

    Args:
        agent: A spec, a class, an agent, a model, a function or another player.
        label: Replaces the agent's own name.
    """

    def __init__(self, agent: AgentLike, *, label: object = None) -> None:
        self._spec: AgentSpec | None = None
        if isinstance(agent, Player):
            vars(self).update(vars(agent), _owns_agent=False)
        else:
            self._load(agent)
        if label is not None:
            self.label: str = str(label)

    def _load(self, agent: AgentLike) -> None:
        if isinstance(agent, str):
            self._spec = AgentSpec.parse(agent)
        elif inspect.isclass(agent):
            self._spec = AgentSpec(agent.__name__, agent, {})
        self.agent: Any = self._spec.build(0) if self._spec else as_agent(agent)
        self._owns_agent = self._spec is not None and self.agent is not self._spec.target
        name = getattr(self.agent, "name", None)
        if isinstance(agent, str) and self._spec:  # the spec, unless the agent took a label
            name = name if name and name == self._spec.options.get("label") else agent.strip()
        self.label = name if isinstance(name, str) else type(self.agent).__name__

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Forward to the agent, so that a player can be used wherever an agent can."""
        return self.agent.act(observation, mask)

    @property
    def forks(self) -> bool:
        """Whether its seeded copies may play at the same time."""
        return callable(getattr(self.agent, "fork", None)) and self._depth("fork") < math.inf

    @property
    def batches(self) -> bool:
        """Whether it may be shown several games at once."""
        if self.sees_games or not hasattr(self.agent, "act_batch"):
            return False
        is_overridden = self._depth("act") < self._depth("act_batch")
        return not (is_overridden and hasattr(type(self.agent), "act"))  # a batch would bypass it

    def _depth(self, name: str) -> float:
        """How far up its classes the agent defines a name; infinite if it only forwards it."""
        owners = enumerate([self.agent, *type(self.agent).__mro__])
        return next((i for i, owner in owners if name in getattr(owner, "__dict__", ())), math.inf)

    @property
    def size(self) -> int | None:
        """The only board size that it plays, if it says so."""
        size = getattr(self.agent, "size", None)
        return size if isinstance(size, int) and size in SIZES else None

    @property
    def sees_games(self) -> bool:
        """Whether it wants to be shown the moves so far."""
        return hasattr(self.agent, "see_game")

    @property
    def rates_moves(self) -> bool:
        """Whether it gives values to moves."""
        return callable(getattr(self.agent, "move_values", None))

    @property
    def value_unit(self) -> str:
        """The unit of its move values; empty if it has none."""
        return str(getattr(self.agent, "value_unit", None) or "")

    def fingerprint(self) -> str | None:
        """Return text that identifies the agent's weights and options, or None if unknown."""
        # A user's wrapper that forwards attributes must not borrow the wrapped agent's fingerprint.
        if self._depth("fingerprint") == math.inf or not callable(self.agent.fingerprint):
            return None
        answer = self.guard("fingerprint", self.agent.fingerprint)
        return None if answer is None else str(answer)

    @property
    def identified(self) -> bool:
        """Whether its fingerprint covers all that decides its moves."""
        return not self.external and self.fingerprint() is not None

    def token(self) -> str:
        """Return text that stands for this spec or this very object, for lack of a fingerprint."""
        thing = self.agent.function if isinstance(self.agent, FunctionAgent) else self.agent
        thing = self._spec.target if self._spec else getattr(thing, "__self__", thing)
        token = next((key for key, x in list(_TOKENS.items()) if x is thing), uuid.uuid4().hex)
        with contextlib.suppress(TypeError):  # without weak references, it is new each time
            _TOKENS[token] = thing
        return f"{token} {self._spec and self._spec.options}"

    @property
    def external(self) -> bool:
        """Whether the agent is another program, which we can neither seed nor fully identify."""
        return bool(getattr(self.agent, "external", False))

    def close(self) -> None:
        """Close the agent, if this player built it."""
        if self._owns_agent and callable(getattr(self.agent, "close", None)):
            self.guard("close", self.agent.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def seated(self, seed: int) -> "Player":
        """Return a seeded player for one task. The agent is forked, rebuilt or reseeded."""
        player = Player(self)
        if self._spec and "seed" in self._spec.options:  # mix in the spec's own seed
            seed = derive_seed(seed, self._spec.options["seed"])
        if self.forks:
            player.agent = self.guard("fork", lambda: self.agent.fork(seed))
        elif self._spec and self._spec.takes_seed and not hasattr(self.agent, "reseed"):
            player.agent, player._owns_agent = self._spec.build(seed), True
        else:
            player.reseed(seed)
        return player

    def reseed(self, seed: int) -> None:
        """Reseed the agent, if it has a `reseed` method."""
        if hasattr(self.agent, "reseed"):
            self.guard("reseed", lambda: self.agent.reseed(seed))

    def guard(self, what: str, call: Callable[[], Any]) -> Any:
        """Call into the agent, and turn any exception into an error that names the agent."""
        try:
            return call()
        except PositionError:
            raise
        except Exception as error:
            raise AgentError(f"{self.label} failed in {what}: {describe(error)}") from error

    def show(self, game: GameSoFar) -> None:
        """Pass the game of the next position to the agent's `see_game`, if it has one."""
        if self.sees_games:
            self.guard("see_game", lambda: self.agent.see_game(game[0], tuple(game[1])))

    def move(self, board: Board, game: GameSoFar | None = None) -> int:
        """Return the agent's legal action. `game` holds the moves that led to the board."""
        own, other = arrays.to_bitboards(board.to_array()[None])
        colors, games = np.array([board.to_play]), [game or (board, ())]
        return int(self.choose(own, other, colors, board.size, games=games)[0])

    def values(self, board: Board, game: GameSoFar | None = None) -> np.ndarray:
        """The agent's `move_values`, `(size * size,)`: NaN for the illegal moves."""
        self.show(game or (board, ()))
        mask = board.mask()
        values = self.guard(
            "move_values",
            lambda: np.asarray(self.agent.move_values(board.to_array(), board.mask()), float),
        )
        if values.shape != mask.shape or not np.isfinite(values[mask]).all():
            raise AgentError(
                f"{self.label}'s move_values on {board!r} must be {mask.size} floats,"
                " finite for legal moves"
            )
        return np.where(mask, values, np.nan)

    def choose(
        self,
        own: np.ndarray,
        other: np.ndarray,
        colors: np.ndarray,
        size: int,
        *,
        batch: bool = True,
        games: Sequence[GameSoFar] | None = None,
        strict: bool = True,
    ) -> np.ndarray:
        """Legal actions `(n,)` for positions in which the players of these colours have a move.

        `games` has the history of each position, for a player that `sees_games`. Without it, each
        position is shown as the start of a game, so that the agent never uses an old history.
        Unless `strict`, an illegal answer gives `ILLEGAL` instead of an error.
        """
        # Looking on the class keeps a user's wrapper that forwards attributes from being skipped.
        if batch and self.batches and hasattr(type(self.agent), "act_on_bitboards"):
            chosen = self.guard("act_batch", lambda: self.agent.act_on_bitboards(own, other, size))
            if chosen is not None:
                return chosen
        legal = arrays.legal_moves(own, other, size)

        def board(i: int) -> Board:
            return Board.from_bitboards(own[i], other[i], size=size, to_play=int(colors[i]))

        def act(i: int) -> Any:
            if self.sees_games:
                self.show((board(i), ()) if games is None else games[i])
            try:
                return self.agent.act(boards[i], masks[i])
            except PositionError as error:
                if isinstance(error, IllegalAnswerError) and not strict:
                    return None
                raise
            except Exception as error:
                raise AgentError(
                    f"{self.label} failed on {board(i)!r}: {describe(error)}"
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
                    f" {board(0)!r}: {describe(error)}"
                ) from error
        actions = [answer if type(answer) is int else as_action(answer) for answer in answers]
        for i, (action, moves) in enumerate(zip(actions, legal.tolist(), strict=True)):
            if isinstance(answers[i], str):
                with contextlib.suppress(OthelloError):
                    action = actions[i] = board(i).action(answers[i])
            if action is None or not 0 <= action < size * size or not moves >> action & 1:
                actions[i] = ILLEGAL
                if strict:
                    raise AgentError(
                        f"{self.label} played {' '.join(repr(answers[i]).split())[:60]} on"
                        f" {board(i)!r}; legal actions: {', '.join(map(str, board(i).legal_moves))}"
                    )
        return np.array(actions, np.int64)


def derive_seed(*parts: int) -> int:
    """Combine integers into a 32-bit seed, which every library accepts. Their order matters."""
    return int(np.random.SeedSequence([len(parts), *parts]).generate_state(1)[0])
