"""A process that runs the dashboard's fits, so that compiling and sampling never slow a page.

It is a plain child, with pickles on its standard input and output. A library's pool would need
named semaphores, which outlive a server that is killed, and has no way to report progress.
"""

import _thread
import contextlib
import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from typing import IO, Any

import cloudpickle

from hband.inference.progress import Progress

Task = Callable[[Progress], Any]
# glibc gives new threads heaps of their own, up to eight a core, and each keeps its peak size.
MALLOC_ARENAS = 2
_REPORT_SECONDS = 0.05
_TIDYING_SECONDS = 2.0
_START = (
    f"import sys; sys.path[:] = sys.argv[2:]; import {__name__} as w; w.serve(int(sys.argv[1]))"
)


class Cancelled(BaseException):
    """Raised from a Progress. It is no Exception, so that a task cannot swallow it by accident."""


class WorkerStoppedError(Exception):
    """The process has died."""


def _send(stream: IO[bytes], message: Any) -> None:
    """Pickled twice, so that a message which cannot be written or read spoils no other."""
    pickle.dump(cloudpickle.dumps(message), stream)
    stream.flush()


class Worker:
    """One process, kept from task to task. It yields to the pages by `niceness`."""

    def __init__(self, niceness: int) -> None:
        self._process: Any = subprocess.Popen(
            [sys.executable, "-c", _START, str(niceness), *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"MALLOC_ARENA_MAX": str(MALLOC_ARENAS), **os.environ},
            process_group=0,  # Ctrl-C is the server's to handle
        )

    def run(self, task: Task, progress: Progress) -> Any:
        """Call `task` in the process. `progress` is called here, and may raise Cancelled."""
        kind, value = self._ask(task)
        while kind == "progress":
            try:
                progress(value)
            except Cancelled:
                kind, value = self._ask(False)
            else:
                kind, value = self._ask(True)
        if kind == "error":
            error, trace = value
            raise error from RuntimeError(f"In the worker:\n{trace}")
        return value

    def _ask(self, message: Any) -> Any:
        try:
            _send(self._process.stdin, message)
            reply = pickle.load(self._process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise WorkerStoppedError(f"exit status {self._process.wait()}") from error
        return pickle.loads(reply)

    def responds(self) -> bool:
        """False once the process has died, as it may while idle."""
        try:
            self._ask(bool)
        except WorkerStoppedError:
            return False
        return True

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            pass  # leaving closes the pipes, and waits


def serve(niceness: int) -> None:
    """The process's own loop. It ends when its input closes, even by the server's SIGKILL."""
    if hasattr(os, "nice"):
        os.nice(niceness)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a task prints must not pass for a reply
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    reported = -math.inf

    def progress(fraction: float) -> None:
        nonlocal reported
        if time.monotonic() - reported > _REPORT_SECONDS:
            _send(replies, ("progress", fraction))
            if not pickle.loads(inbox.get()):
                raise Cancelled
            reported = time.monotonic()

    def run_next() -> None:
        try:
            _send(replies, ("result", pickle.loads(inbox.get())(progress)))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            _send(replies, ("error", (error, traceback.format_exc())))

    try:
        threading.Thread(target=_listen, args=(inbox,), daemon=True).start()
        while True:
            reported = -math.inf
            run_next()
    finally:
        os._exit(0)


def _listen(inbox: queue.SimpleQueue[bytes]) -> None:
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    # Interrupted, a task removes its locks and unfinished files. Its complaints are no news.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    _thread.interrupt_main()
    inbox.put(b"")  # wakes an idle loop
    time.sleep(_TIDYING_SECONDS)
    os._exit(0)
