"""A table of one pixel a row, cut into its stars and their orders."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hband.errors import HbandError, Question
from hband.spectra.combine import Segment, split_orders
from hband.spectra.read.columns import Convention, Table, best, choose, to_piece
from hband.spectra.read.facts import Facts
from hband.spectra.read.names import role_of
from hband.spectra.read.pieces import Piece, Request, repeats, told_apart

_FEWEST_PIXELS = 8  # in anything that can be called a spectrum


def read_rows(request: Request, table: Table, convention: Convention, facts: Facts) -> list[Piece]:
    chosen = choose(request, table, convention)
    whole = to_piece(request, table, chosen, convention, facts)
    spare = [name for name in table.names if name not in chosen.values()]
    column = _star_column(request, table, chosen, spare, whole)
    stars = _groups(table.labels(column)) if column else {"": np.arange(whole.flux.size)}
    if column and "" in stars and len(stars) > 1:
        raise HbandError(f"{request.name} has rows with no {column}, among several stars.")
    parts = [table.labels(name) for name in spare if role_of(name) == "segment"]
    one_star = bool(column or parts) or "star" in chosen

    pieces = []
    for star, rows in stars.items():
        groups = [rows]
        for labels in parts:
            groups = [x[inner] for x in groups for inner in _groups(labels[x]).values()]
        for group in groups if len(groups) * _FEWEST_PIXELS <= rows.size else [rows]:
            pieces += [replace(x, target=star, star=star) for x in _runs(whole.take(group))]
    if one_star or len(pieces) < 2 or _repeats_agree(pieces):
        return pieces
    return told_apart([replace(x, target=f"block {i}") for i, x in enumerate(pieces, 1)])


def _groups(labels: np.ndarray) -> dict[str, np.ndarray]:
    """The rows of each label, in order of appearance."""
    codes, names = pd.factorize(labels)
    ends = np.cumsum(np.bincount(codes))[:-1]
    return dict(zip(map(str, names), np.split(np.argsort(codes, kind="stable"), ends), strict=True))


def _star_column(
    request: Request,
    table: Table,
    chosen: Mapping[str, str | None],
    spare: list[str],
    whole: Piece,
) -> str | None:
    if "star" in chosen or not spare:
        return chosen.get("star")

    def kinds(name: str) -> int:
        """How many spectra the column would make, or 0 for a column of row numbers or values."""
        count = len(set(table.labels(name)))
        return count if count * _FEWEST_PIXELS <= whole.flux.size else 0

    named = {name: kinds(name) for name in spare if role_of(name) == "star"}
    if several := [name for name, count in named.items() if count > 1]:
        # A name and an ID side by side divide the rows alike, so either will do.
        return max(several, key=named.__getitem__)
    steps = np.diff(whole.wavelength[whole.wavelength > 0])
    if not ((steps > 0).all() or (steps < 0).all()):
        for name in (x for x in spare if not role_of(x) and kinds(x) > 1):
            groups = _groups(table.labels(name)).values()
            # A column of stars, unlike one of flags or counts, gives each a full share of rows.
            full = min(map(len, groups)) > max(map(len, groups)) / 2
            if full and any(repeats([whole.take(x) for x in groups])):
                raise Question(
                    f"{request.name} repeats its wavelengths for each {name}, "
                    "which may or may not name stars.",
                    "column:star",
                    [name, "none"],
                )
    return best(request, [name for name, count in named.items() if count][:1], "star")


def _runs(piece: Piece) -> list[Piece]:
    """Blocks written end to end, each of which starts where the wavelengths step back."""
    orders = split_orders(Segment(piece.wavelength, piece.flux, piece.error, piece.bad))
    return [replace(piece, **vars(order)) for order in orders] or [piece]


def _repeats_agree(pieces: list[Piece]) -> bool:
    """Whether unnamed blocks over the first one's range are, within their errors, one spectrum."""
    first = pieces[0]
    again = [x for x in pieces[1:] if repeats([first, x])[1]]
    for other in again:
        if first.error is None or other.error is None:
            return False
        flux, error = (
            np.interp(first.wavelength, other.wavelength, x, np.nan, np.nan)
            for x in (other.flux, other.error)
        )
        scale = np.nanmedian(first.flux / flux)
        deviation = np.abs(first.flux - scale * flux) / np.hypot(first.error, scale * error)
        # Noise alone puts this percentile at 1.6.
        if not np.nanpercentile(deviation, 90) < 2.5:
            return False
    return bool(again)
