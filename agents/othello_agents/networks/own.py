"""Building the torch module that a user gives to a learner."""

import copy
from collections.abc import Callable
from typing import Any

from torch import nn

from othello_gym.errors import OthelloError, describe

TRIAL_BOARDS = 3
"""How many boards to try a module on. No board has this size, so mixed-up axes show."""


def build_module(build: Callable[[], Any], name: str | None) -> nn.Module:
    """A new module in single precision, on the CPU and in evaluation mode."""
    try:
        module = build()
    except Exception as error:
        raise OthelloError(
            f"{name}() fails ({describe(error)}); pass something that builds the network without"
            " arguments, such as its class or a functools.partial"
        ) from error
    if not isinstance(module, nn.Module):
        raise OthelloError(f"{name}() gives a {type(module).__name__}, not a torch module")
    if not any(weight.requires_grad for weight in module.parameters()):
        raise OthelloError(f"{name} has no weights to learn")
    # A copy, in case the user's function returns the same module every time.
    return copy.deepcopy(module).float().cpu().eval()
