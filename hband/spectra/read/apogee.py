"""APOGEE's aspcapStar, apStar and apVisit files, and the mwmStar and mwmVisit files of SDSS-V."""

from dataclasses import replace

import numpy as np

from hband.spectra.read import masks
from hband.spectra.read.axes import wavelengths
from hband.spectra.read.facts import Facts, declared
from hband.spectra.read.hdus import HDU, Fits, is_table, shape
from hband.spectra.read.names import role_of
from hband.spectra.read.pieces import Piece, standard_deviation

_GRID = (4.179, 6e-6, 8575)  # log10 of the first wavelength, its step, and the pixels
# APOGEE_PIXMASK: BADPIX to NOSKY, and NOT_ENOUGH_PSF. The other bits only warn.
_BAD = masks.bits(0xFF | 1 << 14)
# The survey multiplies the errors of suspect pixels by up to thousands, to mute them in its fits.
_INFLATED = 5  # times the lower quartile of the errors


def read(file: Fits) -> list[Piece]:
    if file.primary["NAXIS"] or len(hdus := file.first(2)) < 2:
        return []
    if hdus[1].name.startswith(("BOSS/", "APOGEE/")):
        return _milky_way_mapper(file)
    size, header = shape(hdus[1]), hdus[1].header
    if size[-1:] == _GRID[2:] and "CRVAL1" in header:
        grid = (header["CRVAL1"], header.get("CDELT1", 0))
        return _star(file) if np.allclose(grid, _GRID[:2], rtol=1e-7, atol=0) else []
    return _visit(file) if len(size) == 2 and size[0] == 3 else []


def _facts(file: Fits, rv: float | None) -> Facts:
    return Facts(declared(file.primary).star, "APOGEE", 22500.0, "vacuum", rv)


def _star(file: Fits) -> list[Piece]:
    """Flux, error and, in apStar, a mask. The first row is the combined spectrum, at rest."""
    hdus = file.first(3)
    if len(hdus) < 3 or shape(hdus[2]) != shape(hdus[1]):
        return []
    if role_of(hdus[2].name) not in ("", "error"):
        return []
    flux, error = (file.rows(hdu)[0] for hdu in hdus[1:])
    wavelength, _ = wavelengths(file, hdus[1])
    piece = Piece(wavelength, flux, error, unit="A", facts=_facts(file, 0.0))
    if "OBJ" in file.primary and len(shape(hdus[1])) == 1:
        return [_capped(piece)]
    flags = [x for x in file.first(4)[3:] if shape(x) == shape(hdus[1]) and x.header["BITPIX"] > 0]
    return [_masked(piece, file.rows(flags[0])[0] if flags else None)]


def _visit(file: Fits) -> list[Piece]:
    """Flux, error, mask and wavelength, each with a row for each chip, as observed."""
    hdus = file.first(5)[1:]
    if len(hdus) < 4 or len({shape(hdu) for hdu in hdus}) > 1:
        return []
    if not str(hdus[3].header.get("BUNIT", "")).startswith("Wavelength"):
        return []
    flux, error, flags, wavelength = map(file.rows, hdus)
    chips = Piece(wavelength, flux, error, unit="A", facts=_facts(file, None)).rows()
    return [_masked(chip, row) for chip, row in zip(chips, flags, strict=True)]


def _milky_way_mapper(file: Fits) -> list[Piece]:
    """An extension for each spectrograph and telescope, with a row for the star or each visit."""
    facts = Facts(medium="vacuum")
    # Only a file that still has the survey's header is known to have its resolving power.
    if "SDSS_ID" in file.primary or "V_ASTRA" in file.primary:
        star = str(file.primary.get("SDSS_ID", ""))
        facts = replace(_facts(file, 0.0), star=star)
    tables = [x for _, x in file.chosen() if x.name.startswith("APOGEE/") and is_table(x)]
    return [piece for hdu in tables if hdu.header["NAXIS2"] for piece in _rows(file, hdu, facts)]


def _rows(file: Fits, hdu: HDU, facts: Facts) -> list[Piece]:
    names, header, pieces = [name.lower() for name in hdu.columns.names], hdu.header, []
    for row in file.data(hdu):
        if "in_stack" in names and not row["in_stack"]:
            continue
        flux = row["flux"]
        if "wavelength" in names:
            wavelength = row["wavelength"]
        else:
            wavelength = 10 ** (header["CRVAL"] + header["CDELT"] * np.arange(flux.size))
        error = standard_deviation("ivar", row["ivar"], flux)
        piece = Piece(wavelength, flux, error, unit="A", facts=facts)
        pieces.append(_masked(piece, row["pixel_flags"] if "pixel_flags" in names else None))
    return pieces


def _ceiling(piece: Piece) -> tuple[np.ndarray, float]:
    """Which pixels have an inflated error, and the error above which it is so."""
    assert piece.error is not None
    data = (piece.flux != 0) & (piece.error > 0) & np.isfinite(piece.error)
    ceiling = _INFLATED * np.percentile(piece.error[data], 25) if data.any() else np.inf
    return data & (piece.error > ceiling), float(ceiling)


def _masked(piece: Piece, flags: np.ndarray | None) -> Piece:
    inflated, _ = _ceiling(piece)
    return replace(piece, bad=inflated if flags is None else inflated | _BAD(flags))


def _capped(piece: Piece) -> Piece:
    """The aspcapStar files of DR10, which name their star in OBJ, keep their suspect pixels.

    In the 413 sample giants those pixels scatter about the survey's own models by only 2 to 6
    times the ordinary error, so that is the noise that they add to an EW.
    """
    assert piece.error is not None
    inflated, ceiling = _ceiling(piece)
    notes = ("inflated errors of flagged pixels capped",) if inflated.any() else ()
    return replace(piece, error=np.minimum(piece.error, ceiling), notes=notes)
