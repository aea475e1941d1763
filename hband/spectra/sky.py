"""Templates of what the sky and a standard star leave in a spectrum, and a search for tellurics."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from hband.bands import Recipe
from hband.spectra.pixels import LIGHT_SPEED, Pixels, smoothing
from hband.spectra.velocity import GRID, STEP, LinePattern, giant_lines, lines_only
from hband.spectra.widths import equivalent_widths

TEMPLATE_FILE = Path(__file__).with_name("sky.csv")
RESOLVING_POWER = 2000.0
# Air wavelengths move the sky by -82 km/s, and a barycentric correction by up to 30.
_SHIFTS = STEP * np.arange(-4, 5)  # km/s
_MIN_DEPTH = 0.25
_MIN_SIGNIFICANCE = 5.5
_HARMLESS = 0.1  # angstrom of EW


@dataclass(frozen=True)
class Sky:
    """At `RESOLVING_POWER`, in steps of 1 A over 14800-17300 A (vacuum). Credits are in sky.csv."""

    wavelength: np.ndarray
    telluric: np.ndarray  # transmission
    oh: np.ndarray  # airglow emission; the highest peak is 1
    vega: np.ndarray  # Brackett absorption; the continuum is 1


@dataclass(frozen=True)
class Tellurics:
    """The best match of the telluric template to a spectrum."""

    depth: float  # 1 for lines as deep as the template's
    significance: float  # sd
    shift: float  # km/s


@cache
def templates() -> Sky:
    rows = [row for row in TEMPLATE_FILE.read_text().splitlines() if row[:1].isdigit()]
    return Sky(*np.loadtxt(rows, delimiter=",", unpack=True))


@lru_cache(maxsize=16)
def _transmission(power: float) -> Pixels:
    sky = templates()
    centre, ones = sky.wavelength, np.ones(sky.wavelength.size)
    pixels = Pixels(centre, centre - 0.5, centre + 0.5, ones, sky.telluric, ones)
    return replace(pixels, flux=smoothing(pixels, RESOLVING_POWER, power) @ pixels.flux)


@lru_cache(maxsize=16)
def _telluric_lines(power: float) -> np.ndarray:
    """(shifts, grid)."""
    sky = _transmission(power)
    moved = (np.interp(GRID, sky.centre * (1 + v / LIGHT_SPEED), sky.flux) for v in _SHIFTS)
    return np.array([lines_only(flux) for flux in moved])


def find_tellurics(lines: LinePattern, rv: float, power: float) -> Tellurics:
    """Least squares of the observed frame's lines on the sky's and on a giant's moving at `rv`."""
    root = np.sqrt(lines.weight)
    star, sky = giant_lines(rv) * root, _telluric_lines(power) * root
    rest = np.vstack([lines.depth * root, sky])
    rest -= (rest @ star.T) @ np.linalg.pinv(star @ star.T, hermitian=True) @ star
    signal, sky = rest[0], rest[1:]
    norms = np.maximum(np.sum(sky**2, axis=1), 1e-30)
    correlation = sky @ signal / np.sqrt(norms * max(signal @ signal, 1e-30))
    best = int(np.argmax(correlation))
    elements = lines.weight.sum() * STEP / (LIGHT_SPEED / power)
    significance = correlation[best] * np.sqrt(elements / max(1 - correlation[best] ** 2, 1e-9))
    return Tellurics(float(sky[best] @ signal / norms[best]), float(significance), _SHIFTS[best])


def spoiled_lines(lines: LinePattern, rv: float, recipe: Recipe) -> np.ndarray:
    """For each band, whether uncorrected telluric lines change the EW of a star moving at `rv`."""
    found = find_tellurics(lines, rv, recipe.resolving_power)
    if found.depth < _MIN_DEPTH or found.significance < _MIN_SIGNIFICANCE:
        return np.zeros(len(recipe.bands), bool)
    sky = _transmission(recipe.resolving_power).at_rest(rv - found.shift)
    return np.abs(equivalent_widths(sky, sky.flux**found.depth, recipe.bands).ew) > _HARMLESS
