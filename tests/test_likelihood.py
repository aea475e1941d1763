"""The sampler's compiled likelihood, against SciPy, NumPy and finite differences."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import gammaln, logsumexp

from hband.relations.models.likelihood import log, with_gradient
from hband.relations.nodes import Nodes

pytestmark = pytest.mark.slow


@given(st.floats(1e-300, 1e300) | st.floats(0.5, 2))
def test_the_logarithm_is_numpys(x):
    assert log(x) == pytest.approx(np.log(x), rel=1e-14, abs=0)


@given(
    seed=st.integers(0, 1000),
    stars=st.integers(1, 40),
    count=st.sampled_from([1, 3]),
    lines=st.integers(0, 2),
    nu=st.sampled_from([0.3, 4.0, 60.0]),
)
def test_the_likelihood_and_its_gradient(seed, stars, count, lines, nu):
    random = np.random.default_rng(seed)
    weight = random.dirichlet(np.ones(count), stars)
    terms = random.normal(size=(stars, count, 1 + lines, 3))
    nodes = Nodes(weight, terms, random.uniform(0, 1, stars) * (seed % 2))
    y, counts = 3 * random.standard_t(2, stars), random.uniform(0.5, 20, stars)
    coefficients, sigma = random.normal(size=3), 0.7
    offset = np.zeros(terms.shape[:3])
    offset[..., 0] = -y[:, None]
    arrays = (terms.T, offset.T, np.log(weight).T, nodes.label_variance, counts)
    data = [np.ascontiguousarray(x) for x in arrays]
    # The 9 stands for a coefficient that this form does not use.
    point = np.array([*coefficients, 9, nu * sigma**2, nu * (nu / (nu + 1)) ** 2, nu])
    value, gradient = with_gradient(point, *data)
    value += counts.sum() * (gammaln((nu + 1) / 2) - gammaln(nu / 2) - np.log(np.pi) / 2)

    values = terms @ coefficients
    added = (values[..., 1:] ** 2).sum(axis=-1) + nodes.label_variance[:, None]
    scale = np.sqrt(sigma**2 + added * (nu / (nu + 1)) ** 2)
    each = logsumexp(stats.t.logpdf(y[:, None], nu, values[..., 0], scale), 1, weight)
    assert value == pytest.approx(counts @ each, rel=1e-11)
    for_scores = nodes.log_density(y, coefficients[None], np.array([sigma]), np.array([nu]))
    assert for_scores[:, 0] == pytest.approx(each, rel=1e-10)

    steps = np.diag(1e-6 * np.maximum(np.abs(point), 0.01))
    rises = [with_gradient(point + x, *data)[0] - with_gradient(point - x, *data)[0] for x in steps]
    assert gradient == pytest.approx(rises / (2 * steps.diagonal()), rel=1e-4, abs=1e-4)
