"""One star's value from a relation: its EW errors, the stars' scatter and the fit's own error."""

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from hband.inference.fitted import cached_per_fit
from hband.inference.posterior import HDI_PROBABILITY
from hband.relations.fit import Fit
from hband.relations.intervals import steady_hdi
from hband.relations.population import root

_DRAWS = 2**14
_STEPS = np.append(1 / _DRAWS, np.sqrt([2, 5, 7, 3]))  # of a Kronecker sequence, by dimension
_BLOCK = 128
# Three-point Gauss-Hermite is exact for the mean of these polynomials.
_NODES = np.array([-np.sqrt(3), 0, np.sqrt(3)])
_NODE_WEIGHTS = np.array([1, 4, 1]) / 6


def predict(fit: Fit, ews: np.ndarray, errors: np.ndarray, group: np.ndarray) -> np.ndarray:
    """(3, stars): the mean and the 95% predictive HDI, from EWs shaped (stars, lines).

    `errors` is the Cholesky factor of each star's EW covariance. A `group` of -1 is unknown.
    """
    result = np.empty((3, len(ews)))
    skewed = group < 0
    sigma = np.median(fit.draws("sigma"))
    spreads, half_widths = _half_widths(fit)
    offsets = np.stack(np.meshgrid(*[_NODES] * ews.shape[1]), -1).reshape(-1, ews.shape[1])
    weights = np.prod(np.meshgrid(*[_NODE_WEIGHTS] * ews.shape[1]), axis=0).ravel()
    for index, coefficients in enumerate(fit.coefficients):
        rows = np.flatnonzero(group == index)
        moved = _true_ews(fit, ews[rows], errors[rows], index, offsets)
        terms = fit.settings.terms(moved)
        values = terms @ coefficients.mean(axis=0)
        mean, centre = values @ weights, terms[:, weights.size // 2]
        from_fit = ((centre @ np.cov(coefficients.T)) * centre).sum(axis=1)
        from_ews = (values - mean[:, None]) ** 2 @ weights
        linear = (((values * weights) @ offsets) ** 2).sum(axis=1)
        spread = np.sqrt(from_fit + from_ews)
        half = np.interp(spread, spreads, half_widths)
        result[:, rows] = mean, mean - half, mean + half
        total = sigma**2 + from_fit + from_ews
        # Symmetry holds unless the relation bends within the EW's error, or few stars fix it.
        skewed[rows] = (from_ews - linear > 0.02 * total) | (spread > spreads[-1])
        skewed[rows] |= (from_fit > 0.2 * total) & (len(fit.stars) < 40)
    rows = np.flatnonzero(skewed)
    for start in range(0, rows.size, _BLOCK):
        block = rows[start : start + _BLOCK]
        result[:, block] = _simulate(fit, ews[block], errors[block], group[block])
    return result


def _true_ews(
    fit: Fit, ews: np.ndarray, errors: np.ndarray, group: int, normals: np.ndarray
) -> np.ndarray:
    """(stars, points, lines). A fit to true EWs reads noisy ones through its population."""
    if fit.populations:
        covariance = errors @ errors.transpose(0, 2, 1)
        ews, covariance = fit.populations[group].given(ews, covariance).moments()
        errors = root(covariance)
    return np.asarray(ews[:, None] + normals @ errors.transpose(0, 2, 1))


@cached_per_fit
def _half_widths(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Half the HDI of the scatter plus a normal error, for a grid of that error's sd."""
    sigma = np.median(fit.draws("sigma"))
    spreads = sigma * np.append(1e-3, np.geomspace(0.03, 300, 40))
    # Evenly spaced quantiles of each of a few hundred draws stand in for random scatter.
    step = max(fit.diagnostics.draws // 200, 1)
    sigmas, nus = fit.draws("sigma")[::step, None], fit.nu[::step, None]
    levels = (np.arange(sigmas.size * 20).reshape(20, -1).T + 0.5) / (sigmas.size * 40) + 0.5
    scatter = (sigmas * stdtrit(nus, levels)).ravel()
    half = 1.96 * np.hypot(spreads, np.quantile(scatter, HDI_PROBABILITY) / 1.96)
    edges = 1 - np.linspace(1, 0, 401) ** 3  # slices of it, finest in the tail
    scatter = np.quantile(scatter, (edges[:-1] + edges[1:]) / 2)
    lo, hi = 0.85 * half, 1.2 * half
    for _ in range(9):
        half = (lo + hi) / 2
        inside = ndtr((half[:, None] - scatter) / spreads[:, None])
        inside -= ndtr((-half[:, None] - scatter) / spreads[:, None])
        short = inside @ np.diff(edges) < HDI_PROBABILITY
        lo, hi = np.where(short, half, lo), np.where(short, hi, half)
    return spreads, (lo + hi) / 2


@cached_per_fit
def _quasi_random(fit: Fit) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Unit normals for the EWs, a posterior draw, its scatter, and a calibrator's group.

    These points fill the tails evenly, where random ones would blur the ends of an HDI. SciPy's
    Sobol points do no better, and importing them would hold up the home page by most of a second.
    """
    points = np.outer(np.arange(_DRAWS) + 0.5, _STEPS[: 3 + len(fit.settings.lines)]) % 1
    draw = (points[:, -1] * fit.diagnostics.draws).astype(int)
    scatter = fit.draws("sigma")[draw] * stdtrit(fit.nu[draw], points[:, 0])
    group = np.sort(fit.groups)[(points[:, -2] * fit.groups.size).astype(int)]
    return ndtri(points[:, 1:-2]), draw, scatter, group


def _simulate(fit: Fit, ews: np.ndarray, errors: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The same by quasi-Monte Carlo. Every star meets the same points, whatever its row."""
    normals, draw, scatter, any_group = _quasi_random(fit)
    # A star of unknown metallicity is like any of the calibrators.
    groups = np.where(group[:, None] < 0, any_group, group[:, None])
    moved = np.empty((len(ews), *normals.shape))
    for index in range(len(fit.coefficients)):
        np.copyto(
            moved, _true_ews(fit, ews, errors, index, normals), where=groups[..., None] == index
        )
    values = np.einsum("sdt,sdt->sd", fit.settings.terms(moved), fit.coefficients[groups, draw])
    return np.array([values.mean(axis=1), *steady_hdi(values + scatter)])
