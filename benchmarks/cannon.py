"""Labels from spectrum files with specutils and a quadratic Cannon (Ness et al. 2015, ApJ 808, 16).

`python cannon.py LIBRARY FILE...` runs in the peers' environment. It trains on the library's other
giants, untimed, and prints the files done a second, then the median errors of Teff and [Fe/H].
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from astropy import units
from astropy.io import fits
from astropy.nddata import StdDevUncertainty
from scipy.optimize import least_squares
from specutils import Spectrum
from specutils.manipulation import gaussian_smooth

LABELS = ["teff", "feh", "logg"]
RESOLVING_POWER = {"IRTF": 2000, "APOGEE": 22500}
# Two pixels to a resolution element at R = 1200, within APOGEE's chips; angstrom.
CHIPS = [np.arange(*ends, 6.7) for ends in ((15190, 15780), (15900, 16400), (16520, 16920))]
PAIRS = np.triu_indices(1 + len(LABELS))


def read(path: Path, library: str) -> Spectrum:
    if library == "APOGEE":
        return Spectrum.read(path, format="APOGEE aspcapStar")
    wave, flux, error = fits.getdata(path)  # specutils has no loader for this library
    band = (wave > 1.48) & (wave < 1.73)
    return Spectrum(
        flux=flux[band] * units.one,
        spectral_axis=1e4 * wave[band] * units.AA,
        uncertainty=StdDevUncertainty(error[band]),
    )


def prepared(path: Path, library: str) -> tuple[np.ndarray, np.ndarray]:
    """Flux and its variance at R = 1200, over a quadratic continuum on each chip."""
    spectrum = read(path, library)
    wave = spectrum.spectral_axis.to_value(units.AA)
    spectrum.data[~(spectrum.data > 0)] = np.nan  # smoothing bridges these
    sigma = 16000 / 2.355 * np.sqrt(1200.0**-2 - RESOLVING_POWER[library] ** -2)
    smooth = gaussian_smooth(spectrum, sigma / np.median(np.diff(wave)))
    has, parts = np.isfinite(smooth.data + smooth.uncertainty.array), []
    for grid in CHIPS:
        flux, error = (
            np.interp(grid, wave[has], x[has]) for x in (smooth.data, smooth.uncertainty.array)
        )
        continuum = np.polynomial.Polynomial.fit(grid, flux, 2)(grid)
        parts.append([flux / continuum, (error / continuum) ** 2])
    flux, variance = np.hstack(parts)
    return flux, variance


def quadratic(labels: np.ndarray) -> np.ndarray:
    terms = np.append(1, labels)
    return np.asarray(terms[PAIRS[0]] * terms[PAIRS[1]])


class Cannon:
    def __init__(self, flux: np.ndarray, labels: np.ndarray) -> None:
        self.centre, self.scale = labels.mean(axis=0), labels.std(axis=0)
        design = np.array([quadratic(x) for x in (labels - self.centre) / self.scale])
        self.coefficients = np.linalg.lstsq(design, flux)[0]
        self.scatter = (flux - design @ self.coefficients).var(axis=0)

    def labels(self, flux: np.ndarray, variance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The labels and their covariance."""
        sd = np.sqrt(self.scatter + variance)
        found = least_squares(
            lambda x: (quadratic(x) @ self.coefficients - flux) / sd,
            np.zeros(len(LABELS)),
            method="lm",
        )
        covariance = np.linalg.inv(found.jac.T @ found.jac) * np.outer(self.scale, self.scale)
        return self.centre + self.scale * found.x, covariance


def main(library: str, paths: list[Path]) -> None:
    folder = paths[0].parent
    stars = pd.read_csv(folder.with_name(f"{folder.name}_labels.csv"), index_col="file")
    stars = (stars[stars["calibrator"]] if "calibrator" in stars else stars)[LABELS].dropna()
    names = [path.name for path in paths]
    training = stars.drop(names, errors="ignore")
    flux = np.array([prepared(folder / name, library)[0] for name in training.index])
    cannon = Cannon(flux, training.to_numpy())
    cannon.labels(*prepared(paths[0], library))
    start = time.perf_counter()
    found = [cannon.labels(*prepared(path, library))[0] for path in paths]
    rate = len(paths) / (time.perf_counter() - start)
    print(rate, *(stars.reindex(names) - np.array(found)).abs().median().iloc[:2])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], [Path(x) for x in sys.argv[2:]])
