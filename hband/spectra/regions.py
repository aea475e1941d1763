"""Regions that the user masks: wavelengths in angstrom, in the file's own frame and medium."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from hband.errors import HbandError
from hband.spectra.spectrum import Spectrum

Regions = tuple[tuple[float, float], ...]
_SHORTEST = 3000.0  # angstrom; the H band in nm or um lies below this


def as_regions(given: object) -> Regions:
    """From pairs, or from text such as "16100-16120, 16700-16720"."""
    try:
        pairs = given
        if isinstance(given, str):
            parts = [part.strip() for part in re.split("[,;]", given)]
            pairs = [re.split(r"\s*[-\u2013]\s*|\s+", part) for part in parts if part]
        regions = tuple((float(lo), float(hi)) for lo, hi in pairs)  # type: ignore[attr-defined]
    except TypeError, ValueError:
        raise HbandError(
            f"Regions to mask are pairs of wavelengths, as in 16100-16120, not {given!r}."
        ) from None
    for lo, hi in regions:
        if not _SHORTEST <= lo < hi < np.inf:
            raise HbandError(
                f"A region to mask runs from low to high in angstrom, not from {lo:g} to {hi:g}."
            )
    return regions


def regions_text(regions: Iterable[Sequence[float]]) -> str:
    return ", ".join(f"{lo:.10g}-{hi:.10g}" for lo, hi in regions)


def masked(spectrum: Spectrum, regions: Regions) -> Spectrum:
    """Without the pixels in these regions, and with a note of each."""
    for lo, hi in regions:
        inside = (spectrum.wavelength >= lo) & (spectrum.wavelength <= hi)
        note = f"masked {regions_text([(lo, hi)])} Å" + ("" if inside.any() else " (no pixels)")
        flux = np.where(inside, np.nan, spectrum.flux)
        spectrum = replace(spectrum, flux=flux, notes=(*spectrum.notes, note))
    return spectrum
