"""An agent that plays by the search."""

import contextlib
import threading
from typing import Any, Protocol

import numpy as np

from othello_agents.base import RatingAgent, digest
from othello_agents.puct.searching import (
    MAX_SIMULATIONS,
    Nodes,
    SearchOptions,
    SearchResult,
    search,
)
from othello_gym.engine import symmetry
from othello_gym.errors import OthelloError, check_int

_MAX_NODES = 2**18  # in the trees that grow side by side
_ONE_AT_A_TIME = threading.RLock()


class Model(Protocol):
    """What is searched. Below the root it may have more actions than squares, such as a pass."""

    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes: ...
    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes: ...


class SearchAgent(RatingAgent):
    """Searches a model, in a new tree for each move.

    The agent's forks share the model. They search one at a time, unless the model has an attribute
    `thread_safe` that is true.

    Args:
        model: `RealRules(your_function)`, or another object with its two methods.
        simulations: the simulations per move. With 0 it plays by the priors alone.
        options: how to search; by default `SearchOptions()`.
        turn_board: show the model each root in a random one of its 8 orientations, so that a
            network's small preferences do not make all games from an opening alike.
        fingerprint: a text that changes whenever the model does, such as a hash of its weights.
            With it, a match's folder can tell this agent from another.
    """

    value_unit = "visits"
    """`move_values` are the search's `policy`: with PUCT, each move's share of the visits."""

    def __init__(
        self,
        model: Model,
        simulations: int = 200,
        options: SearchOptions | None = None,
        *,
        turn_board: bool = False,
        fingerprint: str | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        if not (hasattr(model, "roots") and hasattr(model, "expand")):
            raise OthelloError("a model has `roots` and `expand`; wrap a function in RealRules")
        if not isinstance(options, SearchOptions | None):
            raise OthelloError(f"the search's options must be a SearchOptions, not {options!r}")
        self._model, self._options, self._turn_board = model, options, turn_board
        self._simulations = check_int("simulations", simulations, 0, MAX_SIMULATIONS)
        self._model_fingerprint = fingerprint
        self.name = f"search:{simulations}"

    def search(self, observations: Any, masks: Any) -> SearchResult:
        """Search some positions.

        Args:
            observations: `(n, size, size)`, with +1 for the player to act.
            masks: their legal moves, `(n, size * size)`.

        Returns:
            What each search found, with `size * size` actions each.
        """
        boards, masks = self._checked(observations, masks)
        if not len(boards):
            return search(Nodes(boards, masks, np.zeros(0)), self._model.expand, 0)
        return self._search(boards, masks)

    def fingerprint(self) -> str | None:
        """Of the model and the options; None if the model has none, or with a rule of your own."""
        options = dict(vars(self._options or SearchOptions()))
        if self._model_fingerprint is None or options.pop("rule") is not SearchOptions.rule:
            return None
        return digest(self._model_fingerprint, self._simulations, options, self._turn_board)

    def _model_for(self, size: int) -> Model:
        return self._model

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return self._search(boards, masks).policy

    def _choose(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        actions, free = masks.argmax(axis=1), masks.sum(axis=1) > 1
        if free.any():
            actions[free] = self._search(boards[free], masks[free]).actions
        return actions

    def _search(self, boards: np.ndarray, masks: np.ndarray) -> SearchResult:
        step = max(1, _MAX_NODES // (self._simulations + 1))
        chunks = (slice(start, start + step) for start in range(0, len(boards), step))
        parts = [self._search_together(boards[chunk], masks[chunk]) for chunk in chunks]
        return SearchResult(*map(np.concatenate, zip(*parts, strict=True)))

    def _search_together(self, boards: np.ndarray, masks: np.ndarray) -> SearchResult:
        count, size = boards.shape[:2]
        images = self._rng.integers(0, len(symmetry.ALL) if self._turn_board else 1, size=(count,))
        model = self._model_for(size)
        with contextlib.nullcontext() if getattr(model, "thread_safe", False) else _ONE_AT_A_TIME:
            roots = model.roots(*(symmetry.transform_each(x, images) for x in (boards, masks)))
            result = search(roots, model.expand, self._simulations, self._options, seed=self._rng)
        back = symmetry.destinations(size)[images]
        tables = (np.take_along_axis(table, back, axis=1) for table in result[1:])
        return SearchResult(symmetry.sources(size)[images, result.actions], *tables)
