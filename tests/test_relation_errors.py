"""Errors in EWs and labels, and clusters: against known truth, plain PyMC and resampling."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from test_relations import assert_same_posterior, sampled

import hband
from hband.present import relations as describe
from hband.relations import compare
from hband.relations.population import fit_population


def noisy(count, seed=0, *, error=0.8, scatter=100):
    random = np.random.default_rng(seed)
    x = random.normal(3.5, 1.23, count)
    return pd.DataFrame(
        {
            "star": [f"s{i}" for i in range(count)],
            "teff": 5100 - 220 * x + random.normal(0, scatter, count),
            "CO162": x + random.normal(0, error, count),
            "CO162_err": error,
        }
    )


@pytest.fixture(scope="module")
def fit():
    return hband.fit(noisy(600), lines="CO162", draws=500)


def test_errors_flatten_only_the_exact_form(fit):
    exact = hband.fit(noisy(600), lines="CO162", exact_ews=True, draws=500)
    assert fit.draws("a").mean() == pytest.approx(-220, abs=20)
    assert exact.draws("a").mean() == pytest.approx(-155, abs=12)
    bare = hband.fit(noisy(600).drop(columns="CO162_err"), lines="CO162", draws=500)
    np.testing.assert_array_equal(bare.draws("a"), exact.draws("a"))
    assert "true EW" in describe.equations(fit) and "true EW" not in describe.equations(bare)
    assert "--exact-ews" in describe.reproduce(exact.settings, "stars.csv", {})[0]
    # For a Gaussian population the two are the same model of y given the measured EW.
    assert fit.scores.cv_rms == pytest.approx(exact.scores.cv_rms, rel=0.01)
    assert fit.scores.bic == pytest.approx(exact.scores.bic, abs=3)
    assert compare.loo(fit).elpd.sum() == pytest.approx(compare.loo(exact).elpd.sum(), abs=2)


@pytest.mark.slow
def test_intervals_cover_the_true_slope():
    fits = (hband.fit(noisy(150, seed), lines="CO162", draws=300) for seed in range(30))
    ranks = [np.mean(fit.draws("a") < -220) for fit in fits]
    assert stats.kstest(ranks, "uniform").pvalue > 0.01


@pytest.mark.slow
def test_latent_ews_match_plain_pymc():
    import pymc as pm

    stars = noisy(200, 1, error=np.linspace(0.3, 1.0, 200))
    with pm.Model() as model:
        x = pm.Normal("x", pm.Normal("centre", 3, 10), pm.HalfNormal("spread", 10), shape=200)
        pm.Normal("measured", x, stars["CO162_err"].to_numpy(), observed=stars["CO162"])
        pm.StudentT(
            "y",
            nu=pm.Gamma("nu", 2, 0.1),
            mu=pm.Normal("m0", 4800, 1500) + pm.Normal("a", -100, 1500) * x,
            sigma=pm.HalfCauchy("sigma", 200),
            observed=stars["teff"],
        )
    plain = sampled(model, draws=15_000, target_accept=0.9)  # with latent EWs, sigma mixes slowly
    assert_same_posterior(hband.fit(stars, lines="CO162"), plain, ["m0", "a", "sigma"])


@pytest.mark.slow
def test_groups_with_latent_ews_match_plain_pymc():
    import pymc as pm

    group = np.repeat([0, 1], 90)
    stars = noisy(180, 2, error=np.tile(np.linspace(0.2, 0.7, 90), 2)).assign(feh=0.6 * group - 0.6)
    stars.loc[group == 0, ["CO162", "teff"]] += [-1, 400]
    fit = hband.fit(stars, lines="CO162", by_metallicity=True)
    with pm.Model() as model:
        centre, spread = pm.Normal("centre", 3, 10, shape=2), pm.HalfNormal("spread", 10, shape=2)
        x = pm.Normal("x", centre[group], spread[group])
        pm.Normal("measured", x, stars["CO162_err"].to_numpy(), observed=stars["CO162"])
        intercept = pm.Normal("c0", pm.Normal("m0", 4800, 1500), pm.HalfCauchy("tm", 200), shape=2)
        slope = pm.Normal("c1", pm.Normal("a", -100, 1500), pm.HalfCauchy("ta", 200), shape=2)
        pm.StudentT(
            "y",
            nu=pm.Gamma("nu", 2, 0.1),
            mu=intercept[group] + slope[group] * x,
            sigma=pm.HalfCauchy("sigma", 200),
            observed=stars["teff"],
        )
    plain = sampled(model, target_accept=0.9)
    assert_same_posterior(fit, plain, ["sigma"])
    theirs = np.stack([plain[name].to_numpy().reshape(-1, 2).T for name in ("c0", "c1")], axis=-1)
    a, b = (np.quantile(x, [0.16, 0.5, 0.84], axis=1) for x in (fit.coefficients[:2], theirs))
    assert np.abs((a - b) / (b[2] - b[0])).max() < 0.1


@pytest.mark.parametrize("error", [0.01, 0.8, 1.5])
def test_a_saved_fit_predicts_new_stars_of_any_error(fit, error, tmp_path):
    fit.save(tmp_path / "fit.nc")
    stars = noisy(3000, 7, error=error)
    result = hband.estimate(stars.drop(columns="teff"), tmp_path / "fit.nc")
    assert np.polyfit(result["teff"], stars["teff"], 1)[0] == pytest.approx(1, abs=0.1)
    assert 0.9 < stars["teff"].between(result["teff_lo"], result["teff_hi"]).mean() < 0.98


def test_two_lines_with_errors_recover_both_slopes():
    stars, random = noisy(800, error=0.5), np.random.default_rng(9)
    z = random.normal(1.5, 0.6, 800)
    stars = stars.assign(teff=stars["teff"] + 300 * z, Fe166=random.normal(z, 0.4), Fe166_err=0.4)
    summary = hband.fit(stars, lines="CO162,Fe166", draws=300).summary().loc[["a", "b"]]
    assert (np.abs(summary["mean"] - [-220, 300]) < 3 * summary["sd"]).all()
    assert (summary["sd"] < [10, 25]).all()


@pytest.mark.slow
def test_groups_that_differ_only_in_their_ews_share_a_relation():
    stars = noisy(600).assign(feh=np.repeat([-0.6, 0.0], 300))
    stars.loc[:299, ["CO162", "teff"]] += [-2, 440]
    fit = hband.fit(stars, lines="CO162", by_metallicity=True, draws=500)
    poor, solar = (fit.mean_draws(np.array([[2.5]]), group).mean() for group in (0, 1))
    assert (poor, solar) == pytest.approx((4550, 4550), abs=35)  # exact EWs part them by 130 K


def test_a_population_with_two_peaks_is_recovered():
    random = np.random.default_rng(0)
    ews = random.normal(np.repeat([1.0, 5.0], [600, 400]), np.hypot(0.5, 0.6))[:, None]
    found = fit_population(ews, np.full((1000, 1, 1), 0.36))
    np.testing.assert_allclose(found.weight, [0.6, 0.4], atol=0.02)
    np.testing.assert_allclose(found.mean.ravel(), [1, 5], atol=0.1)
    np.testing.assert_allclose(found.covariance.ravel() ** 0.5, 0.5, atol=0.1)


def test_label_errors_come_out_of_the_scatter():
    stars = noisy(800, error=0.0, scatter=np.hypot(80, 120)).assign(teff_err=120.0)
    fit = hband.fit(stars, lines="CO162", label_errors=True, likelihood="normal", draws=500)
    assert fit.draws("sigma").mean() == pytest.approx(80, abs=15)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label_errors": True}, "column of errors in Teff"),
        ({"joint": True, "exact_ews": True}, "no exact ews"),
        ({"joint": True, "label_errors": True}, "no label errors"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, cause):
    with pytest.raises(hband.HbandError, match=cause):
        hband.fit(noisy(40).assign(feh=0.0), lines="CO162", **options)


@pytest.mark.slow
def test_cluster_errors_match_resampling(giants):
    options = {"target": "feh", "lines": "Fe166", "exact_ews": True}
    fit, plain = (hband.fit(x, **options) for x in (giants, giants.drop(columns="cluster")))
    stars, random, nu = fit.stars, np.random.default_rng(1), np.median(fit.nu)
    names = stars["cluster"].where(stars["cluster"] != "", stars["star"])
    units = [each.to_numpy() for _, each in stars[["Fe166", "feh"]].groupby(names)]

    def slope():
        x, y = np.vstack([units[i] for i in random.integers(len(units), size=len(units))]).T

        def loss(p):
            return (
                p[2]
                + (nu + 1) / 2 * np.log1p(((y - p[0] - p[1] * x) / np.exp(p[2])) ** 2 / nu).mean()
            )

        return optimize.minimize(loss, [-2, 1.1, -1.2]).x[1]

    assert fit.draws("a").std() == pytest.approx(np.std([slope() for _ in range(300)]), rel=0.15)
    assert plain.draws("a").std() == pytest.approx(0.022, abs=0.002)
    assert fit.diagnostics == plain.diagnostics
    np.testing.assert_allclose(compare.loo(fit).elpd, compare.loo(plain).elpd, atol=1e-6)


def test_cluster_errors_are_stated_and_never_narrower(tmp_path, command):
    stars = noisy(60, error=0.0)
    stars.assign(cluster=np.repeat(list("abcdef"), 10)).to_csv(tmp_path / "s.csv", index=False)
    words = ["--target", "teff", "--lines", "CO162", "--json"]
    printed = json.loads(command("fit", tmp_path / "s.csv", *words).out)
    assert printed["clusters"] == 6 and "allow for 6 clusters" in printed["errors"]
    plain = hband.fit(stars, lines="CO162")
    assert printed["coefficients"]["a"]["sd"] >= 0.97 * plain.draws("a").std()
    assert "cluster" not in describe.results_text(plain)
