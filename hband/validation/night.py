"""A simulated night: a real star's spectrum, as a low-resolution instrument would give it."""

from dataclasses import dataclass

import numpy as np

from hband.bands import RESOLVING_POWER
from hband.errors import HbandError
from hband.spectra import sky
from hband.spectra.measurement import Measurement
from hband.spectra.pixels import FWHM_PER_SIGMA, LIGHT_SPEED, smoothing
from hband.spectra.spectrum import Spectrum
from hband.spectra.widths import SNR_PIXEL

_BLUE, _RED = 14950.0, 17200.0  # angstrom
_MIDDLE, _DRIFT_SPAN = 16050.0, 1760.0  # angstrom: of APOGEE's wavelengths, which all stars have
_LEAST_COVERED = 0.6  # of a pixel
_COSMIC_RAY = (0.1, 1.0)  # of the continuum
# A_H / A_V (Rieke & Lebofsky 1985, ApJ 288, 618), and the power law of Martin & Whittet 1990.
_A_H, _H, _EXTINCTION_INDEX = 0.175, 16500.0, -1.8


@dataclass(frozen=True)
class Night:
    """The defaults leave only noise, and a velocity that the spectrum does not state."""

    snr: float = 100.0  # in a 6.7 A pixel
    resolving_power: float = RESOLVING_POWER
    stated_power: float | None = None  # None: stated rightly
    brackett: float = 0.0  # share of an A0V standard's lines left in, as emission
    oh: float = 0.0  # the largest residual of a sky line, over the continuum
    cosmic_rays: int = 0  # single pixels, each of 0.1 to 1 times the continuum
    a_v: float = 0.0  # magnitudes
    drift: float = 0.0  # pixels by which the wavelengths' error grows across the band
    velocity_spread: float = 100.0  # km/s, an sd


def spoiled(measurement: Measurement, night: Night, random: np.random.Generator) -> Spectrum:
    """The star on that night, in 6.7 A pixels, with a continuum of 1 before reddening.

    Generators with equal seeds give the same velocity and noise, whatever the night's faults.
    """
    pixels, own = measurement.pixels, measurement.spectrum.resolving_power
    if not own or night.resolving_power > min(own, sky.RESOLVING_POWER):
        raise HbandError(f"A night at R = {night.resolving_power:g} needs a sharper spectrum.")
    doppler = 1 + random.normal(0, night.velocity_spread) / LIGHT_SPEED
    stated = np.arange(_BLUE, _RED, SNR_PIXEL) + random.uniform(0, SNR_PIXEL)
    noise = random.normal(0, 1 / night.snr, stated.size)
    true = stated + night.drift * SNR_PIXEL * (stated - _MIDDLE) / _DRIFT_SPAN
    rest = true / doppler
    covered = pixels.coverage(rest - SNR_PIXEL / 2, rest + SNR_PIXEL / 2) > _LEAST_COVERED

    smoothed = smoothing(pixels, own, night.resolving_power) @ pixels.flux
    flux = np.interp(rest, pixels.centre, smoothed)
    flux /= np.polynomial.Polynomial.fit(stated[covered], flux[covered], 1)(stated)
    flux *= _as_seen(sky.templates().vega, true, night) ** -night.brackett
    residuals = _as_seen(_oh_residuals(random), true, night)
    flux += noise + night.oh * residuals / np.abs(residuals[covered]).max()
    hit = random.choice(np.flatnonzero(covered), night.cosmic_rays, replace=False)
    flux[hit] += random.uniform(*_COSMIC_RAY, night.cosmic_rays)

    dimming = 10 ** (-0.4 * night.a_v * _A_H * (true / _H) ** _EXTINCTION_INDEX)
    flux = np.where(covered, flux * dimming, np.nan)
    power = night.stated_power or night.resolving_power
    return Spectrum(stated, flux, dimming / night.snr, power, "vacuum")


def _oh_residuals(random: np.random.Generator) -> np.ndarray:
    """The airglow with each line, from one minimum to the next, given its own sign and size."""
    oh = sky.templates().oh
    rising = np.diff(oh, prepend=oh[0]) > 0
    line = np.cumsum(rising & ~np.roll(rising, 1))
    return np.asarray(oh * random.uniform(-1, 1, line[-1] + 1)[line])


def _as_seen(template: np.ndarray, wavelength: np.ndarray, night: Night) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    widening = np.sqrt(night.resolving_power**-2 - sky.RESOLVING_POWER**-2)
    sigma = max(_MIDDLE * widening / FWHM_PER_SIGMA, 0.01)  # in the template's 1 A steps
    smoothed = gaussian_filter1d(template, sigma)
    return np.asarray(np.interp(wavelength, sky.templates().wavelength, smoothed))
