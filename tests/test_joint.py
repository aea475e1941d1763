"""The joint calibration and the look-up from EWs, on known truth and on held-out real stars."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import spatial, stats
from threadpoolctl import threadpool_limits

import hband
from hband import samples
from hband.bands import BANDS
from hband.inference.results import RESULTS
from hband.joint import priors
from hband.joint.likelihood import Likelihood
from hband.joint.population import Population
from hband.joint.settings import Joint, joint_problem
from hband.joint.solve import ew_calibrators
from hband.present.figures.star import regions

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
    with pytensor.config.change_flags(blas__ldflags="", cxx="/a/compiler/that/fails"):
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
def test_a_seed_gives_one_fit_however_many_threads_blas_has():
    stars, digests = simulated(300, 0), set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            digests.add(hband.fit(stars, joint=True).digest)
    assert len(digests) == 1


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


def test_the_look_ups_likelihood_is_scipys_student_t(giants):
    posteriors = hband.posterior(giants[100:101]).answer.posteriors
    model, observed = posteriors.calibration.giants, posteriors.observed
    ews, own = observed.features[0], observed.covariance[0]
    has, found = np.isfinite(ews), model.log_likelihood(ews[None], own[None])[0]
    for kind, point in zip([0, 1, 2] * 10, range(0, 1500, 50), strict=True):
        scale = model.floor[kind] + model.strength[point] * model.growth[kind] + own
        density = stats.multivariate_t(model.means[kind, point, has], scale[np.ix_(has, has)], 4)
        assert found[kind, point] == pytest.approx(density.logpdf(ews[has]), abs=0.05)


@pytest.mark.parametrize("block", [1000, 20])
def test_the_fit_has_the_look_ups_likelihood_and_its_gradients(giants, block, monkeypatch):
    monkeypatch.setattr("hband.joint.likelihood._BLOCK", block)
    data = ew_calibrators(joint_problem(giants[::6], Joint(("CO162", "Fe166", "Al167"))))
    random, (count, size) = np.random.default_rng(0), data.features.shape
    likelihood = Likelihood(data, np.ones(count), priors.FOR_EWS)
    roots = random.normal(0, 0.2, (likelihood.floors + 1, size, size))
    scatters, slopes = roots @ roots.mT, random.normal(0, 0.1, (count, 3, size))
    residuals = random.normal(0, 0.3, (count, size)) * data.measured
    found = likelihood.at(scatters, slopes, residuals)

    star = np.flatnonzero(data.cluster.any(axis=1))[0]
    floors = scatters[[data.source[star], data.real_sources]] + slopes[star].T @ slopes[star]
    means, growth = np.zeros((2, 1, size)), scatters[[-1, -1]]
    same = Population(np.ones((2, 1)), means, np.ones(1), floors, growth, np.array([priors.NU]))
    by_class = same.log_likelihood(residuals[[star]], data.covariance[[star]])[0, :, 0]
    assert found.per_star[star] == pytest.approx(
        np.log(np.exp(by_class) @ likelihood.shares), abs=1e-3
    )

    step = [1e-6 * random.normal(size=x.shape) for x in (scatters, slopes, residuals)]
    step[0], step[2] = step[0] + step[0].mT, step[2] * data.measured
    after = likelihood.at(scatters + step[0], slopes + step[1], residuals + step[2])
    gradients = found.by_scatters, found.by_slopes, found.by_residuals
    expected = sum((x * y).sum() for x, y in zip(gradients, step, strict=True))
    assert (after.per_star - found.per_star).sum() == pytest.approx(expected, rel=0.01)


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


@pytest.mark.parametrize("known", [{}, {"feh": (-0.5, 0.05)}])
def test_the_row_the_draws_and_the_map_are_one_posterior(known):
    star = hband.posterior(arcturus(), **known)
    draws, row = star.samples(40_000), star.result
    for name in ("teff", "feh", "logg"):
        assert draws[name].mean() == pytest.approx(row[name], abs=0.05 * row[f"{name}_err"])
        assert draws[name].std() == pytest.approx(row[f"{name}_err"], rel=0.05)
        inside = draws[name].between(row[f"{name}_lo"], row[f"{name}_hi"])
        assert inside.mean() == pytest.approx(0.95, abs=0.01)
    assert draws["teff"].corr(draws["feh"]) == pytest.approx(row["teff_feh_corr"], abs=0.05)
    inner = regions(star, "feh")[1]
    points = np.column_stack([inner["x"] / 1000, inner["y"]])
    outline = spatial.Delaunay(points[np.isfinite(points).all(axis=1)])
    inside = outline.find_simplex(draws[["teff", "feh"]] / [1000, 1]) >= 0
    assert inside.mean() == pytest.approx(0.68, abs=0.04)


@pytest.mark.parametrize(("error", "least", "most"), [(0.0, 0, 0), (0.8, 0.3, 0.99)])
def test_ew_errors_take_their_share_of_the_budget(error, least, most):
    budget = hband.posterior(arcturus(**{f"{line}_err": error for line in BANDS})).error_budget()
    assert least <= budget.loc["noise", "feh"] <= most


def test_a_line_that_disagrees_is_left_out():
    wild, blank = (hband.estimate(arcturus(CO162=x)).iloc[0] for x in (-6.5, np.nan))
    assert "CO162 disagrees" in wild["flags"] and blank["flags"] == ""
    assert list(wild[RESULTS]) == pytest.approx(list(blank[RESULTS]), rel=1e-3)


def test_weak_lines_give_an_upper_limit(giants):
    row = hband.estimate(giants[giants["star"] == "HD122563"]).iloc[0]
    assert "upper limit" in row["notes"] and row["feh_lo"] == -np.inf and row["feh_hi"] < -1
    assert np.isfinite(hband.estimate(arcturus())["feh_lo"].iloc[0])


def test_three_lines_cannot_confirm_a_giant():
    row = hband.estimate({"CO156": 2.5, "CO162": 3.1, "Fe166": 1.6}).iloc[0]
    assert "assumes a giant" in row["notes"] and row["flags"] == ""


@given(st.floats(1500, 9000), st.floats(1, 2000), st.floats(-6, 2), st.floats(0.001, 3))
def test_no_known_value_puts_a_mean_outside_its_interval(teff, teff_err, feh, feh_err):
    for known in ({"teff": (teff, teff_err)}, {"feh": (feh, feh_err)}):
        row, (name,) = hband.estimate(arcturus(), **known).iloc[0], known
        assert row[f"{name}_lo"] <= row[name] <= row[f"{name}_hi"]


def test_a_loose_value_far_beyond_the_grid_moves_the_answer_little():
    free, pulled = (hband.estimate(arcturus(), teff=x).iloc[0] for x in (None, (7800, 2000)))
    assert 0 < pulled["teff"] - free["teff"] < 50 and abs(pulled["teff_lo"] - free["teff_lo"]) < 50


def test_stated_values_of_any_size_give_intervals_that_hold_their_means():
    random = np.random.default_rng(0)
    known = {"known_feh": random.uniform(-6, 2, 600), "known_feh_err": random.uniform(0, 1, 600)}
    results = hband.estimate(pd.concat([arcturus()] * 600, ignore_index=True).assign(**known))
    assert results["feh"].between(results["feh_lo"], results["feh_hi"]).all()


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
