"""Read a spectrum file, and what it says of its frame and resolving power."""

import io
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from hband.errors import HbandError, quietly, reading
from hband.io.files import File, PathLike, stem
from hband.io.tables.raw import as_numbers
from hband.io.tables.read import FITS_START, parse_table
from hband.spectra.columns import RawSpectrum, from_columns, is_spectral, medium_in
from hband.spectra.spectrum import ANGSTROMS_IN, Spectrum, wavelength_unit

_RESOLVING_POWER_KEYS = ("SXD_R", "SPEC_RES", "RP", "RES_POW", "RESPOWER", "RESOLVING_POWER", "R")
_MEDIUM_KEYS = ("WAVETYPE", "AIRORVAC", "MEDIUM")
_APOGEE = {"source": "APOGEE", "resolving_power": 22500.0, "medium": "vacuum", "rv": 0.0}
# The header's SPEC_RES is that of another arm (Verro et al. 2022).
_XSL = {"source": "XSL", "resolving_power": 7960.0, "medium": "air"}
_COMMENT_KEYWORD = re.compile(r"^[#\s]*([A-Za-z_][\w ]*?) *[=:] *'?([^'/\r\n]*)", re.M)


def read_spectrum(source: File | PathLike, *, unit: str | None = None) -> Spectrum:
    """Read one spectrum, in any of the layouts of docs/inputs.md.

    Args:
        source: The file.
        unit: "um", "nm", "A" or "m", in place of the file's own wavelength unit.

    Returns:
        The spectrum, with wavelengths in angstrom.

    Example:
        >>> spectrum = hband.read_spectrum("sample_data/spectra/M67_giant.csv")
    """
    file = File.of(source)
    data = file.read()
    if unit is not None and unit not in ANGSTROMS_IN:
        raise HbandError(f"The wavelength unit is um, nm or A, not {unit}.")
    with reading(file.name, "a spectrum"), quietly(), np.errstate(all="ignore"):
        reader = _read_fits if data.startswith(FITS_START) else _read_table
        pixels, facts = reader(file.name, data)
        unit = unit or wavelength_unit(file.name, pixels.wavelength, pixels.unit)
        facts["star"] = facts["star"] or stem(file.name)
        return Spectrum(
            pixels.wavelength.astype(float) * ANGSTROMS_IN[unit],
            pixels.flux,
            pixels.error,
            file=file.name,
            unit=unit,
            notes=pixels.notes,
            **facts,
        )


def _read_table(name: str, data: bytes) -> tuple[RawSpectrum, dict[str, Any]]:
    table = parse_table(name, data, is_spectral, {})
    pixels = from_columns(
        name, list(table.frame), lambda column: as_numbers(table.frame[column], name), table.unit
    )
    found = _COMMENT_KEYWORD.findall(table.comments)
    keywords = {key.upper().replace(" ", "_"): value.strip() for key, value in found}
    facts = _declared(keywords, pixels)
    if keywords.get("FRAME", "").lower() == "rest":
        facts["rv"] = 0.0
    return pixels, facts


def _read_fits(name: str, data: bytes) -> tuple[RawSpectrum, dict[str, Any]]:
    from astropy.io import fits

    from hband.spectra.fits_layouts import is_apogee, read_pixels

    hdus = fits.open(io.BytesIO(data))
    pixels = read_pixels(name, hdus)
    header = hdus[0].header
    facts = _declared(header, pixels)
    if not header["NAXIS"]:
        in_extension = _declared(hdus[1].header, pixels)
        facts = {key: value or in_extension[key] for key, value in facts.items()}
    if "XSL_ID" in header:
        at_rest = "REST_NIR" in header
        facts |= _XSL | {"rv": 0.0 if at_rest else None}
    elif "SXD_R" in header and "RV" in header:
        facts |= {"source": "IRTF", "rv": 0.0}
    elif header.get("TELESCOP") == "JWST":
        facts |= {"source": "JWST", "medium": "vacuum"}
    elif pixels.medium == "vacuum" and len(pixels.flux) == 8575 and is_apogee(hdus, 1):
        facts |= _APOGEE
    return pixels, facts


def _declared(header: Mapping[str, Any], pixels: RawSpectrum) -> dict[str, Any]:
    """Star, resolving power and medium, each None or empty where the header is silent."""
    names = (header.get(key) for key in ("OBJECT", "OBJ", "OBJID", "TARGNAME", "STAR"))
    powers = (str(header[key]).strip() for key in _RESOLVING_POWER_KEYS if key in header)
    # R is also a magnitude, which is never as large as 50.
    plausible = (float(p) for p in powers if re.fullmatch(r"\d+\.?\d*", p) and float(p) >= 50)
    media = (medium_in(str(header[key])) for key in _MEDIUM_KEYS if key in header)
    return {
        "star": next((name.strip() for name in names if isinstance(name, str) and name), ""),
        "resolving_power": next(plausible, None),
        "medium": pixels.medium or next(filter(None, media), None),
    }
