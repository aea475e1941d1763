"""A label's density by way of nodes, against the sum over every point."""

import numpy as np
import pytest
from scipy import stats

from hband.joint.axis import Axis


@pytest.mark.parametrize("seed", range(5))
def test_the_density_is_the_points_normal_mixture(seed):
    random = np.random.default_rng(seed)
    values, error = random.uniform(-2.5, 0.7, 300), random.uniform(0.03, 0.3, (2, 300))
    weights = random.dirichlet(np.full(error.size, 0.01), 8).astype(np.float32)
    axis = Axis.of(values, error)
    each = stats.norm.pdf(axis.bins, values[:, None], error[..., None]).reshape(error.size, -1)
    exact = weights @ (each / each.sum(axis=1, keepdims=True))
    found = axis.density(weights.T)
    np.testing.assert_allclose(found.cumsum(axis=1), exact.cumsum(axis=1), atol=0.002)
    np.testing.assert_allclose(found @ axis.bins, exact @ axis.bins, atol=2e-4)
