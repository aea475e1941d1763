"""From a table file, or a DataFrame, to a catalog with hband's column names and units."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.bands import BANDS, LIMIT_COLUMNS, Band, Recipe
from hband.catalog import units
from hband.catalog.columns import TEXT_ROLES, numeric_roles, recognise, role_of
from hband.errors import HbandError
from hband.io.files import File, PathLike
from hband.io.tables.raw import RawTable, as_numbers, as_text, as_written, split_unit
from hband.io.tables.read import has_wanted_column, read_table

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
    """Read an EW catalog. Keywords settle what a `Question` asks, such as `ew_unit="mA"`.

    A column is chosen with its role, as in `teff="Teff_spec"`. `bands` is the band table
    of EWs that were not measured over the standard bands.
    """
    settings = ("ew_unit", "ew_sign", "teff_unit", "sheet")
    keyed = {key if key in settings else f"column:{key}": value for key, value in answers.items()}
    return read_file(source, keyed, None if bands is None else read_bands(bands)).catalog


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
    doubt: bool = True,
) -> Reading:
    """Give a table hband's names and units. `recipe` declares how its EWs were measured.

    With `doubt`, values that look like other units are questioned.
    """
    frame = table.frame
    lines = tuple(dict.fromkeys([*lines_defined(frame), *more_lines]))
    headers = recognise(table.name, list(frame), lines, answers)
    summaries = []
    if doubt and "star" in headers:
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
    if not doubt:
        declared = {role: unit for role, unit in declared.items() if unit}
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


def as_catalog(frame: pd.DataFrame, needed: list[str], lines: Sequence[str] = ()) -> pd.DataFrame:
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
        and "star" in frame
        and all(name in frame and frame[name].dtype == float for name in needed)
    ):
        values = {name: frame[name].to_numpy() for name in needed}
        if not any(_suspect(column).any() for column in values.values()):
            units.check_plausible("The catalog", values, {name: name for name in needed})
            return frame
    table = RawTable("The catalog", frame.rename(columns=str))
    return interpret(table, {}, None, lines, doubt=False).catalog


def recipes_in(catalog: pd.DataFrame) -> dict[str, Recipe]:
    """Each recipe that rows of the catalog declare, by its text."""
    if "ew_recipe" not in catalog:
        return {}
    return {text: Recipe.parse(text) for text in catalog["ew_recipe"].dropna().unique() if text}


def lines_defined(frame: pd.DataFrame) -> list[str]:
    """The standard lines, and any that the table's own recipes add."""
    recipes = [Recipe(), *recipes_in(frame).values()]
    return list(dict.fromkeys(line for recipe in recipes for line in recipe.lines))


def lines_in(catalog: pd.DataFrame) -> list[str]:
    """The lines for which the catalog has at least one EW."""
    return [x for x in lines_defined(catalog) if x in catalog and catalog[x].notna().any()]


def read_bands(source: File | PathLike) -> Recipe:
    """A band table: `name`, then the limits of the blue, feature and red windows in angstrom."""
    needed = ("name", *LIMIT_COLUMNS)

    def key(header: str) -> str:
        return re.sub(r"\W+", "_", split_unit(header)[0].lower())

    table = read_table(File.of(source), lambda header: key(header) in needed, {})
    frame = table.frame.rename(columns=key)
    if not frame.columns.is_unique:
        raise HbandError(f"The band table {table.name} has two columns of one name.")
    if absent := [column for column in needed if column not in frame]:
        raise HbandError(f"The band table {table.name} lacks the columns {', '.join(absent)}.")
    names = as_text(frame["name"]).fillna("").tolist()
    if len(names) > 100:
        raise HbandError(f"{table.name} has more than 100 bands, which is the limit.")
    for name in names:
        role = role_of(name, ())
        if names.count(name) > 1 or role or name.endswith("_err") or name in ("R", "rv", "notes"):
            raise HbandError(f"{table.name}: the band name {name} is already taken.")
    limits = np.column_stack([as_numbers(frame[column], table.name) for column in LIMIT_COLUMNS])
    return Recipe(tuple(Band(n, tuple(row)) for n, row in zip(names, limits.tolist(), strict=True)))


def template() -> pd.DataFrame:
    """A catalog with every column that hband reads, and no rows."""
    measured = ["teff", "feh", *Recipe().lines]
    pairs = [name for role in measured for name in (role, f"{role}_err")]
    return pd.DataFrame(columns=["star", *pairs[:4], "logg", "cluster", "source", *pairs[4:]])
