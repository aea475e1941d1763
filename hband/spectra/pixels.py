"""Good pixels as sorted wavelength pixels with independent noise, and their smoothing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hband.errors import HbandError
from hband.spectra.combine import Segment, combine, split_orders
from hband.spectra.noise import checked_errors, der_snr, has_error, has_flux
from hband.spectra.spectrum import Spectrum, air_to_vacuum
from hband.spectra.spikes import without_spikes

LIGHT_SPEED = 299_792.458  # km/s
FWHM_PER_SIGMA = 2.354820045
# Finer pixels are merged: this is a ninth of a resolution element at R = 1200.
_PIXEL_WIDTH = 1.5  # angstrom
_RESTORING_STEPS = 3


@dataclass(frozen=True)
class Pixels:
    """Pixel `i` spans `lo[i]` to `hi[i]` (vacuum, angstrom), of which `covered[i]` holds data."""

    centre: np.ndarray
    lo: np.ndarray
    hi: np.ndarray
    covered: np.ndarray
    flux: np.ndarray
    variance: np.ndarray
    noise_estimated: bool = False
    error_flag: str = ""  # why the stated errors are suspect
    # The share of each pixel that was a spike, and was filled in from its neighbours.
    spiked: np.ndarray | float = 0.0
    spikes: int = 0

    def at_rest(self, rv: float) -> Pixels:
        k = 1 / (1 + rv / LIGHT_SPEED)
        return replace(
            self, centre=self.centre * k, lo=self.lo * k, hi=self.hi * k, covered=self.covered * k
        )

    def coverage(self, lo: np.ndarray, hi: np.ndarray) -> np.ndarray:
        """The fraction of each window that holds data."""
        edges = np.column_stack([self.lo, self.hi]).ravel()
        total = np.column_stack([np.zeros_like(self.covered), self.covered]).cumsum()
        return np.asarray((np.interp(hi, edges, total) - np.interp(lo, edges, total)) / (hi - lo))


def good_pixels(spectrum: Spectrum, lo: float, hi: float) -> Pixels:
    """The spectrum between two wavelengths, with its flux scaled to about 1."""
    keep = np.flatnonzero((spectrum.wavelength > lo) & (spectrum.wavelength < hi))
    if keep.size < 8:
        raise HbandError(f"{spectrum.label} does not cover the bands ({lo:.0f}-{hi:.0f} Å).")
    error = None if spectrum.error is None else spectrum.error[keep]
    segment, error_flag = _in_order(Segment(spectrum.wavelength[keep], spectrum.flux[keep], error))
    wavelength, flux, error = segment.wavelength, segment.flux, segment.error
    if spectrum.medium == "air":
        wavelength = air_to_vacuum(wavelength)

    good = has_flux(flux)
    level = np.median(flux[good][:: 1 + flux.size // 500]) if good.sum() >= 8 else 0
    if not level > 0:
        raise HbandError(f"{spectrum.label} has no positive flux over the bands.")
    # Pipelines mark dead pixels with absurd values as well as with NaN.
    good &= np.abs(flux) < 1e6 * level
    if error is not None:
        good &= has_error(error)
        if good.sum() < 8:
            raise HbandError(f"{spectrum.label} has almost no pixel with a positive error.")
        good &= error < 1e6 * level
    if good.sum() < 8:
        raise HbandError(f"{spectrum.label} has errors far larger than its flux over the bands.")
    flux = flux[good] / level
    noise = np.full(flux.size, der_snr(flux)) if error is None else error[good] / level
    wavelength, pitch = wavelength[good], _pitch(wavelength)[good]
    flux, noise, spiked = without_spikes(wavelength, pitch, flux, noise)
    pixels = _merge(wavelength, pitch, flux, noise**2, spiked)
    return replace(pixels, noise_estimated=error is None, error_flag=error_flag)


def _in_order(segment: Segment) -> tuple[Segment, str]:
    """By rising wavelength, errors checked and orders combined; and any flag on the errors."""
    orders = [segment] if np.all(np.diff(segment.wavelength) > 0) else split_orders(segment)
    wavelength = np.concatenate([order.wavelength for order in orders])
    flux = np.concatenate([order.flux for order in orders])
    error, flag = None, ""
    if segment.error is not None and (has_error(segment.error) & has_flux(segment.flux)).any():
        stated = np.concatenate([order.error for order in orders if order.error is not None])
        # Before the orders are combined, because the errors are their weights.
        error, flag = checked_errors(wavelength, flux, stated)
    ends = np.cumsum([order.flux.size for order in orders])
    checked = [
        replace(order, error=None if error is None else error[end - order.flux.size : end])
        for order, end in zip(orders, ends, strict=True)
    ]
    return combine(checked), flag


def _pitch(wavelength: np.ndarray) -> np.ndarray:
    """Each pixel's width, from its neighbours; a jump on one side is ignored."""
    steps = np.abs(np.diff(wavelength))
    steps = np.concatenate([steps[1::-1], steps, steps[:-3:-1]])
    wider = np.maximum(steps[:-1], steps[1:])
    return np.asarray(np.minimum(wider[:-2], wider[2:]))


def _merge(
    wavelength: np.ndarray,
    pitch: np.ndarray,
    flux: np.ndarray,
    variance: np.ndarray,
    spiked: np.ndarray,
) -> Pixels:
    # Neighbours meet halfway; at a gap they stop short.
    half = np.diff(wavelength) / 2
    gap = half > 0.75 * np.maximum(pitch[:-1], pitch[1:])
    lo = wavelength - np.append(pitch[0] / 2, np.where(gap, pitch[1:] / 2, half))
    hi = wavelength + np.append(np.where(gap, pitch[:-1] / 2, half), pitch[-1] / 2)
    width = np.maximum(hi - lo, 1e-9)
    starts = np.flatnonzero(np.diff(wavelength // _PIXEL_WIDTH, prepend=-1))
    covered = np.add.reduceat(width, starts)
    return Pixels(
        centre=np.add.reduceat(width * wavelength, starts) / covered,
        lo=lo[starts],
        hi=hi[np.append(starts[1:], 0) - 1],
        covered=covered,
        flux=np.add.reduceat(width * flux, starts) / covered,
        variance=np.add.reduceat(width**2 * variance, starts) / covered**2,
        spiked=np.add.reduceat(width * spiked, starts) / covered,
        spikes=int(np.count_nonzero(spiked[1:] & ~spiked[:-1]) + spiked[0]),
    )


def smoothing(pixels: Pixels, own: float, target: float) -> Any:
    """The matrix that takes flux at resolving power `own` to `target`, skipping gaps.

    The kernel is the Gaussian whose width, added in quadrature to the spectrum's, gives `target`.
    """
    from scipy import sparse  # a fifth of a second that a typed look-up can do without

    if own <= target:
        return sparse.eye_array(pixels.centre.size, format="csr")
    return _gaussian(pixels, _blur(pixels, own, target))


def restoring(pixels: Pixels, own: float, target: float) -> Any:
    """The linear operator that sharpens flux at resolving power `own` to a higher `target`.

    It is the first terms of the series for the blur's inverse (van Cittert 1931, Z. Phys. 69, 298).
    """
    from scipy import sparse
    from scipy.sparse.linalg import aslinearoperator

    sigma = _blur(pixels, target, own)
    # Pixels cannot sample a narrower Gaussian, so a share of a wider one gives the same variance.
    sampled = np.maximum(sigma, 0.6 * np.median(pixels.hi - pixels.lo))
    same = sparse.eye_array(sigma.size, format="csr")
    lost = sparse.diags_array((sigma / sampled) ** 2) @ (same - _gaussian(pixels, sampled))
    operator = aslinearoperator(same)
    for _ in range(_RESTORING_STEPS):
        operator = aslinearoperator(same) + aslinearoperator(lost) @ operator
    return operator


def _blur(pixels: Pixels, high: float, low: float) -> np.ndarray:
    """The sd, in angstrom, of the Gaussian that lowers one resolving power to another."""
    return np.asarray(pixels.centre * np.sqrt(low**-2 - high**-2) / FWHM_PER_SIGMA)


def _gaussian(pixels: Pixels, sigma: np.ndarray) -> Any:
    from scipy import sparse

    size = pixels.centre.size
    first = np.searchsorted(pixels.centre, pixels.centre - 3.7 * sigma)
    taps = int(np.max(np.searchsorted(pixels.centre, pixels.centre + 3.7 * sigma, "right") - first))
    index = np.minimum(first, size - taps)[:, None] + np.arange(taps)
    distance = (pixels.centre[index] - pixels.centre[:, None]) / sigma[:, None]
    weight = np.exp(-0.5 * np.minimum(distance * distance, 200)) * pixels.covered[index]
    weight /= weight.sum(axis=1, keepdims=True)
    return sparse.csr_array((weight.ravel(), index.ravel(), np.arange(size + 1) * taps))
