"""From EWs to the posterior of Teff and [Fe/H], by summing over a calibration's grid."""

from dataclasses import dataclass

import numpy as np

from hband.joint.grid import Axis, Grid
from hband.sampling.posterior import HDI_PROBABILITY

_TAIL_SPLITS = np.linspace(0.0005, 1 - HDI_PROBABILITY - 0.0005, 25)


@dataclass(frozen=True)
class Stars:
    """What is known of a block of stars."""

    ews: np.ndarray  # (stars, lines), NaN where missing
    covariance: np.ndarray  # (stars, lines, lines)
    known: np.ndarray  # (stars, 2): Teff and [Fe/H] that the user states, or NaN
    known_error: np.ndarray


@dataclass(frozen=True)
class Inversion:
    weights: np.ndarray  # (stars, classes, nodes): the posterior
    before_lines: np.ndarray  # the same from the prior and any stated values alone
    densities: tuple[np.ndarray, ...]  # for each parameter, (stars, bins), summing to 1
    summary: np.ndarray  # (stars, 2, 3): mean, and the ends of the 95% HDI


def invert(grid: Grid, stars: Stars, *, label_errors: bool = True) -> Inversion:
    distance, log_det = grid.misfit(stars.ews, stars.covariance)
    power = (grid.nu + np.isfinite(stars.ews).sum(axis=1, dtype=np.float32))[:, None, None] / 2
    log_prior = np.log(grid.prior, dtype=np.float32)[None]
    log_weight = log_prior - log_det / 2 - power * np.log(grid.nu + distance)
    stated = [_stated(grid, stars, index) for index in range(2)]
    weights = _normalised(
        log_weight + stated[0] + stated[1] if np.isfinite(stars.known).any() else log_weight
    )
    densities = []
    for index, axis in enumerate(grid.axes):
        known, error = stars.known[:, index, None], stars.known_error[:, index, None]
        # A parameter's own stated value is applied on the fine bins, after the blur.
        own = _normalised(log_weight + stated[1 - index]) if np.isfinite(known).any() else weights
        density = marginal(axis, own, label_errors)
        if np.isfinite(known).any():
            step = axis.bins[1] - axis.bins[0]
            misses = np.nan_to_num((axis.bins - known) / np.maximum(error, step / 2)) ** 2
            density *= np.exp((misses.min(axis=1, keepdims=True) - misses) / 2)
        densities.append(density / density.sum(axis=1, keepdims=True))
    summary = [_summarise(axis.bins, d) for axis, d in zip(grid.axes, densities, strict=True)]
    before_lines = _normalised(log_prior + stated[0] + stated[1])
    return Inversion(weights, before_lines, tuple(densities), np.stack(summary, axis=1))


def marginal(axis: Axis, weights: np.ndarray, label_errors: bool = True) -> np.ndarray:
    """(stars, classes, nodes) to (stars, bins)."""
    gathered = (weights.reshape(-1, weights.shape[-1]) @ axis.gather).reshape(len(weights), -1)
    return np.asarray(gathered @ (axis.blurred if label_errors else axis.sharp))


def _stated(grid: Grid, stars: Stars, index: int) -> np.ndarray | float:
    """The log likelihood of a stated Teff or [Fe/H] at each node."""
    known = stars.known[:, index, None, None]
    if np.isnan(known).all():
        return 0.0
    sd = np.hypot(stars.known_error[:, index, None, None], grid.axes[index].blur[:, None])
    return np.nan_to_num(-0.5 * ((grid.nodes[:, index] - known) / sd) ** 2 - np.log(sd)).astype(
        "f4"
    )


def _normalised(log_weight: np.ndarray) -> np.ndarray:
    weights = np.exp(np.maximum(log_weight - log_weight.max(axis=(1, 2), keepdims=True), -50))
    weights /= weights.sum(axis=(1, 2), keepdims=True)
    return np.asarray(weights)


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
