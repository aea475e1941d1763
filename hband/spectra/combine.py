"""Orders, chips, extensions or integrations of one star, joined into one spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hband.errors import HbandError
from hband.spectra.noise import der_snr, has_error, has_flux

_SHORTEST_ORDER = 10  # pixels, on average: shorter runs are rows in no order


@dataclass(frozen=True)
class Segment:
    """A stretch of spectrum: 1-D arrays, wavelengths in angstrom, `bad` True for a bad pixel."""

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray | None = None
    bad: np.ndarray | None = None


def combine(segments: Sequence[Segment]) -> Segment:
    """Segments scaled to each other where they overlap, and averaged by inverse variance.

    Bad pixels come back as NaN flux. A lone segment keeps its pixels as they are.
    """
    if not segments:
        raise HbandError("There is no spectrum to read.")
    masked = [
        s if s.bad is None else replace(s, flux=np.where(s.bad, np.nan, s.flux), bad=None)
        for s in segments
    ]
    if len(masked) == 1:
        return masked[0]
    orders = [order for segment in masked for order in split_orders(segment)]
    if not orders:
        return masked[0]
    stated = any(s.error is not None and has_error(s.error[has_flux(s.flux)]).any() for s in orders)
    first, *others = (_weighted(s, stated) for s in sorted(orders, key=lambda s: s.wavelength[0]))
    finished, joined = [], first
    for order in others:
        # Later orders start further to the red, so what lies blueward of this one is final.
        start = max(int(np.searchsorted(joined[0], order[0, 0])) - 2, 0)
        finished.append(joined[:, :start])
        joined = _join(joined[:, start:], order)
    wavelength, flux, weight = np.hstack([*finished, joined])
    weight = np.where(weight > 0, weight, np.nan)
    flux = np.where(weight > 0, flux, np.nan)
    return Segment(wavelength, flux, weight**-0.5 if stated else None)


def split_orders(segment: Segment) -> list[Segment]:
    """The orders that lie end to end in a segment, each by rising wavelength."""
    wavelength = np.asarray(segment.wavelength, float)
    rows = np.flatnonzero(np.isfinite(wavelength) & (wavelength > 0))
    steps = np.diff(wavelength[rows])
    moves = np.flatnonzero(steps)
    turns = np.flatnonzero(np.diff(steps[moves] > 0)) + 1
    # A jump back is two turns in a row, and one cut.
    cuts = moves[turns[np.diff(turns, prepend=-1) > 1]] + 1
    runs = np.split(rows, cuts) if turns.size <= 2 * rows.size / _SHORTEST_ORDER else [rows]
    runs = [run[np.argsort(wavelength[run], kind="stable")] for run in runs if run.size]
    columns = (wavelength, segment.flux, segment.error, segment.bad)
    return [Segment(*(x if x is None else x[run] for x in columns)) for run in runs]  # type: ignore[arg-type]


def _weighted(order: Segment, stated: bool) -> np.ndarray:
    """Rows of wavelength, flux and inverse variance; the last two are zero in a bad pixel."""
    flux = order.flux.astype(float)
    good = has_flux(flux)
    if stated and order.error is not None:
        error = order.error.astype(float)
    else:
        error = np.full(flux.size, der_snr(flux[good]))
    good &= has_error(error)
    weight = np.where(good, error, np.inf) ** -2.0
    return np.array([order.wavelength, np.where(good, flux, 0), weight])


def _join(blue: np.ndarray, red: np.ndarray) -> np.ndarray:
    """Each pixel of one order is averaged into the other's nearest, if it has one.

    Nothing is interpolated, so errors stay independent. The mean of two pixels is put at their
    mean wavelength, so lines do not move.
    """
    scale = _scale(blue, red)
    red = red * np.array([[1], [scale], [scale**-2]])
    fine, coarse = sorted((blue, red), key=_pitch)
    # On the coarser grid every pixel draws on both orders; a far coarser one would blur the lines.
    grid, other = (coarse, fine) if _pitch(coarse) < 1.5 * _pitch(fine) else (fine, coarse)
    slot = np.searchsorted((grid[0, 1:] + grid[0, :-1]) / 2, other[0])
    offset = other[0] - grid[0, slot]
    near = np.abs(offset) <= 0.6 * _pitch(grid)
    shift, total, weight = (
        np.bincount(slot[near], (x * other[2])[near], grid.shape[1]) for x in (offset, other[1], 1)
    )
    weight = weight + grid[2]
    divisor = np.where(weight > 0, weight, 1)
    means = [grid[0] + shift / divisor, (total + grid[1] * grid[2]) / divisor, weight]
    joined = np.hstack([means, other[:, ~near]])
    return joined[:, np.argsort(joined[0], kind="stable")]


def _pitch(order: np.ndarray) -> float:
    return float(np.median(np.diff(order[0]))) if order.shape[1] > 1 else 0.0


def _scale(blue: np.ndarray, red: np.ndarray) -> float:
    """The factor that brings `red` to the level of `blue`; 1 unless the overlap shows another."""
    blue_variance = 1 / np.where(blue[2] > 0, blue[2], np.nan)
    variance = np.interp(red[0], blue[0], blue_variance, np.nan, np.nan)
    shared = np.isfinite(variance) & (red[2] > 0)
    if shared.sum() < 3:
        return 1.0
    ours, theirs = np.interp(red[0, shared], blue[0], blue[1]), red[1, shared]
    if not min(np.median(ours), np.median(theirs)) > 0:
        return 1.0
    rough = np.median(ours) / np.median(theirs)
    weight = 1 / (variance[shared] + rough**2 / red[2, shared])
    # A cosmic ray in either order must not set the scale.
    misfit = np.abs(ours - rough * theirs) * np.sqrt(weight)
    weight *= misfit <= 7 * np.median(misfit)
    if not min(weight @ ours, weight @ theirs) > 0:
        return 1.0
    scale = (weight @ ours) / (weight @ theirs)
    error = np.linalg.norm(weight * (ours - scale * theirs)) / (weight @ theirs)
    # Scaling by noise would put a step into orders that were level.
    return float(scale) if abs(scale - 1) > 2 * error else 1.0
