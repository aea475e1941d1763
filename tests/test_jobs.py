"""The queue behind the dashboard, with a real worker process."""

from functools import partial

import pytest

import hband
from hband.api import solve
from hband.dashboard.jobs.queue import Lane
from hband.inference.nuts import Sampler
from hband.joint.settings import Joint, joint_problem
from hband.relations.settings import Relation, relation_problem


def fit_task(**sampler):
    return partial(
        solve,
        relation_problem(
            hband.sample_catalog(), Relation("teff", ("CO162",), sampler=Sampler(**sampler))
        ),
    )


def long_task():
    return partial(solve, joint_problem(hband.sample_catalog(), Joint()))


def finished(job):
    assert job.finished.wait(300)
    return job


@pytest.fixture
def present():
    return {"ann", "bob"}


@pytest.fixture
def lane(present):
    return Lane(present.__contains__, keep_warm=False)


def test_nobody_waits_behind_anothers_batch(lane):
    batch = [lane.submit("ann", fit_task(seed=seed, draws=20_000)) for seed in range(4)]
    assert finished(lane.submit("bob", fit_task())).result.converged
    assert not batch[-1].finished.is_set()
    assert [finished(job).result.settings.sampler.seed for job in batch] == [0, 1, 2, 3]


def test_cancel_frees_the_worker(lane):
    job, following = lane.submit("ann", long_task()), lane.submit("bob", fit_task())
    while not job.fraction:
        assert not job.finished.wait(0.05)
    job.cancel()
    assert finished(following).result.converged
    assert job.result is None and job.fraction < 0.9


def test_a_closed_tabs_jobs_end(lane, present):
    jobs = [lane.submit("ann", long_task()) for _ in range(2)]
    present.remove("ann")
    assert [finished(job).error for job in jobs] == ["Cancelled."] * 2
