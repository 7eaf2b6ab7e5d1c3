"""Keeps training and the caller's program out of each other's global state.

Torch is used only if the program has imported it, since our compiled networks do without.
"""

import contextlib
import random
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

from othello_gym.errors import OthelloError, describe


def find_device(name: Any) -> Any:
    """As in Stable-Baselines3: "auto" and "cuda" mean CUDA where there is one, and else the CPU."""
    import torch

    try:
        device = torch.device("cuda" if name == "auto" else name)
        if device.type == "cuda" and not torch.cuda.is_available():
            device = torch.device("cpu")
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        cause = describe(error).partition(". ")[0][:120]
        raise OthelloError(
            f"torch cannot use the device {name!r} here ({cause}); valid: auto, cpu, cuda, mps"
        ) from None
    return device


def seed_globally(seed: int | None, device: Any = None) -> None:
    """Seed the global generators of Python, numpy and torch; with None, unpredictably."""
    seed = int(np.random.default_rng().integers(2**32) if seed is None else seed)
    random.seed(seed)
    np.random.mtrand.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        if device is not None and device.type != "cpu":
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)


@contextlib.contextmanager
def seeded(seed: int | None, device: Any = None) -> Iterator[None]:
    """Seed the global generators, and afterwards put them back."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.mtrand.set_state, np.random.mtrand.get_state())
        if torch := sys.modules.get("torch"):
            others = [] if device is None or device.type == "cpu" else [device]
            kind = device.type if others else "cuda"
            stack.enter_context(torch.random.fork_rng(others, device_type=kind))
        seed_globally(seed, device)
        yield


@contextlib.contextmanager
def building(seed: int | None) -> Iterator[None]:
    """Modules built here get single precision on the CPU, and weights from this seed alone."""
    import torch

    default = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with seeded(seed), torch.device("cpu"):
            yield
    finally:
        torch.set_default_dtype(default)


@contextlib.contextmanager
def single_threaded() -> Iterator[None]:
    """Within this block, torch computes with one core in the calling thread."""
    with contextlib.ExitStack() as stack:
        if (torch := sys.modules.get("torch")) and torch.get_num_threads() > 1:
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        yield
