"""Catalogs from files and DataFrames."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from hband.bands import BANDS, Recipe
from hband.catalog.answers import ON_SPECTRA, as_answers, warn_unused
from hband.catalog.band_table import BandSource, read_bands
from hband.catalog.columns import role_of
from hband.catalog.interpret import EVERY_LINE, Origin, Reading, interpret
from hband.catalog.memory import converted, opened
from hband.catalog.stack import stacked
from hband.errors import HbandError, HbandWarning
from hband.io.files import File, PathLike
from hband.io.objects import Tabular, is_table, raw_table
from hband.io.tables.raw import RawTable
from hband.io.tables.read import has_wanted_column, read_table, with_decimal_mark


def read_catalog(
    source: File | PathLike | Tabular | Sequence[Tabular],
    *,
    bands: BandSource | None = None,
    **answers: str,
) -> pd.DataFrame:
    """Read a catalog of equivalent widths (EWs), in any of the formats of docs/inputs.md.

    Args:
        source: The file; or a DataFrame, an astropy table, a row of either, or a list of them.
        bands: The band table of EWs that were not measured over the standard bands.
        **answers: What settles an ambiguous table: `ew_unit` ("A", "mA" or "nm"), `ew_sign`,
            `teff_unit`, `sheet`, `decimal_mark`, `unnamed_column`, or a column by its role, as in
            `teff="Teff_spec"`.

    Returns:
        A table with hband's column names: Teff in K, EWs in angstrom with absorption positive.
        `attrs["account"]` says how it was read, and `attrs["units"]` has other columns' units.

    Example:
        >>> catalog = hband.read_catalog("sample_data/giants.csv")
    """
    settled, recipe = as_answers(answers), None if bands is None else read_bands(bands)
    if isinstance(source, list | tuple) and source:
        parts = opened(source, recipe.lines if recipe else (), catalogs=True)
        catalogs = [read_catalog(part, bands=recipe, **answers) for part in parts]
        account = " ".join(catalog.attrs["account"] for catalog in catalogs)
        (catalog := stacked(catalogs)).attrs["account"] = account
        return catalog
    if not isinstance(source, File | str | os.PathLike):
        reading = read_frame(source, None, recipe.lines if recipe else (), settled, recipe)
    else:
        warn_unused(settled, ON_SPECTRA, "a catalog")
        reading = read_file(source, settled, recipe)
    reading.catalog.attrs["account"] = reading.account
    return reading.catalog


def read_file(
    source: File | PathLike,
    answers: Mapping[str, str],
    recipe: Recipe | None = None,
    lines: Sequence[str] = (),
    needed: Iterable[str] | None = None,
) -> Reading:
    """`lines` are more names to know as lines; `recipe` and `needed` are as for `interpret`."""
    lines = (*lines, *(recipe.lines if recipe else ()))
    return interpret(read_raw(source, answers, lines), answers, recipe, lines, needed=needed)


def read_raw(
    source: File | PathLike, answers: Mapping[str, str], lines: Sequence[str] = ()
) -> RawTable:
    known = (*BANDS, *lines)
    return read_table(
        File.of(source),
        lambda header: header in answers.values() or bool(role_of(header, known)),
        answers,
    )


def holds_ews(file: File, answers: Mapping[str, str], more_lines: Sequence[str]) -> bool:
    """Whether a file is a catalog and not a spectrum."""
    lines = (*BANDS, *more_lines)

    def wanted(header: str) -> bool:
        role = role_of(header, lines)
        return header in answers.values() or (role is not None and role[0] in (*lines, "ew_recipe"))

    return has_wanted_column(file, wanted)


def read_frame(
    frame: Any,
    needed: Iterable[str] | None,
    lines: Sequence[str] = (),
    answers: Mapping[str, str] | None = None,
    recipe: Recipe | None = None,
    origin: Origin = "frame",
) -> Reading:
    """A table from Python, made to follow the same conventions as a file."""
    if not is_table(frame):
        raise HbandError(
            f"A catalog is a file, a DataFrame or an astropy table, not {type(frame).__name__}."
        )
    answers = answers or {}
    warn_unused(answers, ("sheet", *ON_SPECTRA), "EWs that are not in a file")
    table = raw_table("The stated EWs" if origin == "typed" else "The catalog", frame)
    refusals: dict[str, HbandError] = {}
    if not isinstance(frame, pd.DataFrame):
        table, refusals = converted(table, (*lines, *(recipe.lines if recipe else ())), answers)
    needed = None if needed is None else list(needed)
    table = with_decimal_mark(table, answers)
    reading = interpret(table, answers, recipe, lines, needed=needed, origin=origin)
    for role, header in reading.headers.items():
        used = needed is None or EVERY_LINE in needed or role.removesuffix("_err") in needed
        if used and header in refusals:
            raise refusals[header]
    return reading


def as_catalog(
    frame: Any,
    needed: Iterable[str] | None,
    lines: Sequence[str] = (),
    answers: Mapping[str, str] | None = None,
    recipe: Recipe | None = None,
) -> pd.DataFrame:
    """`read_frame`, with a warning that names any value which the job will not use."""
    reading = read_frame(frame, needed, lines, answers, recipe)
    if reading.set_aside:
        warnings.warn(f"In the catalog, {reading.set_aside}.", HbandWarning, stacklevel=3)
    return reading.catalog


def template() -> pd.DataFrame:
    """A catalog with every column that hband reads, and no rows."""
    measured = ["teff", "feh", *Recipe().lines]
    pairs = [name for role in measured for name in (role, f"{role}_err")]
    return pd.DataFrame(columns=["star", *pairs[:4], "logg", "cluster", "source", *pairs[4:]])
