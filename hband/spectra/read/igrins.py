"""The spec_a0v files of the IGRINS Pipeline Package: a row for each order, in vacuum."""

import re
from dataclasses import replace

import numpy as np

from hband.errors import HbandError
from hband.spectra.read.facts import declared
from hband.spectra.read.hdus import Fits, shape
from hband.spectra.read.pieces import Companion, Piece

_RESOLVING_POWER = 45000.0  # the slit is fixed
# Of an order's peak counts. At its ends, and in deep telluric lines, noise is divided by noise.
_FAINTEST = 0.2


def read(file: Fits) -> list[Piece]:
    if str(file.primary.get("INSTRUME", "")).startswith("IGRINS"):
        if re.search(r"\.(variance|sn|wave)\.fits", file.name):
            raise Companion(f"{file.name} holds the errors or wavelengths of an IGRINS spectrum.")
        if re.search(r"\.spec\.fits", file.name):
            raise HbandError(
                f"{file.name} still has the blaze and telluric lines; use its spec_a0v file."
            )
    if not any(hdu.name == "SPEC_DIVIDE_A0V" for hdu in file.first(2)):
        return []
    images = {hdu.name: hdu for hdu in file.hdus if shape(hdu)}
    if "WAVELENGTH" not in images:
        raise HbandError(f"{file.name} lacks the WAVELENGTH extension of an IGRINS spectrum.")
    error = bad = None
    if "SPEC_DIVIDE_A0V_VARIANCE" in images:  # from version 3
        error = np.sqrt(file.rows(images["SPEC_DIVIDE_A0V_VARIANCE"]))
    # The MASK extension belongs to the standard star's continuum fit, and is no mask of bad pixels.
    if "A0V_SPEC" in images:
        counts = np.nan_to_num(file.rows(images["A0V_SPEC"]))
        bad = counts < _FAINTEST * np.percentile(counts, 95, axis=1, keepdims=True)
    facts = replace(
        declared(file.primary), source="IGRINS", resolving_power=_RESOLVING_POWER, medium="vacuum"
    )
    wavelength, flux = file.rows(images["WAVELENGTH"]), file.rows(images["SPEC_DIVIDE_A0V"])
    return Piece(wavelength, flux, error, bad, facts=facts).rows()
