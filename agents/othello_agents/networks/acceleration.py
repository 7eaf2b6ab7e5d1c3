"""Faster layers on the CPU for any torch module, which itself stays as it is.

Convolutions are much faster with the channels as the last axis in memory. They and large dense
layers are faster again in bfloat16, where the processor has instructions for it. The choice never
depends on a timing, so a seed repeats a run on one machine.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_TOLERANCES = {torch.float32: 1e-4, torch.bfloat16: 5e-2}  # as shares of the largest output
_LARGE = 8192  # weights; a smaller dense layer, such as a value head, stays in float32


class FastLayers(TorchFunctionMode):
    """Within this context and thread, the layers that take the time run in the given precision."""

    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.has_helped = dtype, False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.conv2d and len(args) > 2 and args[0].ndim == 4 and args[0].is_cpu:
            planes = (x.to(self.dtype, memory_format=torch.channels_last) for x in args[:2])
            args, self.has_helped = (*planes, *_cast(args[2:], self.dtype)), True
        elif func is torch.nn.functional.linear and len(args) > 1 and args[0].is_cpu:
            dtype = self.dtype if args[1].numel() >= _LARGE and not kwargs else torch.float32
            self.has_helped |= dtype != torch.float32
            return func(*_cast(args, dtype), **kwargs or {}).float()
        elif func is torch.Tensor.view:  # the usual x.view(n, -1) needs the channels first
            func = torch.Tensor.reshape
        return func(*args, **kwargs or {})


@contextlib.contextmanager
def without_denormals() -> Iterator[None]:
    """Within this context and thread, numbers below about 1e-38 count as 0 in float32.

    Saturated units produce many of them, and Intel's processors are very slow with each one.
    """
    was_flushing = sys.float_info.min / 2 == 0
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


def working_precisions(
    outputs: Callable[[], Sequence[torch.Tensor]], train: Callable[[], Any]
) -> list[torch.dtype]:
    """The precisions that speed a module up, and in which it trains and gives its usual outputs."""
    found, expected = [], outputs()
    largest = max(float(usual.abs().max()) for usual in expected)
    for dtype in (torch.float32, *own_precisions()):
        # A module that cannot be converted runs as it is written.
        with contextlib.suppress(Exception), FastLayers(dtype) as mode:
            errors = [float((a - b).abs().max()) for a, b in zip(outputs(), expected, strict=True)]
            train()
            if mode.has_helped and max(errors) <= _TOLERANCES[dtype] * largest:
                found.append(dtype)
    return found


@functools.cache
def own_precisions() -> tuple[torch.dtype, ...]:
    """Those for our networks. Without instructions for it, bfloat16 is far slower than float32."""
    return (torch.bfloat16,) * bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def _cast(values: Sequence[Any], dtype: torch.dtype) -> list[Any]:
    return [x.to(dtype) if torch.is_tensor(x) else x for x in values]
