"""An image's wavelengths, from its FITS keywords (Greisen et al. 2006, A&A 446, 747) or IRAF's."""

import re
from functools import lru_cache

import numpy as np
from astropy.io import fits

from hband.errors import HbandError
from hband.spectra.read.hdus import HDU, Fits

_SI_UNITS = {"FREQ": "Hz", "WAVN": "1/m", "ENER": "J"}


def has_axis(header: fits.Header) -> bool:
    spatial = re.match("(?i)RA|DEC|GL|PIX", str(header.get("CTYPE1", "")))
    return ("CRVAL1" in header or "W0" in header) and not spatial


def iraf_unit(header: fits.Header) -> str:
    match = re.search(r"units=(\w+)", str(header.get("WAT1_001", "")))
    return str(header.get("CUNIT1") or (match[1] if match else ""))


def is_frequency(header: fits.Header) -> bool:
    return str(header.get("CTYPE1", "")).upper() in _SI_UNITS


def wavelengths(file: Fits, hdu: HDU) -> tuple[np.ndarray, str]:
    """The first axis, and its unit as the header spells it."""
    header = hdu.header
    kind = str(header.get("CTYPE1", "")).upper()
    if not has_axis(header) or header.get("DC-FLAG") == -1:
        raise HbandError(f"{file.name} has no wavelength calibration.")
    if re.match("(FREQ|WAVN|ENER).|V[RO]|VELO|....-(TAB|GR|.2.)", kind):
        raise HbandError(f"{file.name} has a {kind} axis; save it with wavelengths in a column.")
    start = header.get("CRVAL1", header.get("W0"))
    step = header.get("CD1_1") or (
        header.get("CDELT1", header.get("WPC", 1)) * header.get("PC1_1", 1)
    )
    # The standard keeps CRVAL1 linear on a -LOG axis; IRAF and surveys store its logarithm.
    standard_log = kind.endswith("-LOG") and not 3 < start < 12
    stored_log = not standard_log and (
        header.get("DC-FLAG") == 1 or "LOG" in kind or (3.4 < start < 4.3 and abs(step) < 1e-3)
    )
    file.data(hdu)  # checks the size
    values = _axis(start, step, header.get("CRPIX1", 1), header["NAXIS1"], standard_log)
    values = (np.e if start > 7 else 10.0) ** values if stored_log else values.copy()
    return values, iraf_unit(header) or _SI_UNITS.get(kind, "")


# The files of a survey share one axis.
@lru_cache(maxsize=1)
def _axis(start: float, step: float, origin: float, pixels: int, logarithmic: bool) -> np.ndarray:
    from astropy.wcs import WCS

    axis = WCS(naxis=1)
    axis.wcs.ctype = ["WAVE-LOG" if logarithmic else "WAVE"]
    axis.wcs.crval, axis.wcs.cdelt, axis.wcs.crpix = [start], [step], [origin]
    return np.asarray(axis.wcs_pix2world(np.arange(pixels), 0)[0])
