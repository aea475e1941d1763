"""Radial velocity by cross-correlation with templates made from APOGEE giants."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from hband.bands import RESOLVING_POWER
from hband.spectra.pixels import LIGHT_SPEED, Pixels

TEMPLATE_FILE = Path(__file__).with_name("templates.csv")
STEP = 30.0  # km/s between points of the grid
GRID = 15000 * np.exp(np.arange(1300) * STEP / LIGHT_SPEED)
_LEAST_POINTS = 150  # of the grid
_MAX_LAG = 35  # steps: the search reaches about 1000 km/s either way
_CONTINUUM = np.exp(-0.5 * (np.arange(-80, 81) / 25) ** 2)  # the running mean's kernel
# Templates differ from any one star, which leaves this much even without noise.
_MISMATCH = 4.0  # km/s
_PRIOR_SCALE = 150.0  # km/s, of a Student-t with 3 degrees of freedom: about that of halo giants
_QUANTILES = (np.arange(8) + 0.5) / 8
_STRONG_LINES = 0.01  # rms, of the continuum


@dataclass(frozen=True)
class Velocity:
    """km/s. `doubt` says why the peak cannot be trusted, and is empty if it can."""

    value: float
    error: float
    doubt: str = ""
    probable: tuple[float, ...] = ()  # equally likely values, where there is no clear peak


@dataclass(frozen=True)
class LinePattern:
    """On GRID: relative departures from the continuum, and weights of 0 (a gap) to 1."""

    depth: np.ndarray
    weight: np.ndarray


def on_grid(pixels: Pixels, flux: np.ndarray) -> np.ndarray:
    """Flux on GRID, NaN in gaps."""
    covered = pixels.coverage(GRID * (1 - 2e-4), GRID * (1 + 2e-4)) > 0.5
    return np.where(covered, np.interp(GRID, pixels.centre, flux), np.nan)


def lines_only(flux: np.ndarray) -> np.ndarray:
    """Relative departures from a running mean, so that the continuum's shape does not count."""
    good = np.isfinite(flux)
    total, weight = (
        np.convolve(x, _CONTINUUM, "same") for x in (np.where(good, flux, 0), good * 1.0)
    )
    return np.asarray(flux * weight / np.where(total > 0, total, np.nan) - 1)


@cache
def _shifted_templates() -> tuple[np.ndarray, np.ndarray]:
    """Line patterns and where they exist, each (templates, lags, grid)."""
    templates = np.genfromtxt(TEMPLATE_FILE, delimiter=",", comments="#")[1:, 1:].T
    padded = np.pad(
        list(map(lines_only, templates)), ((0, 0), (_MAX_LAG,) * 2), constant_values=np.nan
    )
    shifted = np.lib.stride_tricks.sliding_window_view(padded, GRID.size, axis=1)[:, ::-1]
    return np.nan_to_num(shifted), np.isfinite(shifted) * 1.0


def giant_lines(rv: float) -> np.ndarray:
    """The templates' line patterns at the step nearest to `rv`: (templates, grid)."""
    lag = np.clip(round(rv / STEP), -_MAX_LAG, _MAX_LAG)
    return np.asarray(_shifted_templates()[0][:, _MAX_LAG + lag])


def line_pattern(pixels: Pixels, smoothed: np.ndarray) -> LinePattern:
    """The lines of a spectrum that has been smoothed to R = 1200."""
    signal = lines_only(on_grid(pixels, smoothed))
    good = np.isfinite(signal)
    if not good.any():
        return LinePattern(np.zeros(GRID.size), np.zeros(GRID.size))
    noise = np.interp(GRID, pixels.centre, pixels.variance * pixels.covered)
    weight = good / np.maximum(noise / max(np.median(noise[good]), 1e-30), 1)
    # A cosmic ray or a sky residual must not outvote the lines.
    reach = 4 * np.percentile(np.abs(signal[good]), 80)
    return LinePattern(np.clip(np.nan_to_num(signal), -reach, reach), weight)


def is_weak_lined(pattern: LinePattern, noise: float) -> bool:
    """Whether the band is there, with little in it beyond `noise` (sd, of the continuum)."""
    if np.count_nonzero(pattern.weight) < _LEAST_POINTS:
        return False
    power = np.average(pattern.depth**2, weights=pattern.weight)
    return bool(power < 2 * noise**2 + _STRONG_LINES**2)


def probable_velocity(pattern: LinePattern) -> Velocity:
    """The posterior over all lags and templates, with the likelihood of Zucker 2003."""
    correlation = np.clip(_correlation(pattern), 0, 0.999)
    elements = pattern.weight.sum() * STEP / (LIGHT_SPEED / RESOLVING_POWER)
    log_like = -elements / 2 * np.log1p(-(correlation**2))
    velocities = LIGHT_SPEED * np.expm1(np.arange(-_MAX_LAG, _MAX_LAG + 1) * STEP / LIGHT_SPEED)
    chance = np.exp(log_like - log_like.max()).sum(axis=0)
    chance *= (1 + (velocities / _PRIOR_SCALE) ** 2 / 3) ** -2
    chance /= chance.sum()
    mean = chance @ velocities
    error = np.sqrt(chance @ (velocities - mean) ** 2 + _MISMATCH**2)
    probable = np.interp(_QUANTILES, chance.cumsum(), velocities + STEP / 2)
    return Velocity(float(mean), float(error), probable=tuple(probable.tolist()))


def _correlation(pattern: LinePattern) -> np.ndarray:
    """(templates, lags)."""
    signal, weight = pattern.depth, pattern.weight
    lines, exists = _shifted_templates()
    power = np.einsum("tlg,tlg,g->tl", lines, lines, weight) * (exists @ (weight * signal**2))
    return np.asarray((lines @ (weight * signal)) / np.sqrt(power + 1e-30))


def measure_velocity(pattern: LinePattern) -> Velocity:
    signal, weight = pattern.depth, pattern.weight
    if np.count_nonzero(weight) < _LEAST_POINTS:
        return Velocity(0.0, np.inf, "too little of the H band to measure it")
    correlation, exists = _correlation(pattern), _shifted_templates()[1]
    template, lag = np.unravel_index(np.argmax(correlation), correlation.shape)
    curve = correlation[template]
    if np.abs(signal).max() < 1e-6 or not 0 < lag < 2 * _MAX_LAG:
        return Velocity(0.0, np.inf, "no cross-correlation peak within 1000 km/s")
    left, peak, right = curve[lag - 1 : lag + 2]
    bend = max(2 * peak - left - right, 1e-9)
    value = LIGHT_SPEED * np.expm1(
        (lag - _MAX_LAG + (right - left) / (2 * bend)) * STEP / LIGHT_SPEED
    )

    # Zucker 2003 (MNRAS 342, 1291), counting resolution elements and not grid points.
    elements = (exists[template, lag] @ weight) * STEP / (LIGHT_SPEED / RESOLVING_POWER)
    error = STEP * np.sqrt(max(1 - peak**2, 0) / (max(elements, 1) * max(peak, 1e-3) * bend))
    rival = np.max(curve[np.abs(np.arange(curve.size) - lag) > 10])
    doubt = ""
    if peak * np.sqrt(elements) < 4.2 or error > 40:
        doubt = f"weak cross-correlation peak ({peak:.2f})"
    elif rival > 0.8 * peak:
        doubt = "two cross-correlation peaks of like height"
    return Velocity(float(value), float(np.hypot(error, _MISMATCH)), doubt)
