"""Spectrum files. A file holds targets, and a target holds orders, chips or exposures.

Each module reads one family of layouts into `Piece`s, which become one spectrum for each target.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from types import MappingProxyType

import numpy as np

from hband.bands import H_BAND
from hband.errors import HbandError, quietly, reading
from hband.io.files import File, PathLike, stem
from hband.io.tables.read import FITS_START
from hband.spectra.combine import Segment, combine
from hband.spectra.read.names import ROLES
from hband.spectra.read.pieces import Companion, Piece, Request
from hband.spectra.read.text import read_text
from hband.spectra.spectrum import ANGSTROMS_IN, Spectrum, check_pixels, wavelength_unit

__all__ = ["ANSWER_KEYS", "Companion", "read_spectra", "read_spectrum"]

ANSWER_KEYS = (
    "wavelength_unit",
    "sheet",
    "decimal_mark",
    "unnamed_column",
    "mask_sense",
    *(f"column:{role}" for role in ROLES),
)


def read_spectra(
    source: File | PathLike, answers: Mapping[str, str] = MappingProxyType({})
) -> list[Spectrum]:
    """Read every target of a file, in any of the layouts of docs/inputs.md.

    Args:
        source: The file.
        answers: What the file leaves open: "wavelength_unit" ("um", "nm", "A" or "m"), "sheet"
            (a worksheet or FITS extension), "mask_sense" (whether a mask's non-zero pixels are
            "bad" or "good"), and a column's name or number under "column:wavelength",
            "column:flux", "column:error", "column:variance", "column:ivar", "column:snr",
            "column:mask" or "column:star".

    Returns:
        A spectrum for each target, named in `star`. Wavelengths are in angstrom, orders and
        exposures are combined, and bad pixels have NaN flux.

    Example:
        >>> spectra = hband.read_spectra("sample_data/spectra/M67_giant.csv")
    """
    request = Request(File.of(source), answers)
    data = request.file.read()
    with reading(request.name, "a spectrum"), quietly(), np.errstate(all="ignore"):
        if data.startswith(FITS_START):
            from hband.spectra.read.layouts import read_fits  # astropy is slow to import

            pieces = read_fits(request, data)
        else:
            pieces = read_text(request, data)
        return assembled(request, pieces)


def assembled(request: Request, pieces: list[Piece]) -> list[Spectrum]:
    """A spectrum for each target of these pieces."""
    targets = defaultdict(list)
    for piece in _in_angstrom(request, pieces):
        targets[piece.target].append(piece)
    notes = request.unused()
    spectra = [_spectrum(request, parts, len(targets), notes) for parts in targets.values()]
    names = [spectrum.star for spectrum in spectra]
    if len(set(names)) < len(names):
        return [replace(x, star=f"{x.star} {key}") for x, key in zip(spectra, targets, strict=True)]
    return spectra


def read_spectrum(
    source: File | PathLike,
    *,
    unit: str | None = None,
    target: str | None = None,
    columns: Mapping[str, str] | None = None,
    mask_sense: str | None = None,
    sheet: str | None = None,
) -> Spectrum:
    """Read one star's spectrum, in any of the layouts of docs/inputs.md.

    Args:
        source: The file.
        unit: "um", "nm", "A" or "m", in place of the file's own wavelength unit.
        target: The star to take from a file of several, as `read_spectra` names it.
        columns: A table's columns, by name or number, such as {"flux": "f_corrected"}. The keys
            are wavelength, flux, error, variance, ivar, snr, mask and star.
        mask_sense: Whether a mask's non-zero pixels are "bad" or "good", if that is unclear.
        sheet: The worksheet or FITS extension.

    Returns:
        The spectrum, with wavelengths in angstrom.

    Example:
        >>> spectrum = hband.read_spectrum("sample_data/spectra/M67_giant.csv")
    """
    given = {"wavelength_unit": unit, "mask_sense": mask_sense, "sheet": sheet}
    for role, column in (columns or {}).items():
        if role not in ROLES:
            raise HbandError(f"A spectrum's columns are {', '.join(ROLES)}, not {role}.")
        given[f"column:{role}"] = column
    spectra = read_spectra(source, {key: str(x) for key, x in given.items() if x is not None})
    chosen = [x for x in spectra if target is None or x.star == str(target)]
    if len(chosen) != 1:
        names = ", ".join(x.star for x in spectra[:8]) + ", ..." * (len(spectra) > 8)
        problem = f"holds {len(spectra)} targets" if chosen else f"has no target {target}"
        raise HbandError(
            f"{spectra[0].file} {problem}: give target= one of {names}, or use read_spectra."
        )
    return chosen[0]


def _in_angstrom(request: Request, pieces: list[Piece]) -> list[Piece]:
    """An unstated unit is found from all the pieces, since one order may miss the H band."""
    units = {}
    for declared in dict.fromkeys(piece.unit for piece in pieces):
        values = np.concatenate([x.wavelength for x in pieces if x.unit == declared])
        if values.size > 2 and values[0] in (0, 1) and (np.diff(values[:50]) == 1).all():
            raise HbandError(f"{request.name} has pixel numbers in place of wavelengths.")
        units[declared] = request.answer("wavelength_unit") or wavelength_unit(
            request.name, values, declared
        )
    return [
        replace(x, wavelength=x.wavelength * ANGSTROMS_IN[units[x.unit]], unit=units[x.unit])
        for x in pieces
    ]


def _spectrum(
    request: Request, pieces: list[Piece], targets: int, notes: tuple[str, ...]
) -> Spectrum:
    check_pixels(request.name, sum(piece.wavelength.size for piece in pieces))
    segments = [segment for segment in map(_segment, pieces) if segment.wavelength.size]
    whole = combine(segments) if segments else Segment(np.empty(0), np.empty(0))
    # The arms of a spectrograph differ in resolving power.
    main = max(
        pieces, key=lambda x: np.sum((x.wavelength > H_BAND[0]) & (x.wavelength < H_BAND[1]))
    )
    facts = main.facts
    star = main.star or facts.star or stem(request.name)
    if targets > 1 and not main.star:
        star = f"{star} {main.target}".strip()
    if len(segments) > 1:
        notes += (f"{len(segments)} segments combined",)
    return Spectrum(
        whole.wavelength,
        whole.flux,
        whole.error,
        resolving_power=facts.resolving_power,
        medium=facts.medium,
        rv=facts.rv,
        file=request.name,
        star=star,
        source=facts.source,
        unit=main.unit,
        notes=(*dict.fromkeys(note for piece in pieces for note in piece.notes), *notes),
    )


def _segment(piece: Piece) -> Segment:
    """Without the padding, of zero or NaN wavelength, that makes orders equally long."""
    real = np.isfinite(piece.wavelength) & (piece.wavelength > 0)
    piece = piece if real.all() else piece.take(real)
    return Segment(piece.wavelength, piece.flux, piece.error, piece.bad)
