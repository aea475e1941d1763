"""The Student-t log density in any number of dimensions (Kotz & Nadarajah 2004, eq. 1.1)."""

import numpy as np
from scipy.special import gammaln

Values = float | np.ndarray


def log_kernel(
    distance: np.ndarray,
    log_det: Values,
    nu: Values,
    dimensions: Values = 1,
    out: np.ndarray | None = None,
) -> np.ndarray:
    """`log_density` without `log_constant`."""
    # In place: fresh memory for each step costs more than the logarithm.
    kernel = np.asarray(np.add(nu, distance, out=out))
    np.log(kernel, out=kernel)
    kernel *= nu + dimensions
    kernel += log_det
    kernel *= -0.5
    return kernel


def log_constant(nu: Values, dimensions: Values = 1) -> np.ndarray:
    ratio = gammaln((nu + dimensions) / 2) - gammaln(nu / 2)
    return np.asarray(ratio + (nu / 2 * np.log(nu) - dimensions / 2 * np.log(np.pi)))


def log_density(
    distance: np.ndarray, log_det: Values, nu: Values, dimensions: Values = 1
) -> np.ndarray:
    """From the squared Mahalanobis distance and the log determinant of the scale matrix.

    In one dimension these are (residual / sigma)**2 and 2 ln sigma. The result is shaped as
    `distance` is.
    """
    density = log_kernel(distance, log_det, nu, dimensions)
    density += log_constant(nu, dimensions)
    return density
