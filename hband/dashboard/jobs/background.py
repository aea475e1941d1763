"""A session's background jobs: ask for a result, and show progress until it is there."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import streamlit as st

from hband.api import ready_made
from hband.dashboard import internals, state
from hband.dashboard.jobs import warming
from hband.dashboard.jobs.fitting import solve_and_score
from hband.dashboard.jobs.queue import Job, Lane
from hband.dashboard.jobs.worker import Task
from hband.dashboard.text import escaped
from hband.dashboard.widgets import remembered
from hband.inference.fitted import Problem
from hband.inference.progress import silent
from hband.io.files import File
from hband.joint.settings import Joint

# Fits of more stars than this wait for a click, and queue apart from the quick ones.
QUICK_STARS = 3000
_BULKY_BYTES = 3_000_000
_EARLIER_FITS_KEPT = 40
_SERVER = "server"


def _present(owner: str) -> bool:
    return owner == _SERVER or internals.is_connected(owner)


_QUICK = Lane(_present, workers=2)
_SLOW = Lane(_present, idle_seconds=120, workers=2)


def _submit(owner: str, task: Task, quick: bool) -> Job:
    return (_QUICK if quick else _SLOW).submit(owner, task)


@cache
def warm_up() -> None:
    """Once for a server."""
    warming.start(_QUICK)


def _slot_jobs() -> dict[str, Job]:
    jobs: dict[str, Job] = st.session_state.setdefault("slot_jobs", {})
    return jobs


def _fit_jobs() -> dict[str, Job]:
    """By their problem's key, so that going back needs no refit. They go with their catalog."""
    return remembered("fit_jobs", state.working().file, dict[str, Job])


def _request(
    jobs: dict[str, Job], key: str, task: Task, *, start: bool, quick: bool, again: bool
) -> Job | None:
    """The job under `key`. `start` begins it if need be; `again` retries it too."""
    job = jobs.pop(key, None)
    if (job is None and (start or again)) or (job and job.error and again):
        job = _submit(internals.session_id() or _SERVER, task, quick)
    if job:
        jobs[key] = job  # the most recently wanted come last
    return job


def _forget(stale: list[Job], asked: list[Job]) -> None:
    """Drop the `stale` fits, and the oldest of those that are not `asked` for now."""
    jobs = _fit_jobs()
    earlier = [job for job in jobs.values() if job.finished.is_set() and job not in asked]
    unwanted = {*stale, *earlier[:-_EARLIER_FITS_KEPT]}
    for key in [key for key, job in jobs.items() if job in unwanted]:
        del jobs[key]


def is_quick(problem: Problem[Any]) -> bool:
    return len(problem.stars) <= QUICK_STARS and not isinstance(problem.settings, Joint)


def fit_job(problem: Problem[Any], *, start: bool, again: bool = False) -> Job | None:
    """A shipped fit comes back finished. `start` applies only to quick fits."""
    if fit := ready_made(problem):
        job = Job(_SERVER, None)
        job.finish(fit)
        return job
    quick = is_quick(problem)
    task = partial(solve_and_score, problem)
    return _request(_fit_jobs(), problem.key, task, start=start and quick, quick=quick, again=again)


def follow(
    slot: str,
    jobs: Sequence[Job | None],
    what: str,
    *,
    wait: float = 1.5,
    cancel: bool = True,
    spare: Sequence[Job] = (),
) -> list[Any]:
    """The results so far, with progress and Cancel while any are missing.

    Jobs that this `slot` asked for before and no longer wants are dropped from the queue,
    except those to `spare`.
    """
    asked = [job for job in jobs if job]
    before = st.session_state.get(f"following_{slot}", [])
    stale = [job for job in before if job not in asked and job not in spare and not job.started]
    for job in stale:
        job.cancel()
    _forget(stale, asked)
    pending = [job for job in asked if not job.finished.is_set()]
    st.session_state[f"following_{slot}"] = pending
    if pending and pending[-1] not in before:
        # Most fits end within this, and the page is then drawn once, complete.
        pending[-1].finished.wait(wait if len(pending) <= 3 else 0)
    done = [job for job in asked if job.finished.is_set()]
    if len(done) < len(asked):
        # Each look costs the server a script run, so in a crowd everyone looks less often.
        pace = max(0.4, 0.15 * (_QUICK.crowd + _SLOW.crowd))
        st.fragment(_progress, run_every=pace)(slot, asked, len(done), what, cancel)
    for message in dict.fromkeys(job.error for job in done if job.error):
        (st.info if message == "Cancelled." else st.error)(escaped(message))
    return [job.result for job in done if not job.error]


def is_bulky(files: list[File]) -> bool:
    return (
        len(files) > 20
        or any(x.name.lower().endswith((".zip", ".gz")) for x in files)
        or sum(len(x.fetch()) for x in files) > _BULKY_BYTES
    )


def computed(
    slot: str,
    inputs: object,
    task: Task,
    what: str,
    *,
    heavy: bool = True,
    quick: bool = False,
    start: bool = True,
    again: bool = False,
) -> Any:
    """The task's result for these inputs, or None while heavy work is under way or not begun.

    A slot holds one result, so new inputs end the job of the old. A `quick` job queues with the
    small fits, whose workers are already running.
    """

    def renew() -> Any:
        if earlier := _slot_jobs().pop(slot, None):
            earlier.cancel()
        return task(silent) if not heavy else ""

    result = remembered(f"computed_{slot}", (inputs, heavy), renew)
    if not heavy:
        return result
    job = _request(_slot_jobs(), slot, task, start=start, quick=quick, again=again)
    done = follow(slot, [job], what)
    if job and job.cancelled and st.button("Start again", f"again_{slot}"):
        _request(_slot_jobs(), slot, task, start=True, quick=quick, again=True)
        st.rerun()
    return done[0] if done else None


def _progress(slot: str, jobs: list[Job], shown: int, what: str, cancel: bool) -> None:
    if sum(job.finished.is_set() for job in jobs) > shown:
        st.rerun()
    fraction = sum(1.0 if job.finished.is_set() else job.fraction for job in jobs) / len(jobs)
    if fraction:
        text = f"{what}: {fraction:.0%}"
    elif any(job.started for job in jobs):
        text = f"{what}: starting. A model compiles once on each computer, in a minute or so."
    else:
        text = f"{what}: waiting its turn."
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(fraction, 1.0), text)
        if cancel and st.button("Cancel", key=f"cancel_{slot}", icon=":material/stop:"):
            for job in jobs:
                job.cancel()
            st.rerun()
