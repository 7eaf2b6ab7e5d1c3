"""Run long compiled calls in threads, because Ctrl-C cannot interrupt them in the main thread."""

from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import numpy as np

_POLL_SECONDS = 0.1


def run_interruptibly(
    jobs: Sequence[Callable[[], object]],
    stops: Sequence[np.ndarray],
    *,
    poll: Callable[[], None] = lambda: None,
) -> None:
    """Run jobs in parallel threads, and wait for them.

    Args:
        jobs: One for each thread.
        stops: Arrays of one flag. On Ctrl-C or an error they are set, which must end the jobs.
        poll: Called regularly while waiting. It may raise.
    """
    try:
        with ThreadPoolExecutor(len(jobs)) as pool:
            try:
                running = [pool.submit(job) for job in jobs]
                while True:
                    done, pending = wait(running, _POLL_SECONDS, FIRST_EXCEPTION)
                    if not pending or any(job.exception() for job in done):
                        break
                    poll()
            finally:
                for stop in stops:
                    stop[0] = 1
    finally:
        for stop in stops:
            stop[0] = 0
    for job in running:
        job.result()
