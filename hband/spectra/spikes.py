"""Cosmic rays and hot pixels: one or two pixels that stand far above the lines around them."""

import numpy as np

_OVER_NOISE = 6.0  # sd
_OVER_LINES = 4.0  # times the upper quartile of the steps between nearby pixels
_NEARBY = np.arange(-20, 20)  # pixels
_LEAST_AREA = 0.15  # angstrom of EW; a smaller spike does no harm


def without_spikes(
    wavelength: np.ndarray, pitch: np.ndarray, flux: np.ndarray, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Flux and noise with each spike replaced from its neighbours, and which pixels those were.

    Dips are left alone, since an absorption line can be as narrow as two pixels.
    """
    # A morphological opening, which levels every peak that is under three pixels wide.
    padded = np.concatenate([flux[2:0:-1], flux, flux[-2:-4:-1]])
    low = np.minimum(np.minimum(padded[:-2], padded[1:-1]), padded[2:])
    base = np.maximum(np.maximum(low[:-2], low[1:-1]), low[2:])
    height = flux - base
    peaks = np.flatnonzero((height > _OVER_NOISE * noise) & (height * pitch > _LEAST_AREA * base))
    spiked = np.zeros(flux.size, bool)
    if not peaks.size:
        return flux, noise, spiked
    nearby = np.pad(flux, _NEARBY.size, "reflect")[peaks[:, None] + _NEARBY + _NEARBY.size]
    roughness, continuum = (
        np.sort(x)[:, _NEARBY.size * 3 // 4] for x in (np.abs(np.diff(nearby)), nearby)
    )
    # The gap between two deep lines is a narrow peak too, but it stays below the continuum.
    high = np.minimum(height[peaks], 2 * (flux[peaks] - continuum)) > _OVER_LINES * roughness
    spiked[peaks[high]] = True
    flux, noise = flux.copy(), noise.copy()
    flux[spiked] = np.interp(wavelength[spiked], wavelength[~spiked], flux[~spiked])
    noise[spiked] = np.hypot(noise[spiked], roughness[high])
    return flux, noise, spiked
