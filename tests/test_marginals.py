"""A marginal's HDI, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import optimize, stats

from hband.joint.posterior import Marginal


def marginal(values, densities):
    densities = np.atleast_2d(densities)
    shares = densities / densities.sum(axis=1, keepdims=True)
    return Marginal(np.broadcast_to(values, shares.shape), shares)


@pytest.mark.parametrize("truth", [stats.norm(), stats.t(4), stats.gamma(4), stats.skewnorm(-5)])
def test_the_hdi_is_the_shortest_interval_with_its_probability(truth):
    values = np.linspace(*truth.ppf([1e-4, 1 - 1e-4]), 128)
    ends = marginal(values, truth.pdf(values)).hdi()[:, 0]
    below = optimize.minimize_scalar(
        lambda x: truth.ppf(x + 0.95) - truth.ppf(x), bounds=(0, 0.05)
    ).x
    np.testing.assert_allclose(ends, truth.ppf([below, below + 0.95]), atol=0.03 * truth.std())
    assert np.diff(truth.cdf(ends))[0] == pytest.approx(0.95, abs=0.002)


def test_its_ends_move_steadily_as_the_skew_grows():
    values, shapes = np.linspace(0, 9, 128)[1:], np.linspace(1.2, 2.5, 400)[:, None]
    changing = marginal(values, stats.gamma.pdf(values, shapes, scale=0.6) + 1e-3)
    assert np.abs(np.diff(changing.hdi(), 2) / changing.sd[1:-1]).max() < 0.002
