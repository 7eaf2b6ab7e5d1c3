"""Keeps training and the caller's program out of each other's global state."""

import contextlib
import random
from collections.abc import Iterator

import numpy as np
import torch

from othello_gym.errors import OthelloError, describe

DeviceLike = str | torch.device

_CPU = torch.device("cpu")


def find_device(name: DeviceLike) -> torch.device:
    """As in Stable-Baselines3: "auto" and "cuda" mean CUDA where there is one, and else the CPU."""
    try:
        device = torch.device("cuda" if name == "auto" else name)
        if device.type == "cuda" and not torch.cuda.is_available():
            device = _CPU
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = describe(error).partition(". ")[0][:120]
        raise OthelloError(
            f"torch cannot use the device {name!r} here ({cause}); valid: auto, cpu, cuda, mps"
        ) from None
    return device


@contextlib.contextmanager
def seeded(seed: int | None, device: torch.device = _CPU) -> Iterator[None]:
    """Seed the global generators of Python, numpy and torch, and afterwards put them back."""
    seed = int(np.random.default_rng().integers(2**32) if seed is None else seed)
    legacy = np.random.mtrand  # numpy's global generator, which other people's code draws from
    python_state, numpy_state = random.getstate(), legacy.get_state()
    torch_state = torch.get_rng_state()
    accelerator = None if device.type == "cpu" else torch.get_device_module(device)
    device_state = accelerator and accelerator.get_rng_state(device)
    try:
        random.seed(seed)
        legacy.seed(seed)
        torch.default_generator.manual_seed(seed)
        if accelerator:
            accelerator.set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield
    finally:
        random.setstate(python_state)
        legacy.set_state(numpy_state)
        torch.set_rng_state(torch_state)
        if accelerator:
            accelerator.set_rng_state(device_state, device)


@contextlib.contextmanager
def building(seed: int | None) -> Iterator[None]:
    """Modules built here get single precision on the CPU, and weights from this seed alone."""
    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with seeded(seed), _CPU:
            yield
    finally:
        torch.set_default_dtype(default)
