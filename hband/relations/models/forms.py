"""The polynomials and the model by metallicity.

Each is compiled once and serves any catalog, form and priors, because all of those are data.
The sampler moves `z`, which the model maps onto the parameters so that its posterior is close to
a unit normal. The maps change only the speed: every prior is stated on the parameter itself,
with the map's Jacobian. The likelihood sums over each star's nodes (`nodes.py`), and each star
enters `counts` times: once, or as often as a coreset says (`coreset.py`).

Short vectors are lists of scalars, for which the compiled code allocates no memory.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from hband.relations.models.inputs import GroupPriors, Noise
from hband.relations.models.likelihood import LogLikelihood

Tensor = Any
_STRETCH = 3.0  # in log nu; less gives few stars a long tail, more gives divergences


def _data(name: str, *shape: int | None) -> Tensor:
    """A placeholder. An axis of None takes any length."""
    return pm.Data(name, np.ones([size or 2 for size in shape]), shape=shape)


def _normal(value: Tensor, mean: Tensor, sd: Tensor) -> Tensor:
    return pm.logp(pm.Normal.dist(mean, sd), value)


def _noise(z_width: Tensor, z_nu: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """sigma and nu from two coordinates; and the noise's precision over that at the mode.

    The first moves sigma (1 + 1/nu), which the data fix independently of nu. The second is
    stretched by asinh, because log nu has a steep wall on either side that chains would hit.
    """
    given = Noise(*_data("noise", len(Noise._fields)))
    # Errors may explain all the scatter. Sigma then reaches down to 0, and its log would have
    # a long tail, so with errors the coordinate is linear in sigma until close to 0.
    errors, shifted = given.error_share > 0, 1 / given.log_width_sd + z_width
    linear = pt.softplus(shifted)
    rise = pt.switch(errors, pt.log(given.log_width_sd * linear), given.log_width_sd * z_width)
    pm.Potential("sigma_jacobian", errors * (shifted - linear - pt.log(linear)))

    bend = given.log_nu_sd * z_nu / _STRETCH
    log_nu = given.log_nu + _STRETCH * pt.arcsinh(bend)
    nu_prior = pm.logp(pm.Gamma.dist(given.nu_shape, given.nu_rate), pt.exp(log_nu))
    pm.Potential("nu_prior", nu_prior + log_nu - pt.log1p(bend**2) / 2)
    nu = pt.switch(given.fixed_nu > 0, given.fixed_nu, pt.exp(log_nu))

    log_sigma = given.log_width + rise - pt.log1p(1 / nu)
    sigma = pt.exp(log_sigma)
    pm.Potential("sigma_prior", pm.logp(pm.HalfCauchy.dist(given.sigma_scale), sigma) + log_sigma)
    return sigma, nu, 1 / (given.error_share + (1 - given.error_share) * pt.exp(2 * rise))


def _observe(coefficients: Sequence[Tensor], sigma: Tensor, nu: Tensor) -> None:
    """The Student-t likelihood, with its normalising constant taken once and not once a star."""
    axes = {"terms": 4, "offset": 3, "log_weight": 2, "label_variance": 1, "counts": 1}
    stars = [_data(name, *[None] * count) for name, count in axes.items()]
    point = pt.stack([*coefficients, nu * sigma**2, nu * (nu / (nu + 1)) ** 2, nu])
    constant = _log_gamma_ratio(nu / 2) - math.log(math.pi) / 2
    pm.Potential("observed", LogLikelihood()(point, *stars)[0] + _data("count") * constant)  # type: ignore[index]


def _log_gamma_ratio(x: Tensor) -> Tensor:
    """ln Gamma(x + 1/2) - ln Gamma(x) to 1e-7, by Stirling's series at x + 4.

    The gradient of PyTensor's gammaln calls into SciPy, and such machine code cannot be cached.
    """
    y = x + 4
    series = pt.log(y) / 2 - 1 / (8 * y) + 1 / (192 * y**3) - 1 / (640 * y**5)
    return series - pt.log(math.prod(1 + 0.5 / (x + step) for step in range(4)))


def polynomial(size: int) -> pm.Model:
    """Any of the polynomial forms; those with fewer than `size` terms get zeros for the rest.

    `u` is the coefficients, scaled by their prior and rotated to the axes of the likelihood,
    so a unit normal on `u` is exactly the prior on the coefficients of raw EWs.
    """
    with pm.Model(check_bounds=False) as model:
        *z, z_width, z_nu = pm.Flat("z", shape=size + 2)
        sigma, nu, precision_ratio = _noise(z_width, z_nu)
        expected = list(_data("curvature_and_score", 2 * size))
        variances = [1 / (1 + precision_ratio * curvature) for curvature in expected[:size]]
        u = [
            variance * precision_ratio * score + pt.sqrt(variance) * unit
            for variance, score, unit in zip(variances, expected[size:], z, strict=True)
        ]
        pm.Potential("prior", sum(_normal(x, 0, 1) for x in u))
        pm.Potential("jacobian", sum(map(pt.log, variances)) / 2)
        _observe(u, sigma, nu)
        pm.Deterministic("parameters", pt.stack([*u, sigma, nu]))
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


def by_metallicity(groups: int) -> pm.Model:
    """(m0 + dm[g]) + (a + da[g]) x, with half-Cauchy scales tau_m and tau_a on dm and da.

    Given the scales, the rest is nearly normal, so it is drawn from that normal. This is centred
    for a group with many stars and non-centred for one with few, and has no funnel for either.
    """
    with pm.Model(check_bounds=False) as model:
        z = pm.Flat("z", shape=2 * groups + 6)
        sigma, nu, precision_ratio = _noise(z[0], z[1])
        m0_mean, a_mean, m0_sd, a_sd, scale = _data("priors", len(GroupPriors._fields))
        tau_m, tau_a = scale * pt.exp(z[2]), scale * pt.exp(z[3])
        # Each group's likelihood: a 2 x 2 curvature in (intercept, slope), and its score at zero.
        expected = _data("curvature_and_score", 5, groups)
        h11, h12, h22, g1, g2 = (precision_ratio * expected[row] for row in range(5))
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
        _observe([*(m0 + dm), *(a + da)], sigma, nu)
        shared = pt.stack([m0, a, tau_m, tau_a, sigma, nu])
        pm.Deterministic("parameters", pt.concatenate([dm, da, shared]))
    return model
