"""The pattern network's weights, and the Python side of its kernels."""

import copy
import itertools
from dataclasses import asdict
from typing import Any, Self

import numpy as np

from othello_agents.networks.patterns import forward, stored
from othello_agents.networks.patterns.features import PATTERN_VERSION, features
from othello_gym.engine import arrays
from othello_gym.engine.pointers import aligned_zeros
from othello_gym.engine.policy import Policy
from othello_gym.engine.simd import FLOATS
from othello_gym.errors import OthelloError, check_choice, check_int
from othello_gym.rewards import Reward

_PHASES = {4: 2, 6: 6, 8: 10}


class PatternNetwork:
    """Q(s, a) by applying the rules for one move, and valuing the position that follows.

    Both layers are padded to whole vectors. The added units stay zero.

    Attributes:
        table: float32 `[row, width]`. A row that no position has reached is zero.
        dense: float32 `[phase, weight]`; `layers` names its parts.
        scale: a typical return. The kernels' values are in this unit, and so near 1.
    """

    SYMMETRIC = True

    def __init__(
        self,
        size: int,
        reward: Reward,
        gamma: float,
        width: int,
        hidden: int,
        pattern_version: int = PATTERN_VERSION,
    ) -> None:
        self.size, self.reward, self.gamma = size, reward, gamma
        self.width = check_int("width", width, 1, forward.MAX_UNITS)
        self.hidden = check_int("hidden", hidden, 1, forward.MAX_UNITS)
        self.pattern_version = check_choice(
            "pattern_version", pattern_version, range(1, PATTERN_VERSION + 1)
        )
        self.scale = max(1.0, abs(reward.win) + abs(reward.margin))
        phases, weights = 1 if pattern_version == 1 else _PHASES[size], self._starts()[-1]
        self.table = aligned_zeros(
            (features(size, pattern_version).rows, padded(width)), np.float32
        )
        self.dense = aligned_zeros((phases, weights), np.float32)
        self._fill_record()

    def layers(self, dense: np.ndarray | None = None) -> dict[str, np.ndarray]:
        """Views of the dense weights, or of an array like them, `[phase, ...]` without padding."""
        parts = np.split(self.dense if dense is None else dense, self._starts()[:-1], axis=1)
        matrix = parts[0].reshape(len(parts[0]), padded(self.width), -1)
        return {
            "matrix": matrix[:, : self.width, : self.hidden],
            "biases": parts[1][:, : self.hidden],
            "outputs": parts[2][:, : self.hidden],
            "linear": parts[3][:, : self.width],
            "offset": parts[4][:, 0],
        }

    def randomise(self, rng: np.random.Generator) -> None:
        """Starting weights. All phases get the same, so that their gradients agree at first."""
        layers = self.layers()
        layers["matrix"][:] = rng.normal(size=(self.width, self.hidden)) / np.sqrt(self.width)
        layers["biases"][:] = 0.1
        layers["outputs"][:] = rng.normal(size=self.hidden) / np.sqrt(self.hidden) / 2
        layers["linear"][:] = rng.normal(size=self.width) / np.sqrt(self.width) / 8

    def best_moves(self, own: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The greedy action in each position, and its Q in units of `scale`."""
        actions, values = np.empty(len(own), np.int64), np.empty(len(own))
        forward.best_moves(self.address, arrays.words(own), arrays.words(other), actions, values)
        return actions, values

    def rate(self, own: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Q `(n, size * size)` in the reward's own units; -inf for illegal actions."""
        values = np.full((len(own), self.size**2), -np.inf)
        forward.move_values(self.address, arrays.words(own), arrays.words(other), values)
        return self.scale * values

    def policy(self) -> Policy:
        """The greedy player, for as long as this network lives."""
        return Policy(forward.choose, self.address, max_batch=100_000)

    def require_finite(self) -> None:
        """Compiled play never looks at whether a value is a number."""
        if not (np.isfinite(self.dense).all() and np.isfinite(self.table.sum())):
            raise OthelloError("the network's weights are not finite; its training has diverged")

    def to_arrays(self, *, compact: bool = False) -> dict[str, np.ndarray]:
        """The weights: exactly, or if `compact` with just enough precision to play."""
        return stored.shrunk(stored.to_arrays(self)) if compact else stored.to_arrays(self)

    def copy(self) -> Self:
        return copy.copy(self)

    def _starts(self) -> list[int]:
        """Where the dense parts after the matrix begin, and where the last ends."""
        width, hidden = padded(self.width), padded(self.hidden)
        return list(itertools.accumulate([width * hidden, hidden, hidden, width, FLOATS]))

    def _fill_record(self) -> None:
        # The record holds only addresses, so this object must keep the arrays alive.
        self._features = lookup = features(self.size, self.pattern_version)
        buffers = lookup._asdict() | {"table": self.table, "dense": self.dense}
        parts = ("biases", "outputs", "linear", "offset", "per_phase")
        fields: dict[str, Any] = {
            "size": self.size,
            "patterns": lookup.patterns,
            "mirrored": len(lookup.first_folds),
            "phases": len(self.dense),
            "width": padded(self.width),
            "hidden": padded(self.hidden),
            "scale": self.scale,
            "discount": self.gamma,
            **{name: x.ctypes.data for name, x in buffers.items() if isinstance(x, np.ndarray)},
            **dict(zip(parts, self._starts(), strict=True)),
            **asdict(self.reward),
        }
        self._record = np.zeros(1, forward.NETWORK)
        for name, value in fields.items():
            self._record[name] = value
        self.address: int = self._record.ctypes.data

    def __getstate__(self) -> dict[str, Any]:
        reached = np.flatnonzero(self.table.any(axis=1))
        config = self.size, self.reward, self.gamma, self.width, self.hidden, self.pattern_version
        return {"config": config, "at": reached, "rows": self.table[reached], "dense": self.dense}

    def __setstate__(self, state: dict[str, Any]) -> None:
        PatternNetwork.__init__(self, *state["config"])
        self.table[state["at"]], self.dense[:] = state["rows"], state["dense"]


def padded(units: int) -> int:
    return -(-units // FLOATS) * FLOATS
