"""Which columns of a table hold wavelength, flux and error."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hband.errors import HbandError
from hband.io.tables.raw import split_unit

_WAVE = r"(obs|rest|air|vac|vacuum)?(wave(length)?s?|lambda|lam|λ|wl|wav|wvl|awav|spectralaxis)"
# In order of preference.
_NAMES = {
    "wavelength": (
        _WAVE + r"(obs|rest|air|vac|vacuum)?(um|nm|a|aa|angstroms?|microns?)?",
        "loglam",
    ),
    "flux": (
        "flux",
        "f|flam|flambda|fnu|fluxdensity|fluxreduced|spec|spectrum|intensity|counts",
        "norm(ali[sz]ed)?flux|fluxnorm",
    ),
    "error": (
        "(flux|f|flam)?(err|error|errors|sigma|sig|unc|uncertainty|noise|std|stddev)(flux)?",
        "eflux|dflux|errreduced",
    ),
    "variance": ("(flux)?var(iance)?",),
    "ivar": ("(flux)?(ivar|invvar|inversevariance)",),
    "snr": ("snr|sn",),
    "quality": ("qual|dq",),
}


@dataclass(frozen=True)
class RawSpectrum:
    """What a layout holds, with wavelengths still in the file's unit."""

    wavelength: np.ndarray
    flux: np.ndarray
    error: np.ndarray | None = None
    unit: str = ""
    medium: str | None = None
    notes: tuple[str, ...] = ()


def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", split_unit(header)[0].lower())


def is_spectral(header: str) -> bool:
    return any(find(role, [header]) for role in _NAMES)


def find(role: str, headers: Sequence[str]) -> str | None:
    for pattern in _NAMES[role]:
        for header in headers:
            if re.fullmatch(pattern, _key(header)):
                return header
    return None


def medium_in(text: str) -> str | None:
    """The medium that a column name or header value declares."""
    if re.search(r"(?<![a-z])air(?![a-z])|awav|obs\.atmos", text.lower()):
        return "air"
    return "vacuum" if re.search(r"(?<![a-z])vac(uum)?(?![a-z])", text.lower()) else None


def from_columns(
    name: str,
    headers: Sequence[str],
    values: Callable[[str], np.ndarray],
    unit_of: Callable[[str], str],
) -> RawSpectrum:
    """Columns by name; two or three without known names are wavelength, flux and error."""
    found = {role: find(role, headers) for role in _NAMES}
    if len(headers) in (2, 3):
        for role, header in zip(("wavelength", "flux", "error"), headers, strict=False):
            unnamed = role != "error" or header.startswith("col")
            if not found[role] and header not in found.values() and unnamed:
                found[role] = header
    wave, flux_column = found["wavelength"], found["flux"]
    if not wave or not flux_column:
        raise HbandError(
            f"{name} has no columns named for wavelength and flux; it has {', '.join(headers[:8])}."
        )
    flux, error = values(flux_column), None
    if column := found["error"]:
        error = values(column)
    elif column := found["variance"]:
        error = np.sqrt(values(column))
    elif column := found["ivar"]:
        error = values(column) ** -0.5
    elif column := found["snr"]:
        error = flux / values(column)
    if column := found["quality"]:
        # JWST's DQ has one do-not-use bit; ESO's QUAL is zero for a good pixel.
        quality = np.nan_to_num(values(column)).astype(np.int64)
        flux = np.where(quality & 1 if _key(column) == "dq" else quality, np.nan, flux)
    wavelength = 10 ** values(wave) if _key(wave) == "loglam" else values(wave)
    return RawSpectrum(wavelength, flux, error, unit_of(wave), medium_in(wave))
