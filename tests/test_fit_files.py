"""Saved fits: ArviZ opens them, old ones stay readable, and no write half-happens."""

import json
import os
import runpy
import subprocess
import sys
from dataclasses import replace
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

import hband
from hband import samples
from hband.api import ready_made, ready_made_name, solve
from hband.inference.results import RESULTS
from hband.io import fitfile
from hband.io.files import File
from hband.joint.settings import Joint, joint_problem
from hband.relations.settings import Relation

FORMATS = Path(__file__).with_name("fit_formats")


@pytest.fixture(scope="module")
def fit():
    return hband.fit(hband.sample_catalog(), lines="CO162", feh_range=(-1, 1), exclude=["HD124897"])


def test_a_fit_comes_back_whole(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = hband.load_fit(tmp_path / "fit.nc")
    loaded.save(tmp_path / "fit.nc")  # over the file that it came from
    assert (loaded.settings, loaded.diagnostics, loaded.scores) == (
        fit.settings,
        fit.diagnostics,
        fit.scores,
    )
    assert loaded.stars.equals(fit.stars) and loaded.summary().equals(fit.summary())
    assert loaded.settings.cuts.exclude == ("HD124897",)


@pytest.mark.slow
def test_arviz_opens_it(giants, tmp_path):
    import arviz

    fit = hband.fit(giants.drop(columns="cluster"), lines="CO162", exact_ews=True)  # not widened
    fit.save(tmp_path / "fit.nc")
    opened = arviz.from_netcdf(tmp_path / "fit.nc")
    assert opened.posterior["a"].shape == opened.sample_stats["diverging"].shape == (3, 2000)
    assert float(arviz.rhat(opened)["a"]) <= fit.diagnostics.r_hat_max + 1e-6


@pytest.mark.parametrize("kind", ["relation", "groups", "joint"])
@pytest.mark.parametrize("version", range(1, fitfile.FORMAT_VERSION + 1))
def test_every_released_format_gives_what_it_gave(version, kind):
    """The files and their results were saved by the release that introduced the format."""
    saved = json.loads((FORMATS / f"{version}.json").read_text())[kind]
    loaded = hband.load_fit(FORMATS / f"{version}-{kind}.nc")
    assert len(loaded.stars) == saved["stars"]
    result = hband.estimate({"CO162": (3.1, 0.1), "Fe166": 1.2}, loaded, feh=-0.2)[RESULTS].iloc[0]
    if (version, kind) == (1, "joint"):  # migrated to today's look-up, as the changelog says
        assert (np.abs(result - saved["result"]) < [40] * 3 + [0.03] * 3).all()
        assert loaded.draws("coefficients").shape[0] == 300
        again = hband.load_fit(File.holding("again.nc", loaded.to_bytes()))
        assert hband.estimate({"CO162": 3}, again).equals(hband.estimate({"CO162": 3}, loaded))
        return
    np.testing.assert_allclose(
        result, np.array(saved["result"], dtype=float), rtol=2e-3, atol=0.005
    )


def test_damaged_foreign_and_future_files_are_refused(fit, tmp_path):
    whole = fit.to_bytes()
    xarray.Dataset({"x": ("i", [1.0])}).to_netcdf(tmp_path / "foreign.nc", engine="h5netcdf")
    fit.save(tmp_path / "future.nc")
    with h5py.File(tmp_path / "future.nc", "r+") as file:
        file.attrs["hband_format"] = 99
        middle = file["posterior/a"].id.get_chunk_info(0).byte_offset + 100
    cases = {
        "cut off": whole[: len(whole) // 2],
        "cannot be read": whole[:middle] + b"scratch" + whole[middle + 7 :],
        "not a netCDF": b"star,teff\n",
        "not a fit that hband saved": (tmp_path / "foreign.nc").read_bytes(),
        "upgrade hband": (tmp_path / "future.nc").read_bytes(),
    }
    for cause, content in cases.items():
        with pytest.raises(hband.HbandError, match=cause):
            hband.load_fit(File.holding("fit.nc", content))


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.slow
def test_a_kill_during_a_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "fit.nc").write_bytes(b"old")
    script = (
        "import os, sys, hband; os.fsync = lambda _: os.kill(os.getpid(), 9); "
        "hband.load_fit(sys.argv[1]).save(sys.argv[2])"
    )
    assert (
        subprocess.run([sys.executable, "-c", script, FORMATS / "1-relation.nc", path]).returncode
        == -9
    )
    assert path.read_bytes() == b"old"


@pytest.mark.slow
def test_a_second_process_fits_from_the_cache_without_pymc(fit):
    script = (
        "import hband, sys\n"
        "stars = hband.sample_catalog()\n"
        "f = hband.fit(stars, lines='CO162', feh_range=(-1, 1), exclude=['HD124897'])\n"
        "print(f.draws('a').mean(), 'pymc' in sys.modules)"
    )
    mean, imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (float(mean), imported) == (pytest.approx(fit.draws("a").mean(), abs=0.5), "False")


@pytest.fixture(scope="module")
def asked_for():
    """Each problem that should have a ready-made fit, by its file's name."""
    rebuild = runpy.run_path(str(Path(__file__).parents[1] / "sample_data" / "rebuild.py"))
    return {ready_made_name(x): x for x in rebuild["ready_made_problems"](hband.sample_catalog())}


def test_the_shipped_fits_are_exactly_those_asked_for(asked_for):
    assert {path.name for path in samples.FITS.iterdir()} == set(asked_for)
    for name, problem in asked_for.items():
        assert ready_made(problem).problem.key == problem.key, name


@pytest.mark.slow
@pytest.mark.parametrize("start", ["teff-CO156-1", "feh-Fe166-3", "teff-CO162-groups"])
def test_a_shipped_fit_is_what_a_refit_gives(asked_for, start):
    """Within Monte Carlo error, since chains differ from one machine to another."""
    from arviz_stats.base import array_stats

    (problem,) = (x for name, x in asked_for.items() if name.startswith(start))
    shipped, fresh = ready_made(problem).scalars(), solve(problem).scalars()
    for name, level in product(fresh, (0.16, 0.5, 0.84)):
        both = shipped[name], fresh[name]
        errors = [array_stats.mcse(draws, method="quantile", prob=level) for draws in both]
        first, second = (np.quantile(draws, level) for draws in both)
        assert abs(first - second) < 4 * np.hypot(*errors), (name, level)
    assert ready_made(replace(problem, stars=problem.stars[1:])) is None


def test_a_new_model_version_retires_old_fits(asked_for, monkeypatch, tmp_path):
    problem = next(iter(asked_for.values()))
    old = ready_made(problem)
    monkeypatch.setattr(Relation, "model_version", Relation.model_version + 1)
    monkeypatch.setattr(Joint, "model_version", Joint.model_version + 1)
    assert ready_made(replace(problem)) is None
    assert ready_made(joint_problem(hband.sample_catalog(), Joint())) is None
    old.save(tmp_path / "old.nc")
    assert hband.load_fit(tmp_path / "old.nc").problem.key == problem.key


@pytest.mark.slow
def test_the_shipped_joint_fit_is_what_the_code_makes_of_its_stars(giants):
    shipped = hband.load_fit(samples.JOINT)
    assert shipped.problem.model_version == Joint.model_version and shipped.converged
    fresh = hband.fit(shipped.stars, joint=True)
    found, expected = (hband.estimate(giants, fit)[["teff", "feh"]] for fit in (shipped, fresh))
    assert ((found - expected).abs().quantile(0.9) < [15, 0.02]).all()
