"""The queue behind the dashboard, with a real worker process."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace
from functools import partial

import pytest

from hband.dashboard.jobs import background, warming
from hband.dashboard.jobs.queue import Lane
from hband.errors import HbandError
from hband.relations import paper
from hband.relations.settings import relation_problem


def finished(job):
    assert job.finished.wait(60)
    return job


def running(lane, owner):
    def endless(progress):
        while True:
            progress(0.5)
            time.sleep(0.01)

    job = lane.submit(owner, endless)
    while job.fraction != 0.5:
        assert not job.finished.wait(0.01)
    return job


def result(lane, task):
    job = finished(lane.submit("bob", task))
    assert not job.error
    return job.result


def pid(lane):
    return result(lane, lambda _: os.getpid())


def wait_until_gone(process):
    for _ in range(3000):
        try:
            os.kill(process, 0)
        except ProcessLookupError:
            return
        time.sleep(0.01)
    pytest.fail("the worker is still there")


@pytest.fixture(scope="module")
def lane():
    return Lane(lambda owner: True)


def test_owners_take_turns(lane):
    first = running(lane, "ann")
    jobs = [lane.submit(who, lambda _: time.monotonic_ns()) for who in ("ann", "ann", "bob", "bob")]
    first.cancel()
    assert sorted(range(4), key=lambda i: finished(jobs[i]).result) == [2, 0, 3, 1]


def test_two_workers_run_at_once_and_each_does_a_chore(tmp_path):
    lane = Lane(bool, workers=2)
    jobs = [running(lane, "ann"), running(lane, "ann")]
    lane.when_idle(lambda _: (tmp_path / str(os.getpid())).touch())
    waiting = lane.submit("bob", lambda _: (tmp_path / str(os.getpid())).exists())
    for job in jobs:
        job.cancel()
    assert finished(waiting).result is False  # a job goes before a chore
    for _ in range(3000):
        if len(list(tmp_path.iterdir())) == 2:
            return
        time.sleep(0.01)
    pytest.fail("a worker did not do the chore")


def test_cancel_frees_the_worker_and_keeps_it_warm(lane):
    before, job = pid(lane), running(lane, "ann")
    job.cancel()
    assert pid(lane) == before != os.getpid()
    assert (job.result, job.error) == (None, "Cancelled.")


def test_a_second_process_starts_only_when_the_first_is_busy():
    lane = Lane(bool, idle_seconds=60, workers=2)
    first = pid(lane)
    for _ in range(3):
        time.sleep(0.2)
        assert pid(lane) == first
    time.sleep(0.2)
    job = running(lane, "ann")
    assert pid(lane) != first
    job.cancel()


def test_a_closed_tabs_jobs_end(monkeypatch):
    monkeypatch.setattr("hband.dashboard.jobs.queue._GRACE_SECONDS", 0)
    present = {"ann", "bob"}
    lane = Lane(present.__contains__, idle_seconds=0.1)
    jobs = [running(lane, "ann"), lane.submit("ann", lambda _: 1)]
    present.remove("ann")
    assert [finished(job).error for job in jobs] == ["Cancelled."] * 2
    wait_until_gone(pid(lane))


def test_a_failed_job_does_not_stop_the_queue(lane):
    def refuse(_):
        raise HbandError("Too few stars.")

    lock = threading.Lock()  # cannot be pickled
    for task, message in [
        (lambda _: lock.locked(), "This failed (TypeError)"),
        (lambda _: threading.Lock(), "This failed ("),
        (lambda _: sys.exit(1), "This failed (SystemExit)"),
        (refuse, "Too few stars."),
        (lambda _: os.kill(os.getpid(), signal.SIGKILL), "The fitting process stopped"),
    ]:
        job = lane.submit("ann", task)
        assert result(lane, lambda _: 42) == 42
        assert finished(job).error.startswith(message)


def test_a_worker_that_dies_while_idle_costs_no_job(lane):
    before = pid(lane)
    os.kill(before, signal.SIGKILL)
    assert pid(lane) != before


def test_a_worker_yields_to_pages_and_has_the_thread_that_stops_batches_forking(lane):
    assert result(lane, lambda _: os.nice(0)) == min(os.nice(0) + 10, 19)
    assert result(lane, lambda _: threading.active_count()) > 1


@pytest.mark.slow
def test_a_worker_that_has_practised_imports_nothing_for_its_first_fit(giants, monkeypatch):
    lane = Lane(bool)
    monkeypatch.setattr(background, "_submit", lambda owner, task, quick: lane.submit("bob", task))
    result(lane, partial(warming._practise, False))
    before = result(lane, lambda _: set(sys.modules))
    relation = replace(paper.single_line("teff", "CO162"), lines=("CO162", "Al167"))
    assert finished(background.fit_job(relation_problem(giants, relation), start=True)).result
    assert result(lane, lambda _: set(sys.modules)) == before and "streamlit" not in before


@pytest.mark.parametrize("groups", [False, True])
def test_a_worker_practises_on_the_model_that_was_just_compiled(monkeypatch, groups):
    """With any other it would compile, and keep a user's fit waiting."""

    def asked_for(*key):
        raise LookupError(key)

    monkeypatch.setattr("hband.relations.sample.compiled_model", asked_for)
    monkeypatch.setattr(warming, "compiled_model", asked_for)
    keys = []
    for step in (warming._compile, warming._practise):
        with pytest.raises(LookupError) as raised:
            step(groups, lambda _: None)
        keys.append(raised.value.args)
    assert keys[0] == keys[1]


SERVER = """
import sys, time
from hband.dashboard.jobs.queue import Lane
print("main", flush=True)
lane = Lane(bool)
lane.submit("ann", lambda _: (print("busy", flush=True), time.sleep(100)))
sys.stdin.read()
"""


@pytest.mark.parametrize("killed", [True, False])
def test_a_busy_worker_ends_with_the_server_and_never_runs_its_script(tmp_path, killed):
    script = tmp_path / "server.py"
    script.write_text(SERVER)
    server = subprocess.Popen(
        [sys.executable, script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert [server.stdout.readline() for _ in range(2)] == ["main\n", "busy\n"]
    if killed:
        server.kill()
    # The worker shares this output, which therefore ends only when both have.
    assert server.communicate(timeout=30)[0] == ""
