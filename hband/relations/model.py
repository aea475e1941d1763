"""The relations as PyMC models.

Each is compiled once and serves any catalog, form and priors, because all of those are data.
The sampler moves `z`, which the model maps onto the parameters so that its posterior is close to
a unit normal. The maps change only the speed: every prior is stated on the parameter itself,
with the map's Jacobian. With `errors`, the likelihood sums over each star's nodes (`nodes.py`).
Each star enters `counts` times: once, or as often as a coreset says (`coreset.py`).
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad

Tensor = Any
_STRETCH = 3.0  # in log nu; less gives few stars a long tail, more gives divergences


def _data(name: str, *shape: int | None) -> Tensor:
    """A placeholder. An axis of None takes any length."""
    return pm.Data(name, np.ones([size or 2 for size in shape]), shape=shape)


def _numbers(*names: str) -> list[Tensor]:
    """Placeholders of their own, since indexing a vector costs the sampler more than its use."""
    return [_data(name) for name in names]


def _noise(z: Sequence[Tensor], errors: bool) -> tuple[Tensor, Tensor, Tensor]:
    """sigma and nu from two coordinates; and the noise's precision over that at the mode.

    The first moves sigma (1 + 1/nu), which the data fix independently of nu. The second is
    stretched by asinh, because log nu has a steep wall on either side that chains would hit.
    """
    mode, sd = _numbers("log_width", "log_nu"), _numbers("log_width_sd", "log_nu_sd")
    sigma_scale, nu_shape, nu_rate = _numbers("sigma_scale", "nu_shape", "nu_rate")
    robust, gaussian_nu = _numbers("robust", "gaussian_nu")
    rise, bend = sd[0] * z[0], sd[1] * z[1] / _STRETCH
    precision_ratio = pt.exp(-2 * rise)
    if errors:
        # Errors may explain all the scatter. Sigma then reaches down to 0, and its log would have
        # a long tail, so the coordinate is linear in sigma until close to 0.
        shifted = 1 / sd[0] + z[0]
        linear = pt.softplus(shifted)
        rise, share = pt.log(sd[0] * linear), _data("error_share")
        pm.Potential("sigma_jacobian", shifted - linear - pt.log(linear))
        precision_ratio = 1 / (share + (1 - share) * pt.exp(2 * rise))
    log_nu = mode[1] + _STRETCH * pt.arcsinh(bend)
    jacobian = log_nu - pt.log1p(bend**2) / 2
    pm.Potential("nu_prior", pm.logp(pm.Gamma.dist(nu_shape, nu_rate), pt.exp(log_nu)) + jacobian)
    nu = robust * pt.exp(log_nu) + (1 - robust) * gaussian_nu
    log_sigma = mode[0] + rise - pt.log1p(1 / nu)
    sigma = pt.exp(log_sigma)
    pm.Potential("sigma_prior", pm.logp(pm.HalfCauchy.dist(sigma_scale), sigma) + log_sigma)
    return sigma, nu, precision_ratio


def _observe(coefficients: Tensor, sigma: Tensor, nu: Tensor) -> None:
    """The Student-t likelihood, with its normalising constant taken once and not once a star."""
    y, terms = _data("y", None), _data("terms", None, None)
    # A dot product would call BLAS through Python.
    residuals = y - (coefficients[: terms.shape[0], None] * terms).sum(axis=0)
    counts = _data("counts", None)
    tails = (counts * pt.log1p(residuals**2 / (nu * sigma**2))).sum()
    constant = _log_gamma_ratio(nu / 2) - pt.log(np.pi * nu * sigma**2) / 2
    pm.Potential("observed", _data("count") * constant - (nu + 1) / 2 * tails)


def _observe_nodes(coefficients: Tensor, sigma: Tensor, nu: Tensor) -> None:
    """`Nodes.log_density`, summed. `terms` leaves out the coefficients that are not in use."""
    terms, offset = _data("terms", None, None, None, None), _data("offset", None, None, None)
    weight, label_variance = _data("weight", None, None), _data("label_variance", None)
    values = offset + (coefficients[: terms.shape[0], None, None, None] * terms).sum(axis=0)
    added = (values[1:] ** 2).sum(axis=0) + label_variance
    variance = sigma**2 + added * (nu / (nu + 1)) ** 2
    tails = -(nu + 1) / 2 * pt.log1p(values[0] ** 2 / (nu * variance))
    highest = disconnected_grad(tails.max(axis=0))
    summed = (weight / pt.sqrt(variance) * pt.exp(tails - highest)).sum(axis=0)
    constant = _log_gamma_ratio(nu / 2) - pt.log(np.pi * nu) / 2
    counts = _data("counts", None)
    pm.Potential(
        "observed", _data("count") * constant + (counts * (pt.log(summed) + highest)).sum()
    )


def _log_gamma_ratio(x: Tensor) -> Tensor:
    """ln Gamma(x + 1/2) - ln Gamma(x) to 1e-7, by Stirling's series at x + 4.

    The gradient of PyTensor's gammaln calls into SciPy, and such machine code cannot be cached.
    """
    y = x + 4
    series = pt.log(y) / 2 - 1 / (8 * y) + 1 / (192 * y**3) - 1 / (640 * y**5)
    return series - pt.log(math.prod(1 + 0.5 / (x + step) for step in range(4)))


def polynomial(size: int, errors: bool) -> pm.Model:
    """Any of the polynomial forms; those with fewer than `size` terms get zeros for the rest.

    `u` is the coefficients, scaled by their prior and rotated to the axes of the likelihood,
    so a unit normal on `u` is exactly the prior on the coefficients of raw EWs.
    """
    with pm.Model(check_bounds=False) as model:
        z = pm.Flat("z", shape=size + 2)
        sigma, nu, precision_ratio = _noise((z[size], z[size + 1]), errors)
        variance = 1 / (1 + precision_ratio * _data("curvature", size))
        u = variance * precision_ratio * _data("score", size) + pt.sqrt(variance) * z[:size]
        pm.Potential("prior", (pm.logp(pm.Normal.dist(0, 1), u) + pt.log(variance) / 2).sum())
        (_observe_nodes if errors else _observe)(u, sigma, nu)
        pm.Deterministic("parameters", pt.concatenate([u, pt.stack([sigma, nu])]))
    return model


def _normal_pair(
    precision: tuple[Tensor, ...], score: tuple[Tensor, Tensor], z1: Tensor, z2: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Two unit normals mapped onto N(precision^-1 score, precision^-1), and the log Jacobian."""
    p11, p12, p22 = precision
    rest = p22 - p12 * p12 / p11
    second = (score[1] - p12 * score[0] / p11) / rest + z2 / pt.sqrt(rest)
    first = (score[0] - p12 * second) / p11 + z1 / pt.sqrt(p11)
    return first, second, -pt.log(p11 * rest) / 2


def by_metallicity(groups: int, errors: bool) -> pm.Model:
    """(m0 + dm[g]) + (a + da[g]) x, with half-Cauchy scales tau_m and tau_a on dm and da.

    Given the scales, the rest is nearly normal, so it is drawn from that normal. This is centred
    for a group with many stars and non-centred for one with few, and has no funnel for either.
    """
    with pm.Model(check_bounds=False) as model:
        z = pm.Flat("z", shape=2 * groups + 6)
        sigma, nu, precision_ratio = _noise((z[0], z[1]), errors)
        m0_mean, a_mean, m0_sd, a_sd, scale = _numbers(
            "intercept_mean", "slope_mean", "intercept_sd", "slope_sd", "group_scale"
        )
        tau_m, tau_a = scale * pt.exp(z[2]), scale * pt.exp(z[3])
        # Each group's likelihood: a 2 x 2 curvature in (intercept, slope), and its score at zero.
        h11, h12, h22, g1, g2 = (
            precision_ratio * _data(name, groups) for name in ("h11", "h12", "h22", "g1", "g2")
        )
        tm, ta = tau_m**-2, tau_a**-2
        p11, p22 = h11 + tm, h22 + ta
        det = p11 * p22 - h12 * h12
        # What the groups say about (m0, a) once their own offsets are integrated out.
        m0, a, jacobian = _normal_pair(
            (
                m0_sd**-2 + (tm * (p22 * h11 - h12 * h12) / det).sum(),
                (tm * ta * h12 / det).sum(),
                a_sd**-2 + (ta * (p11 * h22 - h12 * h12) / det).sum(),
            ),
            (
                m0_mean / m0_sd**2 + (tm * (p22 * g1 - h12 * g2) / det).sum(),
                a_mean / a_sd**2 + (ta * (p11 * g2 - h12 * g1) / det).sum(),
            ),
            z[4],
            z[5],
        )
        score = (g1 - h11 * m0 - h12 * a, g2 - h12 * m0 - h22 * a)
        dm, da, jacobians = _normal_pair((p11, h12, p22), score, z[6 : 6 + groups], z[6 + groups :])
        pm.Potential(
            "prior",
            pm.logp(pm.Normal.dist(m0_mean, m0_sd), m0)
            + pm.logp(pm.Normal.dist(a_mean, a_sd), a)
            + pm.logp(pm.HalfCauchy.dist(scale), tau_m)
            + pm.logp(pm.HalfCauchy.dist(scale), tau_a)
            + (pm.logp(pm.Normal.dist(0, tau_m), dm) + pm.logp(pm.Normal.dist(0, tau_a), da)).sum(),
        )
        pm.Potential("jacobian", jacobian + jacobians.sum() + z[2] + z[3])
        observe = _observe_nodes if errors else _observe
        observe(pt.concatenate([m0 + dm, a + da]), sigma, nu)
        shared = pt.stack([m0, a, tau_m, tau_a, sigma, nu])
        pm.Deterministic("parameters", pt.concatenate([dm, da, shared]))
    return model
