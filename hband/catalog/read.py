"""From a table file, or a DataFrame, to a catalog with hband's column names and units."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.bands import BANDS, Recipe
from hband.catalog import units
from hband.catalog.band_table import read_bands
from hband.catalog.columns import TEXT_ROLES, numeric_roles, recognise, role_of
from hband.errors import HbandError, HbandWarning
from hband.io.files import File, PathLike
from hband.io.tables.raw import RawTable, as_numbers, as_text, as_written
from hband.io.tables.read import has_wanted_column, read_table

ON_TABLES = ("column", "ew_unit", "ew_sign", "teff_unit", "sheet")
ON_SPECTRA = ("resolving_power", "medium", "rv", "wavelength_unit", "mask_sense")
_SENTINELS = (-99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, 99999)
_SUMMARY_ROW = r"(?i)((grand )?totals?|sum|mean|average|avg|median|std|stdev|min|max|count):?"


@dataclass(frozen=True)
class Reading:
    """A catalog, and an account of how it was read."""

    name: str
    catalog: pd.DataFrame
    headers: dict[str, str]  # role: the header that filled it
    missing: dict[str, int]  # role: empty cells
    notes: tuple[str, ...]

    @property
    def account(self) -> str:
        """One line: what was recognised, converted, missing and passed over."""
        renamed = [f"{h.strip()} as {role}" for role, h in self.headers.items() if h != role]
        parts = [f"{len(self.catalog):,} rows", f"{len(self.headers)} columns recognised"]
        parts[1] += f" ({', '.join(renamed)})" if renamed else ""
        if count := sum(self.missing.values()):
            parts.append(f"{count:,} missing values")
        return f"{self.name}: " + "; ".join([*parts, *self.notes]) + "."


def read_catalog(
    source: File | PathLike, *, bands: File | PathLike | None = None, **answers: str
) -> pd.DataFrame:
    """Read a catalog of equivalent widths (EWs), in any of the formats of docs/inputs.md.

    Args:
        source: The file.
        bands: The band table of EWs that were not measured over the standard bands.
        **answers: What settles an ambiguous file: `ew_unit` ("A", "mA" or "nm"), `ew_sign`,
            `teff_unit`, `sheet`, or a column by its role, as in `teff="Teff_spec"`.

    Returns:
        A table with hband's column names: Teff in K, EWs in angstrom with absorption positive.

    Example:
        >>> catalog = hband.read_catalog("sample_data/giants.csv")
    """
    settled = as_answers(answers)
    warn_unused(settled, ON_SPECTRA, "a catalog")
    return read_file(source, settled, None if bands is None else read_bands(bands)).catalog


def as_answers(keywords: Mapping[str, object]) -> dict[str, str]:
    """Keyword arguments under the keys that a `Question` has. Any other name is a column's role."""
    settings = (*ON_TABLES, *ON_SPECTRA)
    return {
        key if key in settings or key.startswith("column:") else f"column:{key}": str(value)
        for key, value in keywords.items()
        if value is not None
    }


def warn_unused(answers: Mapping[str, str], kinds: Sequence[str], subject: str) -> None:
    """Name the answers of these kinds, which `subject` has no use for."""
    if unused := [key for key in answers if key.partition(":")[0] in kinds]:
        names = ", ".join(key.replace("_", " ").replace(":", " ") for key in unused)
        warnings.warn(f"Not used for {subject}: {names}.", HbandWarning, stacklevel=2)


def read_file(
    source: File | PathLike,
    answers: Mapping[str, str],
    recipe: Recipe | None = None,
    lines: Sequence[str] = (),
) -> Reading:
    """`recipe` declares how the EWs were measured; `lines` are more names to know as lines."""
    lines = (*lines, *(recipe.lines if recipe else ()))
    return interpret(read_raw(source, answers, lines), answers, recipe, lines)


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


def interpret(
    table: RawTable,
    answers: Mapping[str, str],
    recipe: Recipe | None = None,
    more_lines: Sequence[str] = (),
    *,
    from_file: bool = True,
) -> Reading:
    """Give a table hband's names and units. `recipe` declares how its EWs were measured.

    In a table `from_file`, values that look like other units are questioned.
    """
    frame = table.frame
    lines = tuple(dict.fromkeys([*lines_defined(frame), *more_lines]))
    headers = recognise(table.name, list(frame), lines, answers)
    summaries = []
    if from_file and "star" in headers:
        last = as_text(frame[headers["star"]].tail(10))
        summaries = list(last[last.str.fullmatch(_SUMMARY_ROW)].index)
        frame = frame.drop(summaries) if summaries else frame
    numeric = [role for role in numeric_roles(lines) if role in headers]
    values = {role: _numbers(frame[headers[role]], table.name) for role in numeric}
    declared = {
        role: table.unit(headers[role]) or _unit_suffix(headers[role])
        for role in numeric
        if role.removesuffix("_err") in lines
    }
    if not declared:
        warn_unused(answers, ("ew_unit", "ew_sign"), f"{table.name}, which has no EWs")
    if "teff" not in values:
        warn_unused(answers, ("teff_unit",), f"{table.name}, which has no Teff")
    if not from_file:
        declared = {role: unit for role, unit in declared.items() if unit or "ew_unit" in answers}
        answers = {"ew_sign": "positive", **answers}
    notes = units.convert_ews(table.name, values, declared, answers)
    if "teff" in values:
        header = headers["teff"]
        notes += units.convert_teff(table.name, values, header, table.unit(header), answers)
    units.check_plausible(table.name, values, headers)

    roles = {header: role for role, header in headers.items()}
    columns: dict[str, object] = {}
    if "star" not in headers:
        columns["star"] = "row " + pd.Series(np.arange(1, len(frame) + 1), frame.index).astype(
            "str"
        )
        notes.append("no name column, so stars are named by row")
    for header in frame:
        if role := roles.get(header):
            columns[role] = as_text(frame[header]) if role in TEXT_ROLES else values[role]
        else:
            # A rejected candidate must not be recognised again later.
            match = role_of(header, lines)
            name = f"unused_{header}" if match and match[0] not in ("star", "file") else header
            columns[f"{name}_2" if name in headers else name] = as_written(frame[header])
    if recipe and "ew_recipe" not in headers:
        columns["ew_recipe"] = str(recipe)
    if others := len(frame.columns) - len(headers):
        notes.append(f"{others} other columns kept as they are")
    if summaries:
        notes.append(f"{len(summaries)} rows of totals or averages dropped")
    if table.dropped:
        notes.append(f"{len(table.dropped)} array columns dropped ({', '.join(table.dropped)})")
    missing = {role: int(np.isnan(column).sum()) for role, column in values.items()}
    catalog = pd.DataFrame(columns, index=frame.index, copy=False)
    return Reading(table.name, catalog, headers, missing, tuple(notes))


def _suspect(values: np.ndarray) -> np.ndarray:
    """Values far enough out to be someone's mark for "missing"."""
    return np.asarray((values < -98) | (values > 99998))


def _numbers(column: pd.Series, table: str) -> np.ndarray:
    values = as_numbers(column, table)
    suspect = np.flatnonzero(_suspect(values))
    rounded = values[suspect].clip(-1e9, 1e9).round(2)
    absent = suspect[np.isinf(values[suspect]) | np.isin(rounded, _SENTINELS)]
    if absent.size:
        values = values.copy()
        values[absent] = np.nan
    return values


def _unit_suffix(header: str) -> str:
    match = re.search(r"[_ ](m?[AÅ]|nm)$", header)
    return match[1] if match else ""


def as_catalog(
    frame: pd.DataFrame,
    needed: list[str],
    lines: Sequence[str] = (),
    answers: Mapping[str, str] | None = None,
    recipe: Recipe | None = None,
) -> pd.DataFrame:
    """A DataFrame from Python, made to follow the same conventions as a file.

    One that already has the `needed` columns, as clean numbers, is returned as it is.
    """
    if not isinstance(frame, pd.DataFrame):
        raise HbandError(f"A catalog is a DataFrame from read_catalog, not {type(frame).__name__}.")
    if not frame.columns.is_unique:
        raise HbandError(
            f"The catalog has two columns named {frame.columns[frame.columns.duplicated()][0]}."
        )
    known = (*BANDS, *lines)
    spelled = (role_of(str(name), known) for name in frame.columns)
    standard = all(not role or role[0] in frame for role in spelled)
    if (
        standard
        and not (answers or recipe)
        and "star" in frame
        and all(name in frame and frame[name].dtype == float for name in needed)
    ):
        values = {name: frame[name].to_numpy() for name in needed}
        if not any(_suspect(column).any() for column in values.values()):
            units.check_plausible("The catalog", values, {name: name for name in needed})
            return frame
    table = RawTable("The catalog", frame.rename(columns=str))
    warn_unused(answers or {}, ("sheet", *ON_SPECTRA), "EWs that are not in a file")
    return interpret(table, answers or {}, recipe, lines, from_file=False).catalog


def recipes_in(catalog: pd.DataFrame) -> dict[str, Recipe]:
    """Each recipe that rows of the catalog declare, by its text."""
    if "ew_recipe" not in getattr(catalog, "columns", ()):
        return {}
    return {text: Recipe.parse(text) for text in catalog["ew_recipe"].dropna().unique() if text}


def lines_defined(frame: pd.DataFrame) -> list[str]:
    """The standard lines, and any that the table's own recipes add."""
    recipes = [Recipe(), *recipes_in(frame).values()]
    return list(dict.fromkeys(line for recipe in recipes for line in recipe.lines))


def lines_in(catalog: pd.DataFrame) -> list[str]:
    """The lines for which the catalog has at least one EW."""
    return [x for x in lines_defined(catalog) if x in catalog and catalog[x].notna().any()]


def line_named(name: str, catalog: pd.DataFrame) -> str:
    """The catalog's line that `name` spells."""
    defined = tuple(lines_defined(catalog))
    role = role_of(name, defined)
    if role is None or role[0] not in defined or role[0] not in catalog:
        present = ", ".join(lines_in(catalog)) or "no EW columns"
        raise HbandError(f"The catalog has no line {name}; it has {present}.")
    return role[0]


def template() -> pd.DataFrame:
    """A catalog with every column that hband reads, and no rows."""
    measured = ["teff", "feh", *Recipe().lines]
    pairs = [name for role in measured for name in (role, f"{role}_err")]
    return pd.DataFrame(columns=["star", *pairs[:4], "logg", "cluster", "source", *pairs[4:]])
