"""Catalogs from files and DataFrames."""

import warnings
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from hband.bands import BANDS, Recipe
from hband.catalog.answers import ON_SPECTRA, as_answers, warn_unused
from hband.catalog.band_table import read_bands
from hband.catalog.columns import role_of
from hband.catalog.interpret import Origin, Reading, interpret
from hband.errors import HbandError, HbandWarning
from hband.io.files import File, PathLike
from hband.io.tables.raw import RawTable, distinct
from hband.io.tables.read import has_wanted_column, read_table, with_decimal_mark


def read_catalog(
    source: File | PathLike | pd.DataFrame, *, bands: File | PathLike | None = None, **answers: str
) -> pd.DataFrame:
    """Read a catalog of equivalent widths (EWs), in any of the formats of docs/inputs.md.

    Args:
        source: The file, or a DataFrame.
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
    if isinstance(source, pd.DataFrame):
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
    frame: pd.DataFrame,
    needed: Iterable[str] | None,
    lines: Sequence[str] = (),
    answers: Mapping[str, str] | None = None,
    recipe: Recipe | None = None,
    origin: Origin = "frame",
) -> Reading:
    """A DataFrame from Python, made to follow the same conventions as a file."""
    if not isinstance(frame, pd.DataFrame):
        raise HbandError(f"A catalog is a DataFrame from read_catalog, not {type(frame).__name__}.")
    answers = answers or {}
    warn_unused(answers, ("sheet", *ON_SPECTRA), "EWs that are not in a file")
    named = frame.set_axis(distinct(map(str, frame.columns)), axis=1)
    name = "The stated EWs" if origin == "typed" else "The catalog"
    table = with_decimal_mark(RawTable(name, named, frame.attrs.get("units", {})), answers)
    return interpret(table, answers, recipe, lines, needed=needed, origin=origin)


def as_catalog(
    frame: pd.DataFrame,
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
