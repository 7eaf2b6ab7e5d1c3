"""Compiled players that other kernels can call, through a function pointer.

A policy is a plain function `(requests, count, size, arguments)` of addresses and integers. It
answers `count` requests by filling in each one's `action`, and draws all its randomness from the
request's `seed`, which is 64 random bits. The environments run such opponents without
returning to Python.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from othello_gym.engine.compiler import kernel
from othello_gym.engine.pointers import address_of, call

REQUEST = np.dtype([(name, np.int64) for name in ("own", "other", "seed", "action")])


class Policy:
    """A policy with its arguments: integers, and arrays, which it receives as addresses.

    The arrays may be scratch memory, so one thread at a time uses a `Policy`. A compiled call
    cannot be interrupted, so at most `max_batch` requests go into one.
    """

    def __init__(
        self, function: Callable[..., None], *arguments: Any, max_batch: int = 2**30
    ) -> None:
        self.max_batch = max_batch
        self.arguments = arguments
        words = [a.ctypes.data if isinstance(a, np.ndarray) else a for a in arguments]
        self._words = np.array(words, np.int64)
        self.address: int = address_of(function, types.void)
        self.arguments_address: int = self._words.ctypes.data

    def answer(self, requests: np.ndarray, size: int) -> None:
        """Fill in the actions of a contiguous array of `REQUEST`."""
        for start in range(0, len(requests), self.max_batch):
            some = requests[start : start + self.max_batch]
            ask(self.address, self.arguments_address, some, len(some), size)


@kernel
def ask(address: int, arguments_address: int, requests: np.ndarray, count: int, size: int) -> None:
    """Have a policy answer the first `count` requests."""
    call(address, (requests.ctypes.data, count, size, arguments_address), None)
