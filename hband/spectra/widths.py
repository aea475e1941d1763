"""Equivalent widths of a smoothed, rest-frame spectrum, and their derivatives."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hband.bands import Band, Recipe
from hband.spectra.pixels import Pixels

MIN_COVERAGE = 0.75
# S/N is quoted for a pixel of half a resolution element at R = 1200.
SNR_PIXEL = 6.7  # angstrom
_WINDOWS = ("blue window", "feature", "red window")


@dataclass(frozen=True)
class Widths:
    """One entry a band. An EW is NaN where `reasons` says why."""

    ew: np.ndarray  # angstrom
    gradient: np.ndarray  # (bands, pixels): d EW / d flux
    sides: np.ndarray  # (bands, 2): mean flux of the blue and red windows
    reasons: list[str]
    bad_share: np.ndarray  # of the three windows' width, 0 to 1: bad, spiked or missing pixels


def equivalent_widths(pixels: Pixels, flux: np.ndarray, bands: tuple[Band, ...]) -> Widths:
    """The integral of 1 - flux/continuum over each feature, partial pixels weighted.

    The continuum is the straight line through the mean flux of each side window.
    """
    limits = np.array([band.limits for band in bands]).reshape(-1, 3, 2)
    coverage = pixels.coverage(limits[..., 0], limits[..., 1])
    # Pixels reach across small gaps, so that the nearest smoothed flux stands in for a bad pixel.
    edges = np.concatenate([[-np.inf], (pixels.hi[:-1] + pixels.lo[1:]) / 2, [np.inf]])
    first = np.searchsorted(edges, limits[..., :1], "right") - 1
    span = int(np.max(np.searchsorted(edges, limits[..., 1:]) - first))
    reach = first + np.arange(span + 1)
    weight = np.diff(np.clip(edges.take(reach, mode="clip"), limits[..., :1], limits[..., 1:]))
    index = np.minimum(reach[..., :-1], flux.size - 1)  # (bands, windows, pixels of the window)

    weight[:, ::2] /= np.diff(limits[:, ::2])
    sides = (weight[:, ::2] * flux[index[:, ::2]]).sum(axis=-1)
    centres = limits.mean(axis=-1)
    along = (pixels.centre[index[:, 1]] - centres[:, :1]) / (centres[:, 2:] - centres[:, :1])
    positive = (sides > 0).all(axis=1)
    continuum = np.where(positive[:, None], sides[:, :1] + along * np.diff(sides), 1.0)
    continuum = np.where(weight[:, 1] > 0, continuum, 1.0)
    ratio = flux[index[:, 1]] / continuum
    ew = (weight[:, 1] * (1 - ratio)).sum(axis=1)

    pull = weight[:, 1] * ratio / continuum  # d EW / d continuum
    weight[:, 0] *= (pull * (1 - along)).sum(axis=1, keepdims=True)
    weight[:, 2] *= (pull * along).sum(axis=1, keepdims=True)
    weight[:, 1] /= -continuum
    slots = index + flux.size * np.arange(len(bands))[:, None, None]
    gradient = np.bincount(slots.ravel(), weight.ravel(), len(bands) * flux.size)

    reasons = [_reason(*pair) for pair in zip(coverage.tolist(), positive, strict=True)]
    ew[[bool(reason) for reason in reasons]] = np.nan
    if pixels.spikes:
        measured = replace(pixels, covered=pixels.covered * (1 - pixels.spiked))
        coverage = measured.coverage(limits[..., 0], limits[..., 1])
    bad_share = 1 - np.average(coverage, axis=1, weights=np.diff(limits)[..., 0])
    return Widths(ew, gradient.reshape(len(bands), -1), sides, reasons, bad_share.clip(0, 1))


def _reason(coverage: list[float], positive: bool) -> str:
    worst = min(coverage)
    if worst < MIN_COVERAGE:
        return f"gap, {_WINDOWS[coverage.index(worst)]} {worst:.0%} covered"
    return "" if positive else "no positive continuum"


@lru_cache(maxsize=32)
def white_noise_covariance(recipe: Recipe) -> np.ndarray:
    """The covariance of EWs at S/N 1. Shared windows and smoothing correlate the lines."""
    limits = [limit for band in recipe.bands for limit in band.limits]
    centre = np.arange(min(limits) - 40, max(limits) + 40, 2.0)
    flat = np.ones(centre.size)
    pixels = Pixels(centre, centre - 1, centre + 1, 2 * flat, flat, flat)
    kernel = np.exp(-0.5 * (np.arange(-20, 21, 2) / 5.0) ** 2)  # angstrom; a usual smoothing
    gradients = equivalent_widths(pixels, flat, recipe.bands).gradient
    smoothed = np.array([np.convolve(row, kernel / kernel.sum(), "same") for row in gradients])
    return np.asarray(smoothed @ smoothed.T * SNR_PIXEL / 2)
