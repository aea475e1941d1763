"""The fast path, against plainly written PyMC, known truth and SciPy."""

import gc
import weakref

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import hband
from hband.bands import BANDS
from hband.catalog.select import folds
from hband.inference import student
from hband.inference.posterior import hdi
from hband.inference.progress import silent
from hband.present.comparison import best_lines, line_table, order_verdict, pair_verdict
from hband.present.groups import group_table
from hband.relations import compare, groups
from hband.relations.precision import precision_curve
from hband.relations.settings import Relation


def simulated(count, seed=0, *, bend=0.0, nu=8):
    random = np.random.default_rng(seed)
    x, z = random.uniform(0.5, 6, count), random.uniform(0, 3, count)
    teff = 5000 - 200 * x + bend * x**2 + 100 * random.standard_t(nu, count)
    return pd.DataFrame(
        {"star": [f"s{i}" for i in range(count)], "teff": teff, "CO162": x, "Fe166": z}
    )


def sampled(model, draws=3000, **tuning):
    import nutpie

    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(
        compiled, chains=4, draws=draws, tune=1500, seed=1, progress_bar=False, **tuning
    ).posterior


def assert_same_posterior(fit, plain, names):
    """Quantiles, in units of the spread, so that heavy tails do not matter."""
    for name in names:
        ours = fit.draws(name)
        theirs = plain[name].to_numpy().reshape(-1, *ours.shape[1:])
        a, b = (np.quantile(x, [0.16, 0.5, 0.84], axis=0) for x in (ours, theirs))
        assert np.abs((a - b) / (b[2] - b[0])).max() < 0.1, name


@pytest.mark.slow
def test_two_line_quadratic_matches_plain_pymc():
    """Few stars and a tight prior, so that a wrong prior or Jacobian would show."""
    import pymc as pm

    stars = simulated(16)
    x, z = stars["CO162"].to_numpy(), stars["Fe166"].to_numpy()
    fit = hband.fit(stars, lines=["CO162", "Fe166"], order=2, priors={"slope_sd": 60})
    with pm.Model() as model:
        m0 = pm.Normal("m0", 4800, 1500)
        a, b, c, d, e = (pm.Normal(name, -100, 60) for name in "abcde")
        mean = m0 + a * x + b * z + c * x**2 + d * z**2 + e * x * z
        pm.StudentT(
            "y",
            nu=pm.Gamma("nu", 2, 0.1),
            mu=mean,
            sigma=pm.HalfCauchy("sigma", 200),
            observed=stars["teff"],
        )
    assert_same_posterior(fit, sampled(model), fit.posterior)


@pytest.mark.slow
def test_by_metallicity_matches_plain_pymc(giants):
    import pymc as pm

    fit = hband.fit(
        giants.drop(columns="cluster"),
        lines="CO162",
        by_metallicity=True,
        exact_ews=True,
        teff_range=(0, 4700),
        feh_range=(-1, 1),
        draws=5000,
    )
    x, feh = fit.stars["CO162"].to_numpy(), fit.stars["feh"].to_numpy()
    g = (feh >= -0.3).astype(int) + (feh > 0.3)
    with pm.Model() as model:
        tau_m, tau_a = pm.HalfCauchy("tau_m", 200), pm.HalfCauchy("tau_a", 200)
        dm = pm.Deterministic("dm", tau_m * pm.Normal("zm", shape=3))
        da = pm.Deterministic("da", tau_a * pm.Normal("za", shape=3))
        mean = pm.Normal("m0", 4800, 1500) + dm[g] + (pm.Normal("a", -100, 1500) + da[g]) * x
        pm.StudentT(
            "y",
            nu=pm.Gamma("nu", 2, 0.1),
            mu=mean,
            sigma=pm.HalfCauchy("sigma", 200),
            observed=fit.stars["teff"],
        )
    assert_same_posterior(fit, sampled(model, target_accept=0.99), fit.posterior)


@pytest.mark.slow
def test_intervals_cover_the_truth():
    truth, ranks = {"m0": 5000, "a": -200, "sigma": 100}, []
    for seed in range(60):
        fit = hband.fit(simulated(60, seed, nu=15), lines="CO162", draws=400, seed=seed)
        ranks.append([np.mean(fit.draws(name) < value) for name, value in truth.items()])
    for column in np.transpose(ranks):
        assert stats.kstest(column, "uniform").pvalue > 0.01
    assert 0.9 <= np.mean(np.abs(np.array(ranks) - 0.5) < 0.475) <= 0.99


def test_outliers_move_a_gaussian_fit_but_not_the_default():
    stars = simulated(100)
    stars.loc[stars["CO162"].nlargest(8).index, "teff"] += 1500
    robust, gaussian = (
        hband.fit(stars, lines="CO162", likelihood=x) for x in ("student", "normal")
    )
    assert robust.draws("a").mean() == pytest.approx(-200, abs=20)
    assert gaussian.draws("a").mean() > -130
    assert set(robust.outliers()["star"]) == set(stars["star"][stars["CO162"].nlargest(8).index])


def test_a_seed_repeats_a_fit():
    first, again, other = (
        hband.fit(simulated(30), lines="CO162", seed=x).draws("a") for x in (1, 1, 2)
    )
    np.testing.assert_allclose(first, again)
    assert not np.allclose(first, other)


def test_scores_follow_their_definitions():
    stars = simulated(120, nu=3)
    fit, x, y = hband.fit(stars, lines="CO162"), stars["CO162"], stars["teff"]
    residuals = y - fit.draws("m0").mean() - fit.draws("a").mean() * x
    see = np.sqrt((residuals**2).sum() / 118)
    kept = residuals[residuals.abs() <= 2 * see]
    best = optimize.minimize(
        lambda p: -stats.t.logpdf(y, np.exp(p[3]), p[0] + p[1] * x, np.exp(p[2])).sum(),
        [5000, -200, 4.6, 1],
        method="Nelder-Mead",
    )
    scores = fit.scores
    assert (scores.see, scores.n_clipped) == (pytest.approx(see), len(kept))
    assert scores.see_clipped == pytest.approx(np.sqrt((kept**2).sum() / (len(kept) - 2)))
    assert scores.bic == pytest.approx(4 * np.log(120) + 2 * best.fun, abs=0.02)
    assert scores.see_clipped < scores.cv_rms < 1.1 * see


def test_cross_validation_never_splits_a_cluster(giants):
    stars = giants.fillna({"cluster": ""})
    fold = pd.Series(folds(stars, 12))
    assert (fold[stars["cluster"] != ""].groupby(stars["cluster"]).nunique() == 1).all()
    assert fold.nunique() == 12


def test_loo_matches_arviz():
    import arviz_stats
    import xarray

    fit = hband.fit(simulated(50, nu=3), lines="CO162")
    m0, a, sigma, nu = (fit.posterior[name][..., None] for name in ("m0", "a", "sigma", "nu"))
    density = stats.t.logpdf(fit.stars["teff"], nu, m0 + a * fit.ews[:, 0], sigma)
    tree = fit.to_datatree()
    tree["log_likelihood"] = xarray.Dataset({"y": (("chain", "draw", "star"), density)})
    assert compare.loo(fit).elpd.sum() == pytest.approx(arviz_stats.loo(tree).elpd, abs=0.05)


def test_a_fit_that_did_not_converge_says_so_everywhere(tmp_path, command):
    simulated(30).to_csv(tmp_path / "stars.csv", index=False)
    words = ["--target", "teff", "--lines", "CO162", "--draws", 30, "-o", tmp_path / "short.nc"]
    assert "did not converge" in command("fit", tmp_path / "stars.csv", *words).err
    fit = hband.load_fit(tmp_path / "short.nc")
    assert "did not converge" in fit.summary()["warning"].iloc[0]
    assert "did not converge" in hband.estimate({"CO162": 3}, fit)["flags"][0]
    assert list(line_table([fit])["Converged"]) == ["NO"]


@pytest.mark.parametrize(
    ("order", "ew", "error"), [(1, 3, 0), (1, 5.5, 0.6), (3, 1, 0.1), (3, 5.8, 1.2)]
)
def test_a_stars_interval_matches_monte_carlo(order, ew, error):
    fit, random = (
        hband.fit(simulated(80, bend=25), lines="CO162", order=order),
        np.random.default_rng(0),
    )
    draw = random.integers(6000, size=2_000_000)
    x = random.normal(ew, error, draw.size)
    mean = sum(fit.draws(name)[draw] * x**power for power, name in enumerate(fit.settings.letters))
    lo, hi = hdi(mean + fit.draws("sigma")[draw] * random.standard_t(fit.draws("nu")[draw]))
    row = hband.estimate({"CO162": (ew, error)}, fit).iloc[0]
    np.testing.assert_allclose(
        row[["teff", "teff_lo", "teff_hi"]].astype(float),
        [mean.mean(), lo, hi],
        atol=0.03 * (hi - lo),
    )


def test_estimates_keep_rows_and_flag_what_is_outside():
    fit = hband.fit(simulated(80), lines="CO162")
    results = hband.estimate(pd.DataFrame({"star": list("abc"), "CO162": [9, np.nan, 3]}), fit)
    assert list(results["flags"]) == ["CO162 outside the calibrated range", "no CO162", ""]
    assert results["feh"].isna().all() and list(results["teff"].isna()) == [False, True, False]


@pytest.mark.parametrize(("bend", "form"), [(0, "linear"), (40, "quadratic")])
def test_the_true_order_is_chosen(bend, form):
    fits = [hband.fit(simulated(150, bend=bend), lines="CO162", order=order) for order in (1, 2, 3)]
    assert order_verdict(compare.compare_orders(fits)).startswith(f"Use the {form} form")


@pytest.mark.parametrize(
    ("slope", "verdict"), [(0, "no pair is clearly better"), (150, "led by CO162 + Fe166")]
)
def test_a_pair_wins_only_if_its_second_line_matters(slope, verdict):
    stars = simulated(200).eval(f"teff = teff + {slope} * Fe166")
    assert verdict in pair_verdict(
        compare.search_pairs(stars, Relation("teff", ("CO162",)), silent)
    )


def test_precision_curves_match_least_squares():
    stars = simulated(400, nu=1000)
    stars["CO156"] = stars["CO162"] + np.random.default_rng(5).normal(0, 1, 400)
    sharp, blunt = (hband.fit(stars, lines=x, likelihood="normal") for x in ("CO162", "CO156"))
    sd = sharp.scores.see
    assert precision_curve(sharp, one_star=False).width.min() == pytest.approx(
        3.92 * sd / 20, rel=0.08
    )
    width = precision_curve(sharp, one_star=True, ew_error=0.5).width
    np.testing.assert_allclose(width, 3.92 * np.hypot(sd, 100), rtol=0.05)
    words = best_lines([precision_curve(x, one_star=True) for x in (blunt, sharp)], "teff", 4300)
    assert words.count("most precise: CO162") == 2


@pytest.mark.slow
def test_groups_recover_a_known_shift_and_handle_small_ones():
    stars = simulated(160).assign(feh=np.repeat([-0.6, 0.0, 0.45], [70, 87, 3]))
    stars["teff"] -= 200 * (stars["feh"] < -0.3)
    fit = hband.fit(stars, lines="CO162", by_metallicity=True)
    gap = groups.group_difference(fit, 1, 0)
    assert gap.credible.all() and np.abs(gap.mean - 200).max() < 60
    assert group_table(fit)["Support"][2].startswith("weak")
    results = hband.estimate(pd.DataFrame({"CO162": 3.0, "feh": [-0.6, 0, np.nan, 0.45]}), fit)
    assert results["teff"][1] - results["teff"][0] == pytest.approx(200, abs=50)
    assert "unknown" in results["flags"][2] and "only 3 calibrators" in results["flags"][3]
    empty = hband.fit(stars[:157], lines="CO162", by_metallicity=True)
    assert empty.converged and group_table(empty)["Support"][2].startswith("empty")


@pytest.mark.parametrize("line", BANDS)
@pytest.mark.slow
def test_groups_converge_for_every_line_of_the_sample(line, giants):
    for cuts in ({}, {"teff_range": (2500, 4700), "feh_range": (-1, 0.6)}):
        assert hband.fit(giants, lines=line, by_metallicity=True, **cuts).diagnostics.warning == ""


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        (lambda x: x[:4], {}, "Too few stars"),
        (lambda x: x.assign(CO162=2.0), {}, "CO162 is constant"),
        (lambda x: x, {"lines": "CO162,co162"}, "given twice"),
        (lambda x: x.assign(Fe166=2 * x["CO162"]), {"lines": "CO162,Fe166"}, "same line twice"),
        (lambda x: x.assign(feh=0.0), {"by_metallicity": True}, "others are empty"),
        (lambda x: x, {"lines": "CO999"}, "no line CO999"),
        (lambda x: x, {"exclude": ["nobody"]}, "no star named nobody"),
        (lambda x: x, {"teff_range": (5000, 4000)}, "low then high"),
    ],
)
def test_what_cannot_be_fitted_is_refused(change, options, cause):
    with pytest.raises(hband.HbandError, match=cause):
        hband.fit(change(simulated(30)), **{"lines": "CO162"} | options)


@pytest.mark.parametrize("size", [1, 2, 5])
@pytest.mark.parametrize("nu", [1.0, 4.5, 1e7])
def test_the_student_t_matches_scipy(size, nu):
    random = np.random.default_rng(size)
    root, x = random.normal(size=(size, 2 * size)), random.normal(size=(20, size))
    scale = root @ root.T
    distance = (x @ np.linalg.inv(scale) * x).sum(axis=1)
    ours = student.log_density(distance, np.linalg.slogdet(scale)[1], nu, size)
    np.testing.assert_allclose(ours, stats.multivariate_t(shape=scale, df=nu).logpdf(x), atol=1e-6)


def test_no_cache_keeps_a_fit_alive():
    fit = hband.fit(simulated(30), lines="CO162", order=3)
    assert compare.loo(fit) is compare.loo(fit)
    precision_curve(fit, one_star=True, ew_error=1.0)
    alive = weakref.ref(fit)
    del fit
    gc.collect()
    assert alive() is None
