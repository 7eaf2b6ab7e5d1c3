"""Base classes of our agents."""

import copy
import hashlib
import threading
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from othello_gym.board import as_boards
from othello_gym.engine import arrays
from othello_gym.engine.policy import REQUEST, Policy
from othello_gym.errors import OthelloError, check_int

_MAX_BATCH = 4096  # positions per call of a network, which bounds its memory


def digest(*parts: Any) -> str:
    """Hash arrays, tensors, bytes, collections of these, and objects with a complete repr."""
    hashed = hashlib.sha256()
    for part in parts:
        if hasattr(part, "detach"):
            part = part.detach().cpu().numpy()
        if isinstance(part, np.generic):
            part = part.item()
        if isinstance(part, np.ndarray):
            part = (part.dtype.str, part.shape, part.tobytes())
        if isinstance(part, Mapping):
            part = sorted(part.items())
        if isinstance(part, list | tuple):
            part = [digest(*part)]
        hashed.update(hashlib.sha256(part if type(part) is bytes else repr(part).encode()).digest())
    return hashed.hexdigest()[:16]


class BaseAgent(ABC):
    """Validates input and owns the random generator. A subclass implements `_choose`."""

    name: str
    size: int | None = None
    """The only board size that it plays, if there is one."""

    def __init__(self, seed: int | None) -> None:
        self.reseed(seed)

    def __init_subclass__(cls) -> None:
        """A user's subclass may play differently, so it does not inherit our fingerprint."""
        ours = "othello_agents."
        if cls.fingerprint.__module__.startswith(ours) and not cls.__module__.startswith(ours):
            cls.fingerprint = BaseAgent.fingerprint  # type: ignore[method-assign]

    @abstractmethod
    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The actions for positions that are known to be valid."""

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Return the action for an observation `(size, size)` and its mask `(size * size,)`."""
        return int(self.act_batch([observation], [mask])[0])

    def act_batch(self, observations: Any, masks: Any) -> np.ndarray:
        """Return actions `(n,)` for observations `(n, size, size)`, masks `(n, size * size)`."""
        return self._choose(*self._checked(observations, masks))

    def reseed(self, seed: int | None) -> None:
        """Reset the agent's random generator."""
        self._rng = np.random.default_rng(None if seed is None else check_int("seed", seed, 0))

    def fork(self, seed: int) -> Self:
        """Return an independent, seeded agent that shares this one's weights."""
        forked = copy.copy(self)
        forked.reseed(seed)
        return forked

    def fingerprint(self) -> str | None:
        """Return a hash of the weights and options that decide its moves, or None if unknown."""
        return None

    def close(self) -> None:  # noqa: B027
        """Free the resources of the agent and its forks."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _check_size(self, size: int) -> None:
        if self.size not in (None, size):
            raise OthelloError(
                f"{self.name} plays {self.size}x{self.size}, not {size}x{size};"
                f" choose that board with size={self.size} or --size {self.size}"
            )

    def _checked(self, observations: Any, masks: Any) -> tuple[np.ndarray, np.ndarray]:
        boards = as_boards(observations)
        self._check_size(boards.shape[1])
        legal = arrays.legal_masks(boards)
        if not np.array_equal(np.asarray(masks) != 0, legal):
            raise OthelloError(
                "the mask is not the legal moves of the observation; +1 must mark the discs of the"
                f" player to act, and the mask has {legal.shape[1]} entries"
            )
        if not legal.any(axis=1).all():
            raise OthelloError("the player to act has no legal move")
        return boards, legal

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class RatingAgent(BaseAgent):
    """An agent that can also give a value to each move."""

    value_unit: str = ""
    """Such as "discs", "win chance", "return" or "visits"."""

    @abstractmethod
    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The value of each action, `(n, size * size)`; those of illegal ones are ignored."""

    def move_values(self, observation: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """Return each move's value `(size * size,)` for the player to act; NaN if illegal."""
        return self.move_values_batch([observation], [mask])[0]

    def move_values_batch(self, observations: Any, masks: Any) -> np.ndarray:
        """Return the `move_values` of many positions, `(n, size * size)`."""
        boards, legal = self._checked(observations, masks)
        parts = (slice(at, at + _MAX_BATCH) for at in range(0, len(boards), _MAX_BATCH))
        values = [self._values(boards[part], legal[part]) for part in parts]
        return np.where(legal, np.concatenate(values) if values else 0.0, np.nan)


class ValueAgent(RatingAgent):
    """Plays the legal move with the highest value."""

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        values = self._values(boards, masks)
        if not np.isfinite(values[masks]).all():
            raise OthelloError(f"{self.name}'s values are not finite; its training has diverged")
        return np.where(masks, values, -np.inf).argmax(axis=1)


class CompiledAgent(BaseAgent):
    """Plays by a compiled policy, which the environments can call without Python."""

    def __init__(self, seed: int | None) -> None:
        super().__init__(seed)
        self._per_thread = threading.local()

    @abstractmethod
    def _compile(self, size: int) -> Policy:
        """A new policy, with scratch memory of its own."""

    def compiled_policy(self, size: int) -> Policy | None:
        """Return a compiled replacement for `act`, or None if a subclass overrides `act`."""
        unchanged = type(self).act is BaseAgent.act and type(self).act_batch is BaseAgent.act_batch
        return self._compile(size) if unchanged else None

    def act_on_bitboards(self, own: np.ndarray, other: np.ndarray, size: int) -> np.ndarray | None:
        """A faster `act_batch` for matches, whose positions need no conversion and no checks.

        Returns None if the agent overrides how moves are chosen.
        """
        methods = [getattr(method, "__func__", None) for method in (self.act_batch, self._choose)]
        if methods != [BaseAgent.act_batch, CompiledAgent._choose]:
            return None
        self._check_size(size)
        return self._run_policy(own, other, size)

    def _policy(self, size: int) -> Policy:
        policies = vars(self._per_thread)
        if str(size) not in policies:
            policies[str(size)] = self._compile(size)
        return policies[str(size)]

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._run_policy(*arrays.to_bitboards(boards), boards.shape[1])

    def _run_policy(self, own: np.ndarray, other: np.ndarray, size: int) -> np.ndarray:
        requests = np.empty(len(own), REQUEST)
        requests["own"], requests["other"] = own, other
        requests["seed"] = self._rng.integers(-(2**63), 2**63, size=len(own))
        self._policy(size).answer(requests, size)
        return requests["action"].copy()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_per_thread"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _per_thread=threading.local())
