"""Interpolated distances, against a solution at every point."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from hband.joint.distances import Distances
from hband.joint.population import with_gaps


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(1, 22), st.floats(-4, 2.5), st.floats(-3, 3))
def test_distances_are_within_half_a_percent_at_any_growth_and_noise(seed, size, growing, noisy):
    random = np.random.default_rng(seed)
    floor, growth, *noise = (x @ x.T / size for x in random.normal(size=(5, size, size)))
    floor, growth = floor + 0.3 * np.eye(size), growth * 10**growing
    strength = random.random(60) ** 2
    means = random.normal(0, 2, (60, size)) + 30 * strength[:, None]
    features = means[:3] + random.normal(size=(3, size))
    features[0, 1::2] = np.nan
    own, features = with_gaps(features, np.array(noise) * 10**noisy), np.nan_to_num(features)

    distance, log_det = Distances(means, strength, floor, growth).of(features, own)

    scale = floor + strength[:, None, None] * growth + own[:, None]
    away = features[:, None] - means
    exact = (away * np.linalg.solve(scale, away[..., None])[..., 0]).sum(axis=-1)
    np.testing.assert_allclose(distance, exact, rtol=0.005, atol=0.01)
    np.testing.assert_allclose(log_det, np.linalg.slogdet(scale)[1], atol=0.02)
