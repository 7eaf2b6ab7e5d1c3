"""Building and checking the torch module that a user gives to any of our learners."""

import copy
from collections.abc import Mapping
from typing import Any

import torch
from torch import nn

from othello_gym.errors import OthelloError, describe

Shape = tuple[int, ...] | None
"""Of one row of a batch; None allows any."""

_MAX_VALUE = 3  # an untrained head without a tanh stays below this, and learns the range


def build_module(network: Any, name: str) -> nn.Module:
    """A new module from a class, a function or a built one: float32, on the CPU, in `eval` mode."""
    try:
        module, again = [network if isinstance(network, nn.Module) else network() for _ in range(2)]
    except Exception as error:
        raise OthelloError(
            f"{name}() fails ({describe(error)}); pass something that builds the network without"
            " arguments, such as its class or a functools.partial"
        ) from error
    if not isinstance(module, nn.Module):
        raise OthelloError(f"{name}() gives a {type(module).__name__}, not a torch module")
    if not any(weight.requires_grad for weight in module.parameters()):
        raise OthelloError(f"{name} has no weights to learn")
    if set(module.parameters()) & set(again.parameters()):  # they are the user's own weights
        try:
            module = copy.deepcopy(module)
        except Exception as error:
            raise OthelloError(
                f"the built {name} cannot be copied ({describe(error)[:100]}); pass its class, or a"
                " function that builds a new one"
            ) from error
    return module.float().cpu().eval()


@torch.no_grad()
def check_method(
    module: nn.Module, name: str, method: str, inputs: list[Any], shapes: Mapping[str, Shape]
) -> list[torch.Tensor]:
    """Call a method of a user's module, and refuse what training could not learn from.

    Args:
        shapes: the outputs that it must return, by name. Further ones may follow several.
    """
    count, called = len(inputs[0]), f"{name}.{method}"
    wanted = " and ".join(f"{output} {_text(shape)}" for output, shape in shapes.items())
    advice = f"from {' and '.join(_text(x.shape[1:]) for x in inputs)} it must return {wanted}"

    def call(n: int, advice: str) -> list[torch.Tensor]:
        try:
            got = (module if method == "forward" else getattr(module, method))(
                *(x[:n] for x in inputs)
            )
        except Exception as error:
            raise OthelloError(f"{called} fails ({describe(error)}); {advice}") from error
        several = isinstance(got, tuple | list) and len(shapes) > 1
        outputs = list(got)[: len(shapes)] if several else [got]
        found = [tuple(x.shape) if torch.is_tensor(x) else f"a {type(x).__name__}" for x in outputs]
        if len(found) != len(shapes) or not all(
            got[:1] == (n,) and shape in (None, got[1:])
            for got, shape in zip(found, shapes.values(), strict=True)
        ):
            raise OthelloError(
                f"{called} returns {' and '.join(map(str, found))} for n = {n}; {advice}"
            )
        return outputs

    outputs, again = call(count, advice), call(count, advice)
    alone = call(1, "a bare squeeze() drops the axis of a single board, so name the axis in it")
    for kind, output, repeated, first in zip(shapes, outputs, again, alone, strict=True):
        if problem := _problem(kind, output.float(), repeated.float(), first.float()):
            raise OthelloError(f"the {kind} of {called} {problem}")
    return outputs


def _problem(kind: str, output: Any, repeated: Any, first: Any) -> str | None:
    if output.isnan().any():
        return "are NaN"
    if not torch.allclose(output, repeated, atol=1e-5):
        return (
            "are random in evaluation mode; use nn.Dropout, or give functional dropout"
            " training=self.training"
        )
    if not torch.allclose(output[:1], first, rtol=1e-2, atol=1e-3):
        return "depend on the other boards in the batch; check each dim= and any normalisation"
    sums = output.flatten(1).sum(dim=1) if output.ndim > 1 else output
    if kind in ("logits", "Q-values") and (output >= 0).all() and (sums - 1).abs().max() < 1e-4:
        return "are probabilities, which hardly learn here; remove the final softmax"
    if kind in ("values", "rewards") and (largest := output.abs().max()) > _MAX_VALUE:
        return f"reach {largest:.3g}, and must lie between -1 and 1; end with a tanh"
    return None


def _text(shape: Any) -> str:
    return "(n, ...)" if shape is None else str(("n", *shape)).replace("'", "")
