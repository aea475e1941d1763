"""The joint calibration and the look-up, on known truth and on held-out real stars."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hband.joint.invert import invert
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial, stats

import hband
from hband import samples
from hband.api import default_calibration
from hband.bands import BANDS
from hband.catalog.stars import Rows
from hband.inference.results import RESULTS
from hband.joint.star import detail, error_budget
from hband.present.figures.lookup import posterior_map

LINES = ["CO162", "Fe166", "Al167", "H168"]


def simulated(count, seed):
    """Smooth lines, and a second source that reads Fe166 high. H168 says nothing."""
    random = np.random.default_rng(seed)
    teff, feh = random.uniform(3600, 5000, count), random.uniform(-1.5, 0.4, count)
    cool, metals, second = (5300 - teff) / 1000, np.exp(0.6 * feh), random.random(count) < 0.3
    ews = np.column_stack(
        [3 * cool * metals, 1.8 * metals + 0.3 * second, 2 * cool + feh / 3, 0 * feh + 0.5]
    )
    ews += random.normal(0, np.hypot(0.08, 0.05), ews.shape)
    ews[random.random(ews.shape) < 0.05] = np.nan
    stars = pd.DataFrame(ews, columns=LINES).assign(**{f"{line}_err": 0.05 for line in LINES})
    labels = {
        "teff": random.normal(teff, 60),
        "feh": random.normal(feh, 0.08),
        "teff_err": 60.0,
        "feh_err": 0.08,
    }
    return stars.assign(
        star=[f"s{i}" for i in range(count)], source=np.where(second, "B", "A"), **labels
    )


@pytest.fixture(scope="module")
def known_fit():
    import pytensor

    stars = simulated(300, 0)
    stars.loc[:20, "feh"] = np.nan
    # Someone who imported PyMC first has a C compiler set; using it would take minutes.
    with pytensor.config.change_flags(cxx="/a/compiler/that/fails"):
        return hband.fit(stars, joint=True)


def misses(results, name):
    truth = results[f"{name}_input"]
    rms = np.sqrt(np.mean((results[name] - truth) ** 2))
    return rms, truth.between(results[f"{name}_lo"], results[f"{name}_hi"]).mean()


@pytest.mark.slow
def test_known_truth_is_recovered_with_intervals_that_hold(known_fit):
    results = hband.estimate(simulated(600, 1).dropna(), known_fit)
    (teff, teff_covered), (feh, feh_covered) = misses(results, "teff"), misses(results, "feh")
    assert known_fit.converged and teff < 95 and feh < 0.2
    assert 0.9 <= teff_covered <= 0.99 and 0.9 <= feh_covered <= 0.99
    assert (results["flags"] != "").mean() < 0.1


@pytest.mark.slow
def test_a_line_that_says_nothing_gives_no_value(known_fit):
    row = hband.estimate({"H168": 0.5}, known_fit).iloc[0]
    assert row[RESULTS].isna().all() and "say nothing about Teff" in row["flags"]


@pytest.mark.slow
def test_a_joint_fit_saves_and_loads(known_fit, tmp_path):
    known_fit.save(tmp_path / "joint.nc")
    stars = simulated(20, 2)
    pd.testing.assert_frame_equal(
        hband.estimate(stars, tmp_path / "joint.nc"), hband.estimate(stars, known_fit)
    )


@pytest.mark.slow
def test_held_out_clusters(giants):
    held = giants["cluster"].isin(["M5", "N6819"]) | (giants["star"] == samples.ARCTURUS)
    results = hband.estimate(
        giants[held & (giants["teff"] < 5000)], hband.fit(giants[~held], joint=True)
    )
    (teff, teff_covered), (feh, feh_covered) = misses(results, "teff"), misses(results, "feh")
    assert teff < 120 and feh < 0.19 and min(teff_covered, feh_covered) >= 0.9
    assert (results["flags"] != "").mean() <= 0.1


def test_the_fast_likelihood_is_scipys_student_t(giants):
    fit = default_calibration()
    grid, (star, *_) = (
        fit.grid,
        Rows(giants[100:101], fit.settings.lines, fit.problem.recipe).stars(slice(1)),
    )
    has = np.isfinite(star.ews[0])
    log_weight = np.log(grid.prior)
    for kind, node in np.ndindex(log_weight.shape):
        scale = (grid.weak[kind] + grid.strength[node] * grid.growth[kind] + star.covariance[0])[
            np.ix_(has, has)
        ]
        log_weight[kind, node] += stats.multivariate_t.logpdf(
            star.ews[0, has], grid.means[kind, node, has], scale, grid.nu
        )
    expected = np.exp(log_weight - log_weight.max())
    assert np.abs(invert(grid, star, None).weights[0] - expected / expected.sum()).sum() < 0.01


def arcturus(**changes):
    catalog = hband.sample_catalog()
    return catalog[catalog["star"] == samples.ARCTURUS].assign(**changes)


def width(results, name):
    return (results[f"{name}_hi"] - results[f"{name}_lo"]).iloc[0]


def test_less_information_widens_and_more_narrows():
    full, one = hband.estimate(arcturus()), hband.estimate({"CO162": 1.7})
    noisy = hband.estimate(arcturus(**{f"{line}_err": 0.8 for line in BANDS}))
    assert width(full, "feh") < width(noisy, "feh") and width(full, "teff") < width(noisy, "teff")
    assert width(full, "teff") < width(one, "teff")
    assert width(hband.estimate({"CO162": 1.7}, feh=(-0.5, 0.05)), "teff") < 0.8 * width(
        one, "teff"
    )
    assert width(hband.estimate({"CO162": 1.7}, teff=(4300, 30)), "feh") < 0.8 * width(one, "feh")


def test_the_drawn_regions_hold_their_probability():
    fit = default_calibration()
    star = detail(fit, Rows(arcturus(), fit.settings.lines, fit.problem.recipe).stars(slice(1))[0])
    cells = np.stack(np.meshgrid(star.teff / 1000, star.feh), axis=-1)
    for region, share in zip(posterior_map(fit, star).data[1:], (0.95, 0.68), strict=True):
        outline = spatial.Delaunay(np.column_stack([region["x"] / 1000, region["y"]]))
        inside = outline.find_simplex(cells) >= 0
        assert star.density[inside].sum() == pytest.approx(share, abs=0.01)


@pytest.mark.parametrize(("error", "least", "most"), [(0.0, 0, 0), (0.8, 30, 99)])
def test_ew_errors_take_their_share_of_the_budget(error, least, most):
    fit, star = default_calibration(), arcturus(**{f"{line}_err": error for line in BANDS})
    budget = error_budget(
        fit, Rows(star, fit.settings.lines, fit.problem.recipe).stars(slice(1))[0]
    )
    assert least <= int(budget.loc["EW errors", "[Fe/H]"].rstrip("%")) <= most


def test_a_catalogs_own_labels_are_not_an_input():
    relabelled = arcturus(teff=3000.0, feh=-2.0, source="APOGEE", logg=0.0)
    pd.testing.assert_frame_equal(
        hband.estimate(relabelled)[RESULTS], hband.estimate(arcturus())[RESULTS]
    )


def test_flags_name_their_cause():
    assert hband.estimate(arcturus())["flags"].iloc[0] == ""
    assert "Mg157 disagrees" in hband.estimate(arcturus(Mg157=9.0))["flags"].iloc[0]
    assert "outside the calibrated region" in hband.estimate(arcturus(), teff=6500)["flags"].iloc[0]
    assert hband.estimate({"CO162": 30, "Fe166": 1})["flags"][0]
    assert (hband.estimate(samples.OTHERS)["flags"] != "").mean() >= 0.9


@given(st.permutations(range(0, 458, 40)), st.sets(st.sampled_from(sorted(BANDS)), max_size=16))
def test_a_stars_result_does_not_depend_on_its_neighbours(rows, dropped):
    stars = hband.sample_catalog().iloc[rows].drop(columns=list(dropped))
    together, alone = hband.estimate(stars), hband.estimate(stars[:1])
    assert list(together["star"]) == list(stars["star"])
    np.testing.assert_allclose(together[RESULTS][:1], alone[RESULTS], rtol=1e-3, atol=0.003)
    assert not (together["teff_lo"] > together["teff_hi"]).any()


def test_a_look_up_imports_no_sampler_or_dashboard():
    script = "import hband, sys; hband.estimate({'CO162': 3}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded and not {"pymc", "pytensor", "nutpie", "streamlit"} & set(loaded)
