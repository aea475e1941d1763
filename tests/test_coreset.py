"""A large catalog's coreset gives the posterior of all its stars."""

import numpy as np
import pandas as pd
import pytest

import hband
from hband.relations import coreset, sample


def simulated(count, error=0.0):
    """With outliers, a long tail of strong lines, and a metallicity group of six stars."""
    random = np.random.default_rng(3)
    ew, feh = random.gamma(3, 0.7, count), np.where(np.arange(count) < 6, 0.4, -0.5)
    feh[count // 2 :] = 0.0
    teff = 5000 - 150 * ew + 200 * feh + 60 * random.standard_t(4, count)
    teff[-40:] += 800
    measured = {"CO162": ew + random.normal(0, error, count), "CO162_err": error or np.nan}
    return pd.DataFrame({"star": np.arange(count), "teff": teff, "feh": feh, **measured})


@pytest.fixture
def sampled(monkeypatch):
    """How many stars each run of the sampler saw."""
    sizes, run = [], sample._Prepared.run

    def counting(self, kept, *more):
        sizes.append(kept.rows.size)
        return run(self, kept, *more)

    monkeypatch.setattr(sample._Prepared, "run", counting)
    return sizes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("error", "options"), [(0, {"order": 3}), (0.4, {}), (0, {"by_metallicity": True})]
)
def test_it_has_the_posterior_of_the_whole_catalog(error, options, sampled, monkeypatch):
    stars = simulated(4000, error)
    quick = hband.fit(stars, lines="CO162", **options)
    assert max(sampled) < 1100 and quick.converged
    monkeypatch.setattr(sample, "is_worthwhile", lambda stars: False)
    whole = hband.fit(stars, lines="CO162", seed=1, **options)
    assert sampled[-1] == 4000

    def parameters(fit):
        return np.column_stack([*fit.coefficients, fit.draws("sigma"), fit.nu])

    ours, theirs = (np.quantile(parameters(x), [0.16, 0.5, 0.84], axis=0) for x in (quick, whole))
    # About four Monte Carlo errors of the difference, at 3000 effective draws.
    assert np.abs((ours - theirs) / parameters(whole).std(axis=0)).max() < 0.15


@pytest.mark.slow
def test_a_poor_likeness_is_not_used(sampled, monkeypatch):
    unweighted = classmethod(lambda cls, stars, draws: cls.drawn(stars))
    monkeypatch.setattr(coreset.Coreset, "about", unweighted)
    hband.fit(simulated(2500), lines="CO162", draws=300)
    assert sampled[-2] < 1000 and sampled[-1] == 2500
