"""A fair queue of background work, shared by every browser session."""

import contextlib
import pickle
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hband.dashboard.jobs.worker import CANCEL
from hband.inference.progress import Progress

Task = Callable[[Progress], Any]
# A dropped connection often comes back; a closed tab does not.
_GRACE_SECONDS = 5.0


@dataclass(eq=False)
class Job:
    owner: str
    task: Task | None
    started: bool = False
    fraction: float = 0.0
    result: Any = None
    error: str = ""
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)

    def cancel(self) -> None:
        if not self.finished.is_set():
            self.cancelled = True
            self.finish(error="Cancelled.")

    def finish(self, result: Any = None, error: str = "") -> None:
        if not self.finished.is_set():
            self.result, self.error, self.task = result, error, None
            self.finished.set()


class Lane:
    """One worker process. Owners take turns, a job each, so nobody waits behind another's batch.

    `present` says whether an owner still wants its jobs. With `keep_warm` the process stays,
    holding its compiled models; without, it ends when there is nothing to do.
    """

    def __init__(self, present: Callable[[str], bool], *, keep_warm: bool) -> None:
        self._present, self._keep_warm = present, keep_warm
        self._waiting: dict[str, deque[Job]] = {}
        self._changed = threading.Condition()
        self._running: Job | None = None
        self._process: subprocess.Popen[bytes] | None = None
        for loop in (self._serve, self._watch):
            threading.Thread(target=loop, daemon=True).start()

    def submit(self, owner: str, task: Task) -> Job:
        job = Job(owner, task)
        with self._changed:
            self._waiting.setdefault(owner, deque()).append(job)
            self._changed.notify()
        return job

    @property
    def crowd(self) -> int:
        """How many owners are waiting."""
        return len(self._waiting)

    def _next(self) -> tuple[Job, Task]:
        with self._changed:
            while True:
                if last := self._running:
                    self._running = None
                    if last.owner in self._waiting:  # to the back, behind anyone who came meanwhile
                        self._waiting[last.owner] = self._waiting.pop(last.owner)
                if not self._waiting and self._process and not self._keep_warm:
                    self._stop()
                self._changed.wait_for(lambda: self._waiting)
                owner, jobs = next(iter(self._waiting.items()))
                job = jobs.popleft()
                if not jobs:
                    del self._waiting[owner]
                if task := job.task:
                    return job, task

    def _send(self, message: object) -> None:
        assert self._process and self._process.stdin
        self._process.stdin.write(pickle.dumps(message))
        self._process.stdin.flush()

    def _stop(self) -> None:
        if self._process:
            self._process.kill()
            with contextlib.suppress(OSError):
                self._process.communicate()
        self._process = None

    def _serve(self) -> None:
        while True:
            self._run(*self._next())

    def _run(self, job: Job, task: Task) -> None:
        try:
            if self._process is None or self._process.poll() is not None:
                command = [sys.executable, "-m", "hband.dashboard.jobs.worker"]
                self._process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=Path(__file__).parents[3],
                )
            with self._changed:
                self._send(pickle.dumps(task))
                self._running, job.started = job, True
            assert self._process.stdout
            while (answer := pickle.load(self._process.stdout))[0] == "progress":
                job.fraction = answer[1]
            job.finish(**{answer[0]: answer[1]})
        except (OSError, EOFError, pickle.PickleError):
            self._stop()
            job.finish(error="The fitting process stopped, perhaps for lack of memory; try again.")

    def _watch(self) -> None:
        """Cancel the jobs of owners who have left, and tell the worker of any cancelled job."""
        absent_since: dict[str, float] = {}
        while True:
            time.sleep(0.2)
            with self._changed:
                jobs = [job for queue in self._waiting.values() for job in queue]
                jobs += [self._running] if self._running else []
                absent = {job.owner for job in jobs if not self._present(job.owner)}
                absent_since = {
                    owner: absent_since.get(owner, time.monotonic()) for owner in absent
                }
                for job in jobs:
                    if (
                        job.owner in absent
                        and time.monotonic() - absent_since[job.owner] > _GRACE_SECONDS
                    ):
                        job.cancel()
                if self._running and self._running.cancelled and self._process:
                    with contextlib.suppress(OSError, ValueError):
                        self._send(CANCEL)
