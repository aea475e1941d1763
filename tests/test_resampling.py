"""Refits made together, against one regression for each resample."""

import numpy as np
import pytest

from hband.relations.mode import Regression
from hband.relations.resampling import resampled_modes


def clustered(count, random):
    """A cubic with heavy tails and a few very strong lines, in twelve offset clusters."""
    ew, unit = random.gamma(3, 0.7, count), np.arange(count) % 12
    y = 5000 - 150 * ew + 60 * random.standard_t(3, count) + random.normal(0, 50, 12)[unit]
    return np.vander(ew, 4, increasing=True), y, unit


@pytest.mark.parametrize(("count", "within"), [(150, 0.005), (12_000, 0.15)])
def test_each_is_the_mode_of_its_own_stars(count, within):
    random = np.random.default_rng(0)
    terms, y, unit = clustered(count, random)
    counts, whole = random.multinomial(12, np.full(12, 1 / 12), 30), Regression(terms, y, None)

    together = resampled_modes(whole, whole.at(3.0, tolerance=1e-9), unit, counts, 1e-8)

    rows = (np.repeat(np.arange(count), each[unit]) for each in counts)
    alone = [Regression(terms[x], y[x], None).at(3.0, tolerance=1e-9).coefficients for x in rows]
    ours, theirs = (np.array(x) @ terms[:100].T for x in (together, alone))
    # Against the spread between resamples, which is what a bootstrap measures.
    assert np.sqrt(np.mean((ours - theirs) ** 2 / theirs.var(axis=0))) < within
    assert ours.std(axis=0).mean() == pytest.approx(theirs.std(axis=0).mean(), rel=0.03)
