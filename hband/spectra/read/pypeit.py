"""PypeIt's spec1d and OneSpec tables. Wavelengths are in vacuum, and a mask's 1 means good."""

import re
from dataclasses import replace

from hband.spectra.read import masks
from hband.spectra.read.columns import Convention
from hband.spectra.read.hdus import HDU, Fits
from hband.spectra.read.pieces import Piece

# Optimal extraction before boxcar, and calibrated flux before counts.
_FLUXES = ("OPT_FLAM", "OPT_COUNTS", "BOX_FLAM", "BOX_COUNTS")


def extensions(file: Fits, tables: list[HDU]) -> list[tuple[HDU, Convention]]:
    found = []
    asked = file.request.answers.get("column:flux", "").upper()
    for hdu in tables:
        names = hdu.columns.names
        if flux := next((x for x in (asked, *_FLUXES) if x in _FLUXES and x in names), None):
            columns = {"wavelength": f"{flux[:3]}_WAVE", "flux": flux}
            found.append((hdu, Convention(columns, {f"{flux[:3]}_MASK": masks.zero})))
        elif {"wave", "flux"} <= set(names) and (
            "wave_grid_mid" in names or "PYP_SPEC" in hdu.header or "PYP_SPEC" in file.primary
        ):
            found.append((hdu, Convention(masks={"mask": masks.zero})))
    return found


def targets(found: list[tuple[HDU, list[Piece]]]) -> list[Piece]:
    """An extension is named for its object and, in an echelle spectrum, then for its order."""
    result = []
    for hdu, pieces in found:
        target = re.sub(r"-ORDER\d+", "", hdu.name)
        star = str(hdu.header.get("MASKDEF_OBJNAME", ""))
        for piece in pieces:
            facts = piece.facts.in_medium("vacuum")
            result.append(replace(piece, facts=facts, target=target, star=star))
    return result
