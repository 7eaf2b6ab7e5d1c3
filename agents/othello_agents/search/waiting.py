"""Long compiled calls, which Ctrl-C cannot reach, run in threads while the caller only waits."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

_SECONDS_AWAKE = 0.1


def run_until_stopped(
    jobs: Sequence[Callable[[], object]],
    stops: Sequence[np.ndarray],
    *,
    seconds: float = math.inf,
    waking: Callable[[], None] = lambda: None,
) -> None:
    """Run the jobs side by side. After `seconds`, or on an error, set the flags that end them.

    Args:
        waking: called now and then in the meantime. It may raise.
    """
    deadline = time.monotonic() + seconds
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                running = [pool.submit(job) for job in jobs]
                while (left := deadline - time.monotonic()) > 0:
                    done, pending = wait(running, min(left, _SECONDS_AWAKE), FIRST_EXCEPTION)
                    if not pending or any(job.exception() for job in done):
                        break
                    waking()
            finally:
                for stop in stops:
                    stop[0] = 1
    finally:
        for stop in stops:
            stop[0] = 0
    for job in running:
        job.result()
