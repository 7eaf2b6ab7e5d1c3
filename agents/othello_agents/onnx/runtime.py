"""Running an ONNX model with onnxruntime."""

import importlib
from types import ModuleType
from typing import Any

import numpy as np

from othello_gym.engine.rules import SIZES
from othello_gym.errors import OthelloError

BOARDS, Q_VALUES, LOGITS, VALUES = "boards", "q_values", "logits", "values"

_LOWEST_LOGIT = float(np.finfo(np.float32).min)


def require(library: str) -> ModuleType:
    """Import a library of the `onnx` extra."""
    try:
        return importlib.import_module(library)
    except ImportError:
        raise OthelloError(f"ONNX needs {library}: install the extra [onnx]") from None


class ONNXModel:
    """A model from boards to Q-values, or to logits and perhaps values. It is thread-safe.

    Args:
        content: The bytes of an ONNX file that includes its weights.

    Attributes:
        size: The board size, or None if the model takes any.
        outputs: The names of the outputs in use. The one that rates the moves comes first.
    """

    def __init__(self, content: bytes) -> None:
        runtime = require("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = 1  # a match already has a thread on each core
        options.log_severity_level = 4  # errors are raised, so they need not be logged too
        self.content = content
        self._session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])

        inputs = self._session.get_inputs()
        # A dynamic dimension has a name or None in place of its length.
        shape = [n if isinstance(n, int) else None for x in inputs for n in x.shape]
        valid_shapes = [[None, size, size] for size in (*SIZES, None)]
        if [x.type for x in inputs] != ["tensor(float)"] or shape not in valid_shapes:
            raise OthelloError(
                "the model needs one float32 input of shape (n, size, size), with a dynamic batch"
                f" size n; it has {', '.join(f'{x.type} {x.shape}' for x in inputs) or 'none'}"
            )
        self.size, self._input = shape[1], inputs[0].name

        names = [output.name for output in self._session.get_outputs()]
        if LOGITS in names:
            self.outputs = [name for name in (LOGITS, VALUES) if name in names]
        elif Q_VALUES in names:
            self.outputs = [Q_VALUES]
        else:
            raise OthelloError(
                f"the model needs an output named {Q_VALUES} or {LOGITS}; it has {', '.join(names)}"
            )

    def __call__(self, boards: np.ndarray, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the Q-values or logits, with -inf for illegal moves, and the values or zeros."""
        results = self._session.run(self.outputs, {self._input: boards.astype(np.float32)})
        scores, values = results[0], results[1] if VALUES in self.outputs else np.zeros(len(boards))
        if (len(scores), scores.size, values.size) != (len(masks), masks.size, len(masks)):
            raise OthelloError(
                f"for {len(boards)} boards, {self.outputs[0]} must have the shape {masks.shape} and"
                f" any values ({len(boards)},); got {', '.join(str(x.shape) for x in results)}"
            )
        scores = scores.reshape(masks.shape)
        if LOGITS in self.outputs:  # the logit of a probability of 0 is -inf
            scores = np.maximum(scores.astype(float), _LOWEST_LOGIT)
        if not (np.isfinite(scores[masks]).all() and np.isfinite(values).all()):
            raise OthelloError("the model's outputs for legal moves must be finite")
        return np.where(masks, scores, -np.inf), values.ravel()

    def policy_and_values(
        self, boards: np.ndarray, masks: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return move probabilities and values. Q-values give the greedy policy."""
        scores, values = self(boards, masks)
        scores = scores - scores.max(axis=1, keepdims=True)
        weights = np.exp(scores) if LOGITS in self.outputs else scores == 0
        return weights / weights.sum(axis=1, keepdims=True), values

    def __reduce__(self) -> tuple[Any, ...]:
        return ONNXModel, (self.content,)
