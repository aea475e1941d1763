"""Spectra that are already in memory: those of specutils, and tables of pixels."""

import io
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hband.errors import HbandError, quietly, reading
from hband.io.files import File
from hband.io.objects import floats, in_unit, is_a, number_in, unit_of
from hband.spectra.read import assembled
from hband.spectra.read.facts import Facts, declared
from hband.spectra.read.names import role_of
from hband.spectra.read.pieces import (
    Piece,
    Request,
    from_magnitudes,
    standard_deviation,
    told_apart,
)
from hband.spectra.spectrum import Spectrum, per_wavelength

# astropy's name for an uncertainty: ours, and the power that gives it the unit of the flux.
_UNCERTAINTIES = {"std": ("error", 1), "var": ("variance", 0.5), "ivar": ("ivar", -0.5)}


def is_specutils(given: object) -> bool:
    return is_a(given, "specutils", "Spectrum", "Spectrum1D", "SpectrumCollection")


def from_specutils(name: str, given: Any) -> list[Spectrum]:
    """As in a file, rows over the same wavelengths are stars, and others are one star's orders."""
    if given.flux.ndim > 2:
        raise HbandError(f"{name} is a cube; extract each star's spectrum from it first.")
    collection = is_a(given, "specutils", "SpectrumCollection")
    parts = [given[i] for i in range(len(given))] if collection else [given]
    with quietly(), np.errstate(all="ignore"):
        rows = [row for part in parts for row in _pieces(name, part)]
        several = len({row.facts.star for row in rows}) > 1
        pieces = [
            replace(row, target=f"row {i}", star=row.facts.star * several)
            for i, row in enumerate(rows, 1)
        ]
        spectra = assembled(Request(File(name, bytes), {}), told_apart(pieces))
    return [replace(spectrum, file="") for spectrum in spectra]


def _pieces(name: str, given: Any) -> list[Piece]:
    wavelength = in_unit(given.spectral_axis, "Angstrom", f"The axis of {name}", spectral=True)

    def rows(values: np.ndarray) -> np.ndarray:
        whole = np.broadcast_to(values, given.flux.shape)
        return np.atleast_2d(np.moveaxis(whole, getattr(given, "spectral_axis_index", -1), -1))

    flux, unit, error = rows(floats(given.flux)), given.flux.unit, None
    magnitudes = str(unit).startswith("mag")
    if (uncertainty := given.uncertainty) is not None:
        if uncertainty.uncertainty_type not in _UNCERTAINTIES:
            raise HbandError(
                f"{name} does not say what its uncertainty is; make it a StdDevUncertainty, "
                "VarianceUncertainty or InverseVariance."
            )
        kind, power = _UNCERTAINTIES[uncertainty.uncertainty_type]
        error = standard_deviation(kind, rows(floats(uncertainty.array)), flux)
        if uncertainty.unit is not None and not magnitudes:
            error = in_unit(error * uncertainty.unit**power, unit, f"The uncertainty of {name}")
    bad = None if given.mask is None else rows(np.asarray(given.mask) != 0)
    facts = _facts(name, given, wavelength)
    piece = Piece(np.broadcast_to(wavelength, flux.shape), flux, error, bad, "A", facts)
    piece = from_magnitudes(piece) if magnitudes else piece
    scale = per_wavelength(getattr(unit, "physical_unit", unit), wavelength)
    error = None if piece.error is None else piece.error * scale
    return replace(piece, flux=piece.flux * scale, error=error).rows()


def _facts(name: str, given: Any, wavelength: np.ndarray) -> Facts:
    meta = given.meta or {}
    headers: list[Any] = [x for x in (meta, meta.get("header")) if hasattr(x, "items")]
    facts = declared(*map(_keywords, headers))
    wcs: Any = getattr(given.wcs, "spectral", None)
    if is_a(wcs, "astropy.wcs", "WCS") and wcs.naxis and wcs.wcs.ctype[0].startswith("AWAV"):
        # Depending on its version, astropy has or has not brought such an axis to vacuum.
        air = wcs.pixel_to_world_values(np.arange(wavelength.size)) * wcs.wcs.cunit[0]
        unchanged = np.allclose(in_unit(air, "Angstrom", name), wavelength, rtol=1e-6)
        facts = facts.in_medium("air" if unchanged else "vacuum")
    # specutils gives zero for a velocity that nobody stated.
    rv = number_in(given.radial_velocity, "km/s", f"The radial velocity of {name}")
    return replace(facts, rv=rv or None)


def _keywords(meta: Mapping[str, Any]) -> dict[str, Any]:
    plain = ((key, x) for key, x in meta.items() if isinstance(x, str | int | float | np.number))
    return {str(key).upper(): x for key, x in plain}


def has_pixels(headers: list[str]) -> bool:
    roles = set(map(role_of, headers))
    return bool(roles & {"wavelength", "frequency"} and roles & {"flux", "magnitude"})


def as_fits(name: str, given: Any) -> File:
    """A table of pixels as a file, so that its columns and header are read by the same rules."""
    from astropy.table import Table

    with reading(name, "a spectrum"), quietly():
        table = Table.from_pandas(given) if isinstance(given, pd.DataFrame) else Table(given)
        table.meta = _keywords(table.meta)
    fluxes = [unit_of(table[x]) for x in table.colnames if role_of(x) == "flux"]
    for header in table.colnames:
        role, unit, subject = role_of(header), unit_of(table[header]), f"{name}: {header}"
        # astropy takes a file's unit A for ampere.
        if role in ("wavelength", "frequency") and unit and str(unit) != "A":
            table[header] = in_unit(table[header], "Angstrom", subject, spectral=True)
            table[header].unit = "Angstrom"
        elif role == "error" and unit and len(fluxes) == 1 and fluxes[0]:
            table[header] = in_unit(table[header], fluxes[0], subject)
    out = io.BytesIO()
    with reading(name, "a spectrum"), quietly():
        table.write(out, format="fits")
    return File(name, out.getvalue)
