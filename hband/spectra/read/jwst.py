"""The JWST pipeline's x1d, x1dints and c1d tables.

Older versions write an extension for each source, order and integration. Newer ones write a row
for each source of a slitless field (SOURCE_ID) or integration of a time series (INT_NUM).
"""

from dataclasses import replace

from hband.spectra.read import masks
from hband.spectra.read.columns import Convention
from hband.spectra.read.hdus import HDU, Fits
from hband.spectra.read.pieces import Piece, told_apart

_DO_NOT_USE = masks.bits(1)  # the other bits of DQ only inform


def extensions(file: Fits, tables: list[HDU]) -> list[tuple[HDU, Convention]]:
    own = [hdu for hdu in tables if hdu.name in ("EXTRACT1D", "COMBINE1D")]
    if not own and file.primary.get("TELESCOP") == "JWST":
        own = [hdu for hdu in tables if {"WAVELENGTH", "FLUX"} <= set(hdu.columns.names)]
    # Higher orders are fainter, and have another resolving power.
    first = [hdu for hdu in own if hdu.header.get("SPORDER", 1) in (1, -1)]
    return [(hdu, Convention(masks={"DQ": _DO_NOT_USE})) for hdu in first or own]


def targets(found: list[tuple[HDU, list[Piece]]]) -> list[Piece]:
    known, unknown = [], []
    for number, (hdu, pieces) in enumerate(found, 1):
        header = hdu.header
        keys = (("source", "SOURCEID"), ("slit", "SLTNAME"))
        label = " ".join(f"{word} {header[key]}" for word, key in keys if key in header)
        for piece in pieces:
            facts = replace(piece.facts, source="JWST", medium="vacuum")
            piece = replace(piece, facts=facts)
            if piece.star:
                known.append(piece)
            elif label or "INT_NUM" in header or "INT_NUM" in hdu.columns.names:
                known.append(replace(piece, target=label, star=str(header.get("SRCNAME", ""))))
            else:
                target = f"extension {number} {piece.target}" if len(found) > 1 else piece.target
                unknown.append(replace(piece, target=target.strip()))
    return known + told_apart(unknown)
