"""A fair queue of background work, shared by every browser session."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from loky import BrokenProcessPool

from hband.dashboard.jobs.worker import Cancelled, Task, Worker, exiting
from hband.errors import HbandError

_log = logging.getLogger(__name__)
_log.addFilter(lambda _: not exiting.is_set())  # jobs cut short then are no fault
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

    def report(self, fraction: float) -> None:
        if self.cancelled:
            raise Cancelled
        self.fraction = fraction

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
        self._worker: Worker | None = None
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

    def _next(self) -> Job:
        with self._changed:
            if last := self._running:
                self._running = None
                if last.owner in self._waiting:  # to the back, behind anyone who came meanwhile
                    self._waiting[last.owner] = self._waiting.pop(last.owner)
            while True:
                self._changed.wait_for(lambda: self._waiting)
                owner, jobs = next(iter(self._waiting.items()))
                job = jobs.popleft()
                if not jobs:
                    del self._waiting[owner]
                if job.task or not self._waiting:  # a cancelled job does not use up a turn
                    self._running = job
                    return job

    def _serve(self) -> None:
        while True:
            self._run(self._next())
            if not self._waiting and not self._keep_warm:
                self._stop()

    def _stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            worker.close()

    def _run(self, job: Job) -> None:
        if not (task := job.task):
            return
        job.started = True
        try:
            if self._worker and not self._worker.responds():
                self._stop()
            self._worker = self._worker or Worker()
            job.finish(self._worker.run(task, job.report))
        except Cancelled:
            job.cancel()
        except HbandError as error:
            job.finish(error=str(error))
        except BrokenProcessPool as error:
            _log.warning("A worker stopped: %s", error.__cause__ or error)
            job.finish(error="The fitting process stopped, perhaps for lack of memory; try again.")
            self._stop()
        except BaseException as error:  # even a task's SystemExit must leave the queue running
            _log.exception("A job failed")
            job.finish(error=f"This failed ({type(error).__name__}); the server's log says why.")

    def _watch(self) -> None:
        """Cancel the jobs of owners who have left."""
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
