"""A few long tasks at once. NumPy and the sampler leave Python's lock, so threads do."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from functools import partial

from hband.inference.progress import Progress
from hband.io.threads import one_blas_thread


def side_by_side[T](tasks: Sequence[Callable[[Progress], T]], progress: Progress) -> list[T]:
    """Their results, in order. If one fails, or `progress` raises, the rest stop."""
    fractions, stopped = [0.0] * len(tasks), threading.Event()

    def report(index: int, fraction: float) -> None:
        if stopped.is_set():
            raise CancelledError
        fractions[index] = fraction

    with one_blas_thread(), ThreadPoolExecutor(len(tasks) or 1) as pool:
        try:
            futures = [pool.submit(task, partial(report, i)) for i, task in enumerate(tasks)]
            while True:
                done, running = wait(futures, 0.1, FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                progress(sum(fractions) / len(tasks))
        finally:
            stopped.set()
