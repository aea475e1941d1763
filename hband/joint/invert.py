"""From EWs to the posterior of Teff and [Fe/H], by summing over a calibration's grid."""

from dataclasses import dataclass

import numpy as np

from hband.catalog.stars import Stars
from hband.inference import student
from hband.inference.posterior import HDI_PROBABILITY
from hband.joint.direct import Direct
from hband.joint.grid import Axis, Grid, star_covariance

_FURTHEST_SHIFT = 1.5  # in sd of the posterior
_TAIL_SPLITS = np.linspace(0.0005, 1 - HDI_PROBABILITY - 0.0005, 25)


@dataclass(frozen=True)
class Best:
    """Each star at its most probable class and node."""

    expected: np.ndarray  # (stars, lines)
    scatter: np.ndarray  # (stars, lines, lines): of giants there, without EW errors
    precision: np.ndarray  # the inverse of that, with the EW errors
    pull: np.ndarray  # precision @ (observed - expected)

    @classmethod
    def of(cls, grid: Grid, stars: Stars, weights: np.ndarray) -> "Best":
        best = weights.reshape(len(stars.ews), -1).argmax(axis=1)
        kind, node = np.unravel_index(best, grid.prior.shape)
        expected = grid.means[kind, node]
        scatter = grid.weak[kind] + grid.strength[node, None, None] * grid.growth[kind]
        precision = np.linalg.inv(scatter + star_covariance(stars.ews, stars.covariance))
        pull = precision @ np.nan_to_num(stars.ews - expected)[..., None]
        return cls(expected, scatter, precision, pull[..., 0])

    @property
    def restored(self) -> np.ndarray:
        """Every line's EW as it would be without noise or gaps."""
        return np.asarray(self.expected + (self.scatter @ self.pull[..., None])[..., 0])


@dataclass(frozen=True)
class Inversion:
    weights: np.ndarray  # (stars, classes, nodes): the posterior
    before_lines: np.ndarray  # the same from the prior and any stated values alone
    log_evidence: np.ndarray  # (stars,): how well any giant explains the lines
    best: Best
    densities: tuple[np.ndarray, ...]  # for each parameter, (stars, bins), summing to 1
    shift: np.ndarray  # (stars, 2): to add to the bins
    summary: np.ndarray  # (stars, 2, 3): mean, and the ends of the 95% HDI


def invert(
    grid: Grid, stars: Stars, direct: Direct | None, *, label_errors: bool = True
) -> Inversion:
    distance, log_det = grid.misfit(stars.ews, stars.covariance)
    count = np.isfinite(stars.ews).sum(axis=1, dtype=np.float32)[:, None, None]
    log_prior = np.log(grid.prior, dtype=np.float32)[None]
    log_weight = log_prior + student.log_kernel(distance, log_det, grid.nu, count)
    weights, log_evidence = _normalised(log_weight)
    stated = [_stated(grid, stars, index) for index in range(2)]
    # A parameter's own stated value is applied later, on the fine bins and after the blur.
    own = [weights, weights]
    if np.isfinite(stars.known).any():
        own = [_normalised(log_weight + other)[0] for other in stated[::-1]]
        weights = _normalised(log_weight + stated[0] + stated[1])[0]
    densities = [marginal(axis, x, label_errors) for axis, x in zip(grid.axes, own, strict=True)]
    best, shift = Best.of(grid, stars, weights), np.zeros(stars.known.shape)
    if direct:
        shift = _toward(direct.teff(best.restored), grid, densities[0], own[0], weights)
    summary = []
    for index, (axis, density) in enumerate(zip(grid.axes, densities, strict=True)):
        known, error = stars.known[:, index, None], stars.known_error[:, index, None]
        moved = shift[:, index, None]
        if np.isfinite(known).any():
            error = np.maximum(error, (axis.bins[1] - axis.bins[0]) / 2)
            misses = np.nan_to_num((axis.bins + moved - known) / error) ** 2
            density *= np.exp((misses.min(axis=1, keepdims=True) - misses) / 2)
        density /= density.sum(axis=1, keepdims=True)
        summary.append(_summarise(axis.bins, density) + moved)
    before_lines = _normalised(log_prior + stated[0] + stated[1])[0]
    return Inversion(
        weights, before_lines, log_evidence, best, tuple(densities), shift, np.stack(summary, 1)
    )


def _toward(
    teff: np.ndarray, grid: Grid, density: np.ndarray, before: np.ndarray, after: np.ndarray
) -> np.ndarray:
    """Half the way to a second opinion on Teff, but never far beyond what the lines allow.

    [Fe/H] follows as the posterior's correlation dictates. `density` is that of Teff, and
    `before` and `after` are the weights without and with any stated Teff.
    """
    bins = grid.axes[0].bins
    mean = density @ bins
    reach = _FURTHEST_SHIFT * np.sqrt((density * (bins - mean[:, None]) ** 2).sum(axis=1))
    step = np.clip((teff - mean) / 2, -reach, reach)
    t, f = (grid.nodes - grid.nodes.mean(axis=0)).T
    terms = np.column_stack([t, t * t, f, t * f])
    own = before.sum(axis=1) @ terms
    final = own if after is before else after.sum(axis=1) @ terms
    # The floor stands for the spread within a grid cell.
    variance = own[:, 1] - own[:, 0] ** 2 + (bins[1] - bins[0]) ** 2
    return np.column_stack([step, step * (final[:, 3] - final[:, 0] * final[:, 2]) / variance])


def marginal(axis: Axis, weights: np.ndarray, label_errors: bool = True) -> np.ndarray:
    """(stars, classes, nodes) to (stars, bins)."""
    gathered = (weights.reshape(-1, weights.shape[-1]) @ axis.gather).reshape(len(weights), -1)
    return np.asarray(gathered @ (axis.blurred if label_errors else axis.sharp))


def _stated(grid: Grid, stars: Stars, index: int) -> np.ndarray | float:
    """The log likelihood of a stated Teff or [Fe/H] at each node."""
    known = stars.known[:, index, None, None]
    if np.isnan(known).all():
        return 0.0
    sd = np.hypot(stars.known_error[:, index, None, None], grid.axes[index].blur)
    return np.nan_to_num(-0.5 * ((grid.nodes[:, index] - known) / sd) ** 2 - np.log(sd)).astype(
        "f4"
    )


def _normalised(log_weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights that sum to 1 for each star, and the log of what they summed to."""
    peak = log_weight.max(axis=(1, 2), keepdims=True)
    weights = np.exp(np.maximum(log_weight - peak, -50))
    total = weights.sum(axis=(1, 2), keepdims=True)
    weights /= total
    return weights, (peak + np.log(total)).ravel()


def _summarise(bins: np.ndarray, density: np.ndarray) -> np.ndarray:
    """The mean, and the shortest of the intervals that hold 95%."""
    rows = np.arange(len(density))
    # With each star's number added, all cumulative sums join into one rising curve.
    rising = (density.cumsum(axis=1) + 2 * rows[:, None]).ravel()
    edges = np.tile(bins + (bins[1] - bins[0]) / 2, rows.size)
    lo, hi = (
        np.interp(2 * rows[:, None] + _TAIL_SPLITS + p, rising, edges) for p in (0, HDI_PROBABILITY)
    )
    best = np.argmin(hi - lo, axis=1)
    return np.column_stack([density @ bins, lo[rows, best], hi[rows, best]])
