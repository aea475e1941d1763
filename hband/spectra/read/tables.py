"""FITS tables, with one pixel a row or one spectrum a row, in any number of extensions."""

from dataclasses import replace

import numpy as np

from hband.errors import HbandError
from hband.spectra.read import jwst, pypeit
from hband.spectra.read.columns import Convention, Table, choose, column_named, to_piece
from hband.spectra.read.conventions import convention_of
from hband.spectra.read.facts import Facts, declared, medium_in
from hband.spectra.read.hdus import HDU, Fits, is_table
from hband.spectra.read.names import is_unnamed, role_of
from hband.spectra.read.pieces import Piece, told_apart
from hband.spectra.read.rows import read_rows
from hband.spectra.spectrum import check_pixels


def read(file: Fits) -> list[Piece]:
    tables = [(i, hdu) for i, hdu in file.chosen() if is_table(hdu) and hdu.header["NAXIS2"]]
    for pipeline in (jwst, pypeit):
        if own := pipeline.extensions(file, [hdu for _, hdu in tables]):
            return pipeline.targets([(hdu, _pieces(file, hdu, x)) for hdu, x in own])

    # Tables of the sky, a model or a transmission curve count only if there is nothing else.
    evidence = [_evidence(file, hdu) for _, hdu in tables]
    most = max([1, *evidence])
    tables = [table for table, found in zip(tables, evidence, strict=True) if found == most]
    found = [_pieces(file, hdu, convention_of(hdu.columns.names, hdu.name)) for _, hdu in tables]
    if len(found) < 2:
        return found[0] if found else []

    pieces, unnamed = [], []
    names = [hdu.name for _, hdu in tables]
    several = len({parts[0].facts.star for parts in found}) > 1
    for (number, hdu), parts in zip(tables, found, strict=True):
        label = hdu.name if hdu.name and names.count(hdu.name) == 1 else f"extension {number}"
        for piece in parts:
            if piece.star:
                pieces.append(piece)
            else:
                star = piece.facts.star if several else ""
                unnamed.append(replace(piece, target=f"{label} {piece.target}".strip(), star=star))
    return pieces + told_apart(unnamed)


def _evidence(file: Fits, hdu: HDU) -> int:
    """0 for a table that is no spectrum, up to 3 for a star's, with wavelength and flux named."""
    names = hdu.columns.names
    roles = {role_of(name) for name in names}
    for role in ("wavelength", "flux"):
        if answer := file.request.answers.get(f"column:{role}"):
            roles = roles | {role} if column_named(names, answer) else roles - {role}
    axis, flux = roles & {"wavelength", "frequency"}, roles & {"flux", "magnitude"}
    if axis and flux:
        return 2 if role_of(hdu.name) == "other" else 3
    return int(bool(axis or flux) or (len(names) > 1 and all(map(is_unnamed, names))))


def _facts(file: Fits, hdu: HDU) -> Facts:
    facts = declared(hdu.header, file.primary)
    if "XSL_ID" in file.primary:
        # The header's SPEC_RES is that of another arm (Verro et al. 2022).
        rv = 0.0 if "REST_NIR" in file.primary else None
        return replace(facts, source="XSL", resolving_power=7960.0, medium="air", rv=rv)
    for position, name in enumerate(hdu.columns.names, 1):
        if role_of(name) == "wavelength":
            return facts.in_medium(medium_in(str(hdu.header.get(f"TUCD{position}", ""))))
    return facts


def _pieces(file: Fits, hdu: HDU, convention: Convention) -> list[Piece]:
    data, columns, facts = file.data(hdu), hdu.columns, _facts(file, hdu)

    def numbers(name: str) -> np.ndarray:
        values = data[name]
        if values.dtype.kind in "SU":
            raise HbandError(f"{file.name}: the column {name} holds text.")
        if values.dtype == object:  # arrays of variable length
            padded = np.full((len(values), _longest(file, values)), np.nan)
            for row, array in zip(padded, values, strict=True):
                row[: len(array)] = array
            return padded
        null = columns[name].null if values.dtype.kind == "i" else None
        values = np.asarray(values, dtype=float)
        values = values if null is None else np.where(values == null, np.nan, values)
        return values.reshape(len(values), -1) if name in arrays else values.ravel()

    def labels(name: str) -> np.ndarray:
        return np.strings.strip(np.asarray(data[name]).astype(str)).ravel()

    arrays = [x.name for x in columns if _is_array(x.format)]
    scalars = [name for name in columns.names if name not in arrays]
    table = Table(columns.names, numbers, labels, lambda name: columns[name].unit or "")
    chosen = choose(file.request, table, convention)
    if chosen["flux"] not in arrays:
        return read_rows(file.request, replace(table, names=scalars), convention, facts)

    # A single number in such a row, like its S/N or a flag, is about the whole spectrum.
    shared_axis = chosen["wavelength"] in scalars
    per_pixel = {k: x for k, x in chosen.items() if x not in scalars or k == "wavelength"}
    whole = to_piece(file.request, replace(table, names=arrays), per_pixel, convention, facts)
    if shared_axis:  # specutils writes several spectra as the columns of an array
        axis = np.broadcast_to(whole.wavelength[:, None], whole.flux.shape)
        whole = replace(whole, wavelength=axis)
        rows = [whole.take(np.s_[:, i]) for i in range(axis.shape[1])]
        return [replace(row, target=f"spectrum {i}") for i, row in enumerate(rows, 1)]

    rows = whole.rows()
    named = [name for name in scalars if role_of(name) == "star"]
    column = chosen.get("star", max(named, key=lambda x: len(set(labels(x))), default=None))
    if column:
        stars = labels(column).tolist()
        return [replace(x, target=star, star=star) for x, star in zip(rows, stars, strict=True)]
    if len(rows) == 1 or "star" in chosen or any(role_of(name) == "segment" for name in scalars):
        return rows
    return told_apart([replace(row, target=f"row {i}") for i, row in enumerate(rows, 1)])


def _is_array(form: str) -> bool:
    return "A" not in form and (getattr(form, "repeat", 1) > 1 or "P" in form or "Q" in form)


def _longest(file: Fits, arrays: np.ndarray) -> int:
    longest = max(map(len, arrays))
    check_pixels(file.name, longest * len(arrays))
    return longest
