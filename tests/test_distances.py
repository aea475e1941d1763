"""Interpolated distances, against a solution at every point."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import hband
from hband.catalog.ew_errors import EwErrors
from hband.joint.distances import Distances
from hband.joint.population import with_gaps
from hband.saved import default_calibration


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    st.integers(0, 10**6),
    st.integers(1, 22),
    st.floats(-4, 2.5),
    st.floats(-3, 3),
    st.sampled_from([2, 12]),
    st.sampled_from([np.float32, np.float64]),
)
def test_distances_are_within_half_a_percent_at_any_growth_and_noise(
    seed, size, growing, noisy, stars, kind
):
    random = np.random.default_rng(seed)
    floor, growth, *noise = (x @ x.T / size for x in random.normal(size=(2 + stars, size, size)))
    floor, growth = floor + 0.3 * np.eye(size), growth * 10**growing
    strength = random.random(60) ** 2
    means = random.normal(0, 2, (60, size)) + 30 * strength[:, None]
    features = means[:stars] + random.normal(size=(stars, size))
    features[0, 1::2] = np.nan
    own, features = with_gaps(features, np.array(noise) * 10**noisy), np.nan_to_num(features)

    distance, log_det = Distances(means, strength, floor, growth).of(features, own.astype(kind))

    scale = floor + strength[:, None, None] * growth + own[:, None]
    away = features[:, None] - means
    exact = (away * np.linalg.solve(scale, away[..., None])[..., 0]).sum(axis=-1)
    np.testing.assert_allclose(distance, exact, rtol=0.005, atol=0.01)
    np.testing.assert_allclose(log_det, np.linalg.slogdet(scale)[1], atol=0.02)


def test_single_precision_serves_the_noisiest_and_the_cleanest_ews():
    """Errors from none to the largest that count, correlated as `measure` would have them."""
    fit, random = default_calibration(), np.random.default_rng(0)
    lines = list(fit.settings.lines)
    stars = hband.sample_catalog().sample(60, random_state=0, ignore_index=True)
    stars["ew_snr"] = np.geomspace(1e-3, 1e4, len(stars))
    for line in lines:
        stars[f"{line}_err"] = 10 ** random.uniform(-1, 2, len(stars)) / stars["ew_snr"]
    covariance = EwErrors(stars, lines, fit.problem.recipe).covariance(slice(None))
    for population in (fit.for_ews.giants, fit.for_ews.others):
        single, double = (
            population.log_likelihood(stars[lines].to_numpy(), covariance.astype(kind))
            for kind in (np.float32, np.float64)
        )
        np.testing.assert_allclose(single, double, atol=0.01)
