"""Principal components of R = 1200 spectra, whose amplitudes are a whole spectrum's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from hband.spectra.measurement import Measurement
from hband.spectra.velocity import GRID, STEP, lines_only, on_grid

# Rest frame, vacuum, angstrom: what APOGEE's three chips cover in every calibrator.
WINDOWS = np.array([(15174.0, 15786.0), (15887.0, 16410.0), (16506.0, 16930.0)])
CONTINUUM_ORDER = 2  # of the polynomial in each window
# Of the calibrators; and of what those leave of other stars, so that they can be told apart.
_COMPONENTS, _OTHER_COMPONENTS = 18, 4
_TEMPLATES = 16
_UNIT = 0.01  # a feature of 1 is a component whose depths, in 6.7 A pixels, have a norm of 1%
_SHARPEST = 2.5  # the most that a sharper spectrum may amplify any detail of the components
AXES = {
    "vectors": ("wavelength", "feature"),
    "mean": ("feature",),
    "covariance": ("feature", "other_feature"),
    "templates": ("template", "feature"),
}


def window_of(wavelength: np.ndarray) -> np.ndarray:
    """The window that holds each rest wavelength, or -1."""
    place = np.searchsorted(WINDOWS.ravel(), wavelength)
    return np.where(place % 2, place // 2, -1)


def polynomials(wavelength: np.ndarray, window: np.ndarray, order: int) -> np.ndarray:
    """(pixels, orders, windows): Legendre polynomials, each zero outside its window."""
    lo, hi = WINDOWS[window].T
    values = np.polynomial.legendre.legvander(2 * (wavelength - lo) / (hi - lo) - 1, order)
    return np.asarray(values[:, :, None] * (window[:, None] == np.arange(len(WINDOWS)))[:, None])


def relative_depth(wavelength: np.ndarray, flux: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Flux over a smooth continuum, minus 1; and that continuum. Wavelengths are in WINDOWS."""
    terms = polynomials(wavelength, window_of(wavelength), CONTINUUM_ORDER).reshape(flux.size, -1)
    log_flux = np.log(np.maximum(flux, 0.1 * np.abs(flux).mean()))
    normal = terms.T @ terms + 1e-9 * np.eye(terms.shape[1])
    continuum = np.exp(terms @ np.linalg.solve(normal, terms.T @ log_flux))
    return flux / continuum - 1, continuum


@dataclass(frozen=True)
class Basis:
    vectors: np.ndarray  # (GRID, features), bridged by straight lines between the windows
    mean: np.ndarray  # of the giants' features
    covariance: np.ndarray
    templates: np.ndarray  # (templates, features): stars of every kind, for finding velocities

    @classmethod
    def of(cls, giants: np.ndarray, others: np.ndarray) -> Basis:
        """From `depths` of giants, and of other stars so that those can be told from them."""
        inside = window_of(GRID) >= 0
        stars = np.vstack([giants, others])
        own = _principal(giants, giants, _COMPONENTS)
        left = others - others @ own.T @ own
        components = np.vstack([own, _principal(left, others, _OTHER_COMPONENTS)])
        components *= np.sign(components @ np.linspace(1, 2, inside.sum()) ** 3)[:, None]
        size = _UNIT * np.sqrt(125 / STEP)  # a 6.7 A pixel is 125 km/s
        vectors = [np.interp(GRID, GRID[inside], size * row) for row in components]
        features = stars @ components.T / size
        own, rest = features[: len(giants)], features[len(giants) :]
        templates = [*_means_by_depth(own, _TEMPLATES - 4), *_means_by_depth(rest, 4)]
        covariance = np.cov(own.T) + 0.05 * rest.T @ rest / len(rest)
        vectors32 = np.array(vectors, np.float32).T
        return cls(vectors32, own.mean(axis=0), covariance, np.array(templates))

    @cached_property
    def precision(self) -> np.ndarray:
        return np.linalg.inv(self.covariance)

    @cached_property
    def _cosines(self) -> np.ndarray:
        return np.asarray(fft.dct(self.vectors.T.astype(float)))

    def blurred(self, variance: float) -> np.ndarray:
        """(features, GRID), after a Gaussian of this variance in (km/s)**2; below 0 it sharpens."""
        frequency = np.pi * np.arange(GRID.size) / (GRID.size * STEP)
        gain = np.exp(np.minimum(-0.5 * variance * frequency**2, np.log(_SHARPEST)))
        return np.asarray(fft.idct(self._cosines * gain, overwrite_x=True))

    @cached_property
    def template_lines(self) -> np.ndarray:
        """(templates, GRID), as `velocity.line_pattern` would see them; 0 outside the windows."""
        flux = np.where(window_of(GRID) >= 0, 1 + self.templates @ self.vectors.T, np.nan)
        return np.nan_to_num([lines_only(row) for row in flux])

    def depths_of(self, features: np.ndarray) -> np.ndarray:
        return np.asarray(features @ self.vectors[window_of(GRID) >= 0].T)


def depths(spectra: Sequence[Measurement]) -> np.ndarray:
    """(spectra, the points of GRID in WINDOWS), with gaps bridged."""
    wavelength, rows = GRID[window_of(GRID) >= 0], []
    for spectrum in spectra:
        flux = on_grid(spectrum.pixels, spectrum.smoothed)
        has = np.isfinite(flux)
        rows.append(relative_depth(wavelength, np.interp(wavelength, GRID[has], flux[has]))[0])
    return np.array(rows)


def _principal(rows: np.ndarray, stars: np.ndarray, count: int) -> np.ndarray:
    """Weak-lined stars count for more than their depth alone would give them."""
    weighted = rows / np.sqrt(stars.std(axis=1, keepdims=True) + 1e-4)
    return np.asarray(np.linalg.svd(weighted, full_matrices=False)[2][:count])


def _means_by_depth(features: np.ndarray, count: int) -> list[np.ndarray]:
    depth = np.log(np.linalg.norm(features, axis=1) + 1e-9)
    group = np.digitize(depth, np.linspace(depth.min(), depth.max(), count + 1)[1:-1])
    return [features[group == k].mean(axis=0) for k in np.unique(group)]
