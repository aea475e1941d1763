"""Spextool's arrays (Cushing, Vacca & Rayner 2004), and the IRTF library that is saved in them.

Rows are wavelength, flux, error and, from version 4, flags. Planes run through the apertures of
the first order, then those of the next, as the HISTORY cards of its files say.
"""

from dataclasses import replace

import numpy as np

from hband.errors import HbandError
from hband.spectra.read.facts import declared
from hband.spectra.read.hdus import Fits, shape
from hband.spectra.read.pieces import Piece, told_apart
from hband.wording import counted


def read(file: Fits) -> list[Piece]:
    header, size = file.primary, shape(file.hdus[0])
    if len(size) not in (2, 3) or not 2 <= size[-2] <= 5:
        return []
    if not any(key in header for key in ("XUNITS", "NAPS", "NORDERS")):
        return []
    planes = file.data(file.hdus[0]).reshape(-1, *size[-2:])
    if not _is_axis(planes[0, 0]) and "CRVAL1" in header:
        return []
    apertures = int(header.get("NAPS", 1))
    if apertures < 1 or len(planes) % apertures:
        raise HbandError(
            f"{file.name} has {counted(len(planes), 'spectrum')} for NAPS = {apertures} apertures."
        )
    return [_piece(file, rows, f"aperture {i % apertures + 1}") for i, rows in enumerate(planes)]


def read_bare(file: Fits) -> list[Piece]:
    """The same array without its keywords, known by a first row that can only be wavelengths."""
    size = shape(file.hdus[0])
    if len(size) not in (2, 3) or not 2 <= min(size[-2:]) <= 4:
        return []
    planes = file.data(file.hdus[0]).reshape(-1, *size[-2:])
    planes = planes if size[-2] < size[-1] else planes.swapaxes(1, 2)
    if not all(_is_axis(rows[0]) and (len(rows) < 4 or _is_flags(rows[3])) for rows in planes):
        return []
    return told_apart([_piece(file, rows, f"plane {i}") for i, rows in enumerate(planes, 1)])


def _is_axis(row: np.ndarray) -> bool:
    steps = np.diff(row[row > 0])
    return steps.size > 8 and bool((steps > 0).all() or (steps < 0).all())


def _is_flags(row: np.ndarray) -> bool:
    """SOFIA's Spextool keeps the atmosphere's transmission in this row."""
    return not (np.nan_to_num(row) % 1).any()


def _piece(file: Fits, rows: np.ndarray, target: str) -> Piece:
    header = file.primary
    facts = declared(header)
    if "SXD_R" in header and "RV" in header:
        facts = replace(facts, source="IRTF", rv=0.0)
    error = rows[2] if len(rows) > 2 else None
    bad = rows[3] > 0 if len(rows) > 3 and _is_flags(rows[3]) else None
    return Piece(rows[0], rows[1], error, bad, str(header.get("XUNITS", "")), facts, target)
