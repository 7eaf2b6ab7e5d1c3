"""Faster convolutions on the CPU for a user's module, which itself stays as it is.

Torch's CPU kernels are much faster with the channels as the last axis in memory, and again in
bfloat16 where the processor has instructions for it. The choice never depends on a timing, so a
seed repeats a run on one machine.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 5e-2}
"""For each precision, the rounding error that is accepted, as a share of the largest output."""


class FastConvolutions(TorchFunctionMode):
    """Within this context and thread, convolutions run channels-last, in the given precision."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.has_convolved = dtype, False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and len(args) > 2 and args[0].ndim == 4 and args[0].is_cpu:
            inputs, weight = (x.to(self.dtype, memory_format=torch.channels_last) for x in args[:2])
            bias, self.has_convolved = None if args[2] is None else args[2].to(self.dtype), True
            args = inputs, weight, bias, *args[3:]
        elif func is torch.nn.functional.linear and args and args[0].dtype == self.dtype:
            args = args[0].float(), *args[1:]  # the heads keep their full precision
        elif func is torch.Tensor.view:  # the usual x.view(n, -1) needs the channels first
            func = torch.Tensor.reshape
        return func(*args, **kwargs or {})


def has_bfloat16() -> bool:
    """Without instructions for it, bfloat16 is far slower than float32."""
    return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def working_precisions(
    outputs: Callable[[], Sequence[torch.Tensor]], train: Callable[[], Any]
) -> list[torch.dtype]:
    """The precisions in which a module trains and gives its usual outputs; the fastest is last."""
    found: list[torch.dtype] = []
    with contextlib.suppress(Exception):  # a module that cannot be converted runs as written
        expected = outputs()
        for dtype in list(TOLERANCES)[: 1 + has_bfloat16()]:
            with FastConvolutions(dtype) as mode:
                pairs = list(zip(outputs(), expected, strict=True))
                train()
            largest = max(float(usual.abs().max()) for _, usual in pairs)
            error = max(float((got - usual).abs().max()) for got, usual in pairs)
            if not (mode.has_convolved and error <= TOLERANCES[dtype] * largest):
                break
            found.append(dtype)
    return found
