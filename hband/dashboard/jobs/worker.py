"""The process that runs the dashboard's fits, so that compiling and sampling never slow a page.

The pool is loky's, which does not run `__main__` again in its process: under Streamlit that is
the dashboard's script. What a pool lacks is added here: progress, and ending with the server.
"""

import contextlib
import math
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing import Pipe
from typing import Any

from loky import BrokenProcessPool, ProcessPoolExecutor

from hband.inference.progress import Progress, silent

Task = Callable[[Progress], Any]
_REPORT_SECONDS = 0.05
exiting = threading.Event()  # the server is ending, and so are its workers
_server: Any  # in the worker, its end of the pipe for progress


class Cancelled(BaseException):
    """Raised from a Progress. It is no Exception, so that a task cannot swallow it by accident."""


class Worker:
    """A pool of one process, which is kept from task to task."""

    def __init__(self) -> None:
        reports, self._reporter = Pipe()
        self._lifeline, self._held = Pipe(duplex=False)
        self._progress: Progress = silent
        self._pool = ProcessPoolExecutor(
            max_workers=1,
            initializer=_prepare,
            initargs=(self._reporter, self._lifeline),
            env={"PYTHONSAFEPATH": "1"},  # a user's signal.py must not stand in for Python's
        )
        threading.Thread(target=self._relay, args=(reports,), daemon=True).start()
        self._pool.submit(int)  # starts the process, and registers loky's own exit hook
        # That hook waits for the running task, and precedes `atexit`. This one precedes it.
        threading._register_atexit(_end_now, self._held)  # type: ignore[attr-defined]

    def run(self, task: Task, progress: Progress) -> Any:
        """Call `task` in the process. `progress` is called here, and may raise Cancelled."""
        self._progress = progress
        try:
            return self._pool.submit(_run, task).result()
        finally:
            self._progress = silent

    def responds(self) -> bool:
        """False once the process has died, as it may while idle."""
        try:
            self._pool.submit(int).result()
        except BrokenProcessPool:
            return False
        return True

    def close(self) -> None:
        self._pool.shutdown()
        for end in (self._reporter, self._lifeline, self._held):
            end.close()

    def _relay(self, reports: Any) -> None:
        with reports, contextlib.suppress(EOFError, OSError):
            while True:
                fraction = reports.recv()
                try:
                    self._progress(fraction)
                except Cancelled:
                    reports.send(False)
                else:
                    reports.send(True)


def _end_now(lifeline: Any) -> None:
    exiting.set()
    lifeline.close()


def _prepare(server: Any, lifeline: Any) -> None:
    global _server
    _server = server
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    if hasattr(os, "nice"):
        os.nice(10)  # pages come first
    # With this thread running, a batch of spectra does not fork processes of its own.
    threading.Thread(target=_end_with_server, args=(lifeline,), daemon=True).start()


def _end_with_server(lifeline: Any) -> None:
    """Nothing is ever sent: the wait ends when the server's end closes, even by SIGKILL."""
    try:
        lifeline.recv()
    finally:
        os._exit(0)


def _run(task: Task) -> Any:
    reported = -math.inf

    def progress(fraction: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            _server.send(fraction)
            if not _server.recv():
                raise Cancelled
            reported = time.monotonic()

    return task(progress)
