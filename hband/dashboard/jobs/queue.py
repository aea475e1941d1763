"""A fair queue of background work, shared by every browser session."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from hband.dashboard.jobs.worker import Cancelled, Task, Worker, WorkerStoppedError
from hband.errors import HbandError

_log = logging.getLogger(__name__)
_NICENESS = 10  # pages come first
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


@dataclass(eq=False)
class _Seat:
    """One of a lane's processes, and what it is doing."""

    worker: Worker | None = None
    running: Job | None = None
    chores: deque[Task] = field(default_factory=deque)

    def stop(self) -> None:
        worker, self.worker = self.worker, None
        if worker:
            worker.close()

    def run(self, job: Job) -> None:
        if not (task := job.task):
            return
        job.started = True
        try:
            if self.worker and not self.worker.responds():
                self.stop()
            self.worker = self.worker or Worker(_NICENESS)
            job.finish(self.worker.run(task, job.report))
        except Cancelled:
            job.cancel()
        except HbandError as error:
            job.finish(error=str(error))
        except WorkerStoppedError as error:
            _log.warning("A worker stopped: %s", error)
            job.finish(error="The fitting process stopped, perhaps for lack of memory; try again.")
            self.stop()
        except BaseException as error:  # even a task's SystemExit must leave the queue running
            _log.exception("A job failed")
            job.finish(error=f"This failed ({type(error).__name__}); the server's log says why.")


class Lane:
    """Worker processes. Owners take turns, a job each, so nobody waits behind another's batch.

    `present` says whether an owner still wants its jobs. A process stays, holding its libraries
    and compiled models, until it has been idle for `idle_seconds`; by default, for good.
    """

    def __init__(
        self, present: Callable[[str], bool], *, idle_seconds: float | None = None, workers: int = 1
    ) -> None:
        self._present, self._idle_seconds = present, idle_seconds
        self._waiting: dict[str, deque[Job]] = {}
        self._changed = threading.Condition()
        self._seats = [_Seat() for _ in range(workers)]
        for seat in self._seats:
            threading.Thread(target=self._serve, args=(seat,), daemon=True).start()
        threading.Thread(target=self._watch, daemon=True).start()

    def submit(self, owner: str, task: Task) -> Job:
        job = Job(owner, task)
        with self._changed:
            self._waiting.setdefault(owner, deque()).append(job)
            self._changed.notify_all()
        return job

    def when_idle(self, chore: Task) -> None:
        """Have every worker do this once, when no job is waiting."""
        with self._changed:
            for seat in self._seats:
                seat.chores.append(chore)
            self._changed.notify_all()

    @property
    def crowd(self) -> int:
        """How many owners are waiting."""
        return len(self._waiting)

    def _has_work(self, seat: _Seat) -> bool:
        """A process takes seconds to start, so none is started while another is free."""
        free = any(other.worker and not other.running for other in self._seats)
        return bool(seat.chores or (self._waiting and (seat.worker or not free)))

    def _next(self, seat: _Seat) -> Job | None:
        """None once the seat has been idle for too long."""
        with self._changed:
            if seat.running:
                owner, seat.running = seat.running.owner, None
                if owner in self._waiting:  # to the back, behind anyone who came meanwhile
                    self._waiting[owner] = self._waiting.pop(owner)
            patience = self._idle_seconds if seat.worker else None
            while self._changed.wait_for(lambda: self._has_work(seat), patience):
                if not self._waiting:
                    return Job("", seat.chores.popleft())
                owner, jobs = next(iter(self._waiting.items()))
                job = jobs.popleft()
                if not jobs:
                    del self._waiting[owner]
                if job.task or not self._waiting:  # a cancelled job does not use up a turn
                    seat.running = job
                    self._changed.notify_all()
                    return job
            return None

    def _serve(self, seat: _Seat) -> None:
        while True:
            if job := self._next(seat):
                seat.run(job)
                del job  # with its result, which only its owner should keep
            else:
                seat.stop()

    def _watch(self) -> None:
        """Cancel the jobs of owners who have left."""
        absent_since: dict[str, float] = {}
        while True:
            time.sleep(0.2)
            with self._changed:
                jobs = [job for queue in self._waiting.values() for job in queue]
                jobs += [seat.running for seat in self._seats if seat.running]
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
