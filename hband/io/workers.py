"""Work shared among processes that end with the one that started them, however it ends.

They are loky's: started afresh, which is safe beside threads, and without running `__main__` again.
"""

import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from multiprocessing import Pipe, current_process
from typing import Any

from threadpoolctl import threadpool_limits

from hband.errors import HbandError, quietly

_MOST_WORKERS = 4  # each holds its own libraries, about 200 MB
_work: Callable[[Any], Any]  # in a worker


def worker_count() -> int:
    from loky import cpu_count

    # A worker of a multiprocessing pool may not start processes.
    return 1 if current_process().daemon else min(int(cpu_count()), _MOST_WORKERS)


def in_workers[T, R](work: Callable[[T], R], tasks: Iterable[T]) -> Generator[R]:
    """`map(work, tasks)`. `work` goes to each worker once, and tasks only as they are needed."""
    from loky import BrokenProcessPool, ProcessPoolExecutor

    count, pending = worker_count(), deque[Any]()
    lifeline, held = Pipe(duplex=False)
    pool = ProcessPoolExecutor(
        count,
        initializer=_prepare,
        initargs=(work, lifeline),
        env={"PYTHONSAFEPATH": "1"},  # a user's signal.py must not stand in for Python's
    )
    with lifeline, held, pool:
        try:
            for task in tasks:
                pending.append(pool.submit(_run, task))
                if len(pending) > 2 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        except BrokenProcessPool as error:
            raise HbandError("A worker process was ended, perhaps for lack of memory.") from error
        finally:
            for future in pending:
                future.cancel()


def end_with_parent(lifeline: Any) -> None:
    """Nothing is ever sent: the wait ends when the parent's end closes, even by SIGKILL."""

    def wait() -> None:
        try:
            lifeline.recv()
        finally:
            os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=wait, daemon=True).start()


def _prepare(work: Callable[[Any], Any], lifeline: Any) -> None:
    global _work
    _work = work
    end_with_parent(lifeline)
    threadpool_limits(1)


def _run(task: Any) -> Any:
    with quietly():
        return _work(task)
