"""The `onnx` agent."""

import numpy as np

from othello_agents.base import digest
from othello_agents.onnx.runtime import Q_VALUES, VALUES, ONNXModel, require
from othello_agents.puct import RealRules, SearchAgent, SearchOptions
from othello_gym import collect, positions
from othello_gym.errors import DataError, OthelloError, describe
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

_MAX_VALUE = 2  # a value head without tanh may overshoot 1 a little


class ONNXAgent(SearchAgent):
    """Plays an ONNX model from any framework, with or without search.

    The model takes float32 boards `(n, size, size)`, with +1 for the player to act. Its output is
    "q_values" `(n, size * size)`, or "logits" `(n, size * size)` and optionally "values" `(n,)`.

    Args:
        path: The .onnx file.
        simulations: Simulations per move, for a model with logits and values. With 0, the agent
            plays the legal move with the highest output.
        c_puct: The exploration constant of the search.
        seed: Seeds the search.
    """

    def __init__(
        self, path: PathLike, *, simulations: int = 0, c_puct: float = 0.5, seed: int | None = None
    ) -> None:
        file, onnx = storage.as_path(path), require("onnx")
        with storage.reading(file):
            try:  # `load` also reads weights that were exported to a separate file
                self._network = ONNXModel(onnx.load(file, "protobuf").SerializeToString())
            except (OthelloError, OSError):
                raise
            except Exception as error:  # neither library has a common class for its errors
                raise DataError(f"{file} is not a valid ONNX model ({describe(error)})") from error
        super().__init__(
            RealRules(self._network.policy_and_values),
            simulations,
            SearchOptions(c_puct=c_puct),
            fingerprint=digest(self._network.content),
            seed=seed,
        )
        if simulations and VALUES not in self._network.outputs:
            raise OthelloError(
                f"a search needs outputs named logits and values, and {file} has only"
                f" {self._network.outputs[0]}; leave out simulations"
            )
        self.size = self._network.size
        if simulations:
            self._check_scales(file.name)
        self.name = f"onnx:{file.name}" + (f",simulations={simulations}" if simulations else "")
        if Q_VALUES in self._network.outputs:
            self.value_unit = "return"

    def _check_scales(self, name: str) -> None:
        """Outputs on another scale would still give legal moves, from a much weaker search."""
        games = collect([("random", "random")], games=2, size=self.size or 6, progress=False)
        boards, masks, *_ = positions(games)
        logits, values = self._network(boards, np.ones_like(masks))
        if logits.min() >= 0 and np.allclose(logits.sum(axis=1), 1, atol=0.01):
            raise OthelloError(f"the logits of {name} are probabilities; remove its last softmax")
        if np.abs(values).max() > _MAX_VALUE:
            raise OthelloError(f"the values of {name} are far outside -1 to 1; scale them")

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if Q_VALUES in self._network.outputs:
            return self._network(boards, masks)[0]
        return super()._values(boards, masks)
