"""The numbers that the models take besides the stars.

Each set goes in as one vector, since every further array costs the sampler time at every step.
"""

from typing import Any, NamedTuple

Number = Any  # a float on the way in, and a tensor inside a model


class Noise(NamedTuple):
    """The priors of sigma and nu, and where their posterior is expected."""

    sigma_scale: Number
    nu_shape: Number
    nu_rate: Number
    fixed_nu: Number  # for a Gaussian likelihood; 0 leaves nu free
    log_width: Number  # the width is sigma (1 + 1/nu)
    log_width_sd: Number
    log_nu: Number
    log_nu_sd: Number
    error_share: Number  # of the residual variance, which the stars' errors explain


class GroupPriors(NamedTuple):
    intercept_mean: Number
    slope_mean: Number
    intercept_sd: Number
    slope_sd: Number
    group_scale: Number
