"""Saved fits: ArviZ opens them, old ones stay readable, and no write half-happens."""

import json
import os
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
import xarray

import hband
from hband.inference.results import RESULTS
from hband.io import fitfile
from hband.io.files import File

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


def test_arviz_opens_it(fit, tmp_path):
    import arviz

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


def test_a_second_process_fits_from_the_cache_without_pymc(fit):
    script = (
        "import hband, sys\n"
        "stars = hband.sample_catalog()\n"
        "f = hband.fit(stars, lines='CO162', feh_range=(-1, 1), exclude=['HD124897'])\n"
        "print(f.draws('a').mean(), 'pymc' in sys.modules)"
    )
    mean, imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert (float(mean), imported) == (pytest.approx(fit.draws("a").mean(), abs=0.5), "False")
