"""Which pixels hold data, how noisy they are, and whether their stated errors can be believed."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_TOLERANCE = 4.0  # the factor by which stated errors may miss the spectrum's own noise
_HIGHEST_SNR = 1e4  # for a pixel: no pipeline claims more
_ELEMENT = 13.4  # angstrom: a resolution element at R = 1200
# Differences that pass ever finer detail: DER_SNR's, then the fourth and the eighth.
_DIFFERENCES = np.array(
    [
        [0, 0, -1, 0, 2, 0, -1, 0, 0],
        [0, 0, 1, -4, 6, -4, 1, 0, 0],
        [1, -8, 28, -56, 70, -56, 28, -8, 1],
    ]
)
# Scaled so that, for white noise, the median size of each is its standard deviation.
_DIFFERENCES = 1.4826 * _DIFFERENCES / np.linalg.norm(_DIFFERENCES, axis=1, keepdims=True)


def has_flux(flux: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(flux) & (flux != 0) & (flux != -999) & (flux != -9999))


def has_error(error: np.ndarray) -> np.ndarray:
    return np.asarray(np.isfinite(error) & (error > 0))


def der_snr(flux: np.ndarray) -> float:
    """The noise by DER_SNR (Stoehr et al. 2008, ASPC 394, 505). Unresolved lines raise it."""
    if flux.size < 5:
        return float(np.abs(flux).max(initial=0))
    noise = 0.6052697 * np.median(np.abs(2 * flux[2:-2] - flux[:-4] - flux[4:]))
    return float(max(noise, 1e-9 * abs(flux[flux.size // 2])))


def checked_errors(
    wavelength: np.ndarray, flux: np.ndarray, stated: np.ndarray
) -> tuple[np.ndarray | None, str]:
    """The errors to use, or None for the spectrum's own noise; and a flag on suspect ones."""
    good = np.flatnonzero(has_flux(flux) & has_error(stated))
    if good.size < 40:
        return stated, ""
    values, sample = flux[good], good[:: 1 + good.size // 500]
    least, scatter, most = _noise_range(wavelength[good], values)
    typical = _median(stated[sample])
    if least / _TOLERANCE <= typical <= most * _TOLERANCE:
        return stated, ""

    column = np.where(has_error(stated), stated, np.nan)
    readings = {
        "variances": np.sqrt(column),
        "inverse variances": 1 / np.sqrt(column),
        "S/N": np.abs(flux) / column,
    }
    sizes = {name: _median(error[sample]) for name, error in readings.items()}
    ratio = typical / scatter
    flag = f"stated errors are {ratio:.2g} times the spectrum's own noise"
    if fitting := [name for name, size in sizes.items() if least / 2 <= size <= most * 2]:
        name = min(fitting, key=lambda name: abs(np.log(sizes[name] / scatter)))
        return readings[name], f"{flag}: read as {name}"
    if ratio < 1 or scatter == most:
        return None, f"{flag}: noise estimated from the flux"
    # Smoothing hides noise, so here the larger errors are the safer.
    return stated, f"{flag}: used, but check them"


def _noise_range(wavelength: np.ndarray, flux: np.ndarray) -> tuple[float, float, float]:
    """The least that a pixel's noise can be, its scatter by DER_SNR, and the most it can be."""
    windows = sliding_window_view(flux, 9)[:: 1 + flux.size // 1000]
    level = abs(_median(windows[:, 0]))
    sizes = np.abs(_DIFFERENCES @ windows.T)
    coarse, middle, fine = (max(_median(size), 1e-9 * level) for size in sizes)
    floor = min(_TOLERANCE * level / _HIGHEST_SNR, coarse)
    if fine < max(1e-3 * level, 0.1 * coarse):
        # Smoothed or resampled: any noise shows only from one resolution element to the next.
        pitch = _median(np.abs(np.diff(wavelength)))
        count = int(np.clip(_ELEMENT / max(pitch, 1e-6), 1, flux.size // 8))
        means = flux[: flux.size // count * count].reshape(-1, count).mean(axis=1)
        return floor, coarse, max(der_snr(means) * np.sqrt(count), coarse, 1e-2 * level)
    if max(coarse, middle, fine) < 1.25 * min(coarse, middle, fine):  # white noise
        return 0.8 * middle, middle, middle
    if fine > 1.35 * coarse:  # fringes, or a pattern of odd and even pixels
        return floor, coarse, fine
    # Lines of two pixels' width leak into the finest difference, at up to 0.3 of the coarsest.
    # What is left is still up to 20 times the errors of good IRTF spectra.
    left = np.sqrt(max(min(coarse, middle, fine) ** 2 - (0.3 * coarse) ** 2, 0))
    return max(left / 6, floor), coarse, max(coarse, fine)


def _median(values: np.ndarray) -> float:
    """The upper median, at a fifth of np.median's cost."""
    return float(np.partition(values, values.size // 2)[values.size // 2])
