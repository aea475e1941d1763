"""A spectrum as observed, with what is known about its frame and resolution."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from hband.bands import H_BAND
from hband.errors import HbandError, Question
from hband.io import limits
from hband.io.objects import in_unit, number_in, unit_of

ANGSTROMS_IN = {"um": 1e4, "nm": 10.0, "A": 1.0, "m": 1e10}
MEDIA = ("vacuum", "air")
_UNIT_SPELLINGS = {
    "um": r"[uµμ]m|microns?|micromet(er|re)s?",
    "nm": r"nm|nanomet(er|re)s?",
    "A": r"a|aa|å|ang|angs|[aå]ngstr[oö]e?ms?|0\.1 ?nm",
    "m": r"m|met(er|re)s?",
}


@dataclass(frozen=True)
class Spectrum:
    """One star's spectrum.

    Args:
        wavelength: In angstrom, or a Quantity in any spectral unit; in any order.
            Orders may lie end to end, and overlap.
        flux: In any unit. NaN, zero or a masked array's mask marks a bad pixel.
            A Quantity per frequency, such as Jy, becomes flux per wavelength.
        error: One standard deviation, in the unit of `flux`. Without it the noise is estimated.
            NaN, zero or a negative error among good ones marks a bad pixel.
        resolving_power: R, the wavelength over the width (FWHM) of an unresolved line.
        medium: "air" or "vacuum".
        rv: km/s, positive receding; 0 at rest. Without it the velocity is measured.
        mask: True (or not zero) for a bad pixel, whose flux becomes NaN.

    Example:
        >>> read = hband.read_spectrum("sample_data/spectra/M67_giant.csv")
        >>> spectrum = hband.Spectrum(read.wavelength, read.flux, resolving_power=1200)
    """

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray | None = None
    resolving_power: float | None = None
    medium: str | None = None
    rv: float | None = None
    file: str = ""
    star: str = ""
    source: str = ""
    unit: str = "A"  # of the wavelengths in the file
    notes: tuple[str, ...] = ()
    mask: np.ndarray | None = None

    def __post_init__(self) -> None:
        self._take_numbers()
        if self.mask is not None:
            object.__setattr__(self, "mask", self.mask != 0)
            object.__setattr__(self, "flux", np.where(self.mask, np.nan, self.flux))
        check_pixels(self.label, self.wavelength.size)
        if self.medium not in (None, *MEDIA):
            raise HbandError(f"The medium is air or vacuum, not {self.medium}.")
        if self.resolving_power is not None and not 50 <= self.resolving_power <= 1e7:
            raise HbandError(f"A resolving power of {self.resolving_power:g} is not plausible.")
        if self.rv is not None and not abs(self.rv) <= 1e5:
            raise HbandError(f"A radial velocity of {self.rv:g} km/s is not plausible.")

    def _take_numbers(self) -> None:
        """Plain arrays and floats in our units, with NaN where an array is masked."""
        flux_unit = unit_of(self.flux)
        if str(flux_unit).startswith(("mag", "dex")):
            raise HbandError(f"{self.label} needs a linear flux, not one in {flux_unit}.")
        units = {"wavelength": "Angstrom", "flux": flux_unit, "error": flux_unit, "mask": ""}
        for name, unit in units.items():
            if (values := getattr(self, name)) is not None:
                subject = f"{self.label}'s {name}"
                numbers = in_unit(values, unit or "", subject, spectral=name == "wavelength")
                if numbers.ndim != 1 or numbers.shape != np.shape(
                    numbers if name == "wavelength" else self.wavelength
                ):
                    raise HbandError(f"{self.label} needs one {name} for each wavelength.")
                if flux_unit and name in ("flux", "error"):
                    numbers = numbers * per_wavelength(flux_unit, self.wavelength)
                object.__setattr__(self, name, numbers)
        for name, unit in (("rv", "km/s"), ("resolving_power", "")):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, number_in(value, unit, name))

    def __repr__(self) -> str:
        from hband.present.notebook import spectrum_text

        return f"<Spectrum: {spectrum_text(self)}>"

    def _repr_html_(self) -> str:
        from hband.present.notebook import spectrum_html

        return spectrum_html(self)

    @property
    def label(self) -> str:
        return self.file or "The spectrum"


def per_wavelength(unit: Any, wavelength: np.ndarray) -> np.ndarray:
    """The factor that makes a flux in this astropy unit proportional to one per wavelength."""
    if any(unit.is_equivalent(x) for x in ("Jy", "Jy/sr", "W/Hz", "ph/(s m2 Hz)")):
        return np.asarray((H_BAND[0] / wavelength) ** 2)
    return np.ones_like(wavelength)


def check_pixels(name: str, count: int) -> None:
    limits.refuse_beyond(limits.SPECTRUM_PIXELS, count, name, "pixels")


def unit_spelled(text: str) -> str | None:
    """The key of ANGSTROMS_IN that `text` spells."""
    text = text.strip().lower()
    return next(
        (x for x, spelling in _UNIT_SPELLINGS.items() if re.fullmatch(spelling, text)), None
    )


def wavelength_unit(name: str, wavelength: np.ndarray, declared: str) -> str:
    """The declared unit, or else the only one that puts these wavelengths in the H band."""
    if spelled := unit_spelled(declared):
        return spelled
    fitting = [
        unit
        for unit, scale in ANGSTROMS_IN.items()
        if np.count_nonzero((wavelength > H_BAND[0] / scale) & (wavelength < H_BAND[1] / scale))
    ]
    if not fitting:
        raise HbandError(f"{name} has no wavelengths in the H band (1.49-1.72 um) in um, nm or A.")
    if len(fitting) > 1:
        raise Question(f"{name} does not give its wavelength unit.", "wavelength_unit", fitting)
    return fitting[0]


def air_to_vacuum(wavelength: np.ndarray) -> np.ndarray:
    """Standard air, with the refractive index of Ciddor 1996 (Appl. Opt. 35, 1566)."""
    wavenumber2 = (1e4 / wavelength) ** 2
    return wavelength * (
        1 + 0.05792105 / (238.0185 - wavenumber2) + 0.00167917 / (57.362 - wavenumber2)
    )
