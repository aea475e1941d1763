"""From a table as it was saved to a catalog with hband's column names and units."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.catalog import units
from hband.catalog.answers import warn_unused
from hband.catalog.columns import TEXT_ROLES, numeric_roles, role_in_words, role_of
from hband.catalog.lines import lines_defined, recipes_in
from hband.catalog.quantities import Quantities
from hband.catalog.recognise import Columns, is_result_table, recognise
from hband.catalog.summary_rows import summary_rows
from hband.catalog.values import impossible
from hband.io.paging import paged, paged_column, without_rows
from hband.io.tables.raw import RawTable, as_text, as_written
from hband.wording import counted

Origin = Literal["file", "frame", "typed"]
EVERY_LINE = "lines"  # among the `needed` roles, all the lines that the table has
_ROWS_NAMED = 10


@dataclass(frozen=True)
class Reading:
    """A catalog, and an account of how it was read."""

    name: str
    catalog: pd.DataFrame
    headers: dict[str, str]  # role: the header that filled it
    missing: dict[str, int]  # role: empty cells
    notes: tuple[str, ...]
    set_aside: str = ""  # names the limits and impossible EWs, which became missing values
    notices: tuple[str, ...] = ()  # in a few words each, whatever could change a result

    @property
    def account(self) -> str:
        """One line: what was recognised, converted, missing and passed over."""
        names = {role: role_in_words(role) for role in self.headers}
        renamed = [f"{h} as {names[x]}" for x, h in self.headers.items() if h not in (x, names[x])]
        parts = [counted(len(self.catalog), "row"), f"{counted(len(names), 'column')} recognised"]
        parts[1] += f" ({', '.join(renamed)})" if renamed else ""
        if count := sum(self.missing.values()):
            parts.append(counted(count, "missing value"))
        return (
            f"{self.name}: " + "; ".join(filter(None, [*parts, self.set_aside, *self.notes])) + "."
        )


def interpret(
    table: RawTable,
    answers: Mapping[str, str],
    recipe: Recipe | None = None,
    more_lines: Sequence[str] = (),
    *,
    needed: Iterable[str] | None = None,
    origin: Origin = "file",
) -> Reading:
    """Give a table hband's names and units. `recipe` declares how its EWs were measured.

    `needed` are the roles that the job uses, or None for all. No other column refuses the table or
    raises a question. EWs that were `typed` are taken to be in angstrom unless `answers` say not.
    """
    lines = tuple(dict.fromkeys([*lines_defined(table.frame), *more_lines]))
    used = _roles_used(needed, lines, answers)
    found = recognise(table, lines, answers, used)
    row_notes: list[str] = []
    in_file = len(table.frame) + len(table.passed_over)
    if origin == "file":
        table, row_notes = _without_summaries(table, found.headers)
    frame = table.frame
    quantities = Quantities(table, found, lines, answers, used, typed=origin == "typed")
    values, notes = quantities.values, list(quantities.notes)
    headers = {x: h for x, h in found.headers.items() if x in TEXT_ROLES or x in values}
    _warn_of_idle_answers(table, answers, quantities)
    settled = [] if origin == "typed" else _check_ews(table, quantities, answers, used)

    columns = _columns(table, replace(found, headers=headers), values, used, origin)
    if "star" not in headers:
        rows = pd.Series(np.arange(1, len(frame) + 1), frame.index)
        columns = {"star": "row " + rows.astype("str")} | columns
        notes.append("no name column, so stars are named by row")
    if recipe and "ew_recipe" not in headers:
        columns["ew_recipe"] = str(recipe)
    catalog = pd.DataFrame(columns, index=frame.index, copy=False)
    set_aside, unused = _set_aside(
        catalog, quantities.limits, [x for x in lines if x in used and x in values]
    )

    notes += [
        f"{role_in_words(role)} is the mean of {' and '.join(x)}" for role, x in found.sides.items()
    ]
    if others := len(frame.columns) - len(headers):
        notes.append(f"{counted(others, 'other column')} kept unchanged")
    if table.dropped:
        arrays = counted(len(table.dropped), "array column")
        notes.append(f"{arrays} dropped ({', '.join(table.dropped)})")
    missing = {role: int(np.isnan(catalog[role].to_numpy()).sum()) for role in values}
    if origin == "file":
        catalog = catalog.reset_index(drop=True)
    kept = {name: x.name for name, x in columns.items() if isinstance(x, pd.Series)}
    stated = {name: unit for name, x in kept.items() if (unit := table.units.get(str(x)))}
    catalog.attrs = {**frame.attrs, "units": stated} | ({"settled": settled} if settled else {})
    losses = (
        (unused, "value", "set aside"),
        (sum(missing.values()) - unused, "value", "missing"),
        (in_file - len(frame), "row", "left out"),
    )
    notices = (*quantities.notes, *(f"{counted(n, x)} {how}" for n, x, how in losses if n > 0))
    return Reading(table.name, catalog, headers, missing, (*notes, *row_notes), set_aside, notices)


def _roles_used(
    needed: Iterable[str] | None, lines: tuple[str, ...], answers: Mapping[str, str]
) -> set[str]:
    """With their errors, and any role that the user has said something about."""
    if needed is None:
        used = {*TEXT_ROLES, *numeric_roles(lines)}
    else:
        used = {(role_of(name, lines) or [name])[0] for name in needed}
    used |= {*lines} if EVERY_LINE in used else set()
    used |= {key.removeprefix("column:") for key in answers if key.startswith("column:")}
    used |= {"teff"} if "teff_unit" in answers else set()
    used |= {"ew_snr", "ew_recipe"} if used.intersection(lines) else set()
    return used | {f"{role}_err" for role in used}


def _listed(rows: Iterable[str], count: int) -> str:
    more = f" and {count - _ROWS_NAMED:,} more" if count > _ROWS_NAMED else ""
    return ", ".join(islice(rows, _ROWS_NAMED)) + more


def _without_summaries(table: RawTable, headers: Mapping[str, str]) -> tuple[RawTable, list[str]]:
    """The table, and notes that name every row of the file that is not in it."""
    measured = [header for role, header in headers.items() if role not in TEXT_ROLES]
    summaries, namesakes = summary_rows(
        table, headers.get("star", table.frame.columns[0]), measured
    )
    notes = [
        f"{what}: "
        + _listed((f"row {row} ({' '.join(text.split())[:30]})" for row, text in rows), len(rows))
        for what, rows in (
            ("passed over", sorted(table.passed_over.items())),
            ("dropped as totals or averages", list(summaries.items())),
            ("kept as stars", list(namesakes.items())),
        )
        if rows
    ]
    if len(summaries):
        table = replace(table, frame=without_rows(table.frame, summaries.index))
    return table, notes


def _warn_of_idle_answers(
    table: RawTable, answers: Mapping[str, str], quantities: Quantities
) -> None:
    if not quantities.ew_units:
        warn_unused(answers, ("ew_unit", "ew_sign"), f"{table.name}, which has no EWs")
    if "teff" not in quantities.values:
        warn_unused(answers, ("teff_unit",), f"{table.name}, which has no Teff")
    if not table.short_header:
        warn_unused(answers, ("unnamed_column",), f"{table.name}, whose header is complete")


def _check_ews(
    table: RawTable, quantities: Quantities, answers: Mapping[str, str], used: Collection[str]
) -> list[str]:
    """Ask if the unit or sign is in doubt. Returns those that are settled for good."""
    frame = table.frame
    stated = {x: unit for x, unit in quantities.ew_units.items() if not x.endswith("_err")}
    ews = {line: quantities.values[line] for line in stated}
    settled = {*frame.attrs.get("settled", ()), *answers} & {"ew_unit", "ew_sign"}
    if stated and all(stated.values()):
        settled.add("ew_unit")
    if "ew_unit" not in settled:
        ours = "ew_recipe" in frame or "units" in frame.attrs or is_result_table(frame.columns)
        unstated = {line: x for line, x in ews.items() if not stated[line]}
        units.check_scale(table.name, unstated, used, ours=ours)
    if "ew_sign" not in settled and not is_result_table(frame.columns):
        units.check_sign(table.name, {line: x for line, x in ews.items() if line in used})
    return sorted(settled)


def _columns(
    table: RawTable,
    found: Columns,
    values: Mapping[str, np.ndarray],
    used: Collection[str],
    origin: Origin,
) -> dict[str, object]:
    """The catalog's columns, in the table's order."""
    frame, roles = table.frame, {header: role for role, header in found.headers.items()}
    sides = {header: role for role, pair in found.sides.items() for header in pair}
    columns: dict[str, object] = {}
    for header in frame:
        role = roles.get(header)
        if role and role in values:
            columns[role] = values[role]
            continue
        column = frame[header]
        is_text = pd.api.types.is_string_dtype(column)
        if role:
            columns[role] = (
                column if is_text and origin != "file" else paged_column(as_text(column))
            )
            continue
        name, rival = header, found.rivals.get(header, "")
        if header in sides:
            columns |= {sides[header]: values[sides[header]]} if sides[header] in values else {}
        elif rival not in ("", "star", "file") and (rival in used or rival == header):
            name = f"unused_{header}"  # so that it is not recognised later
        elif header == "source":
            name = "source_id"
        while name in found.headers or name in columns or (name != header and name in frame):
            name += "_2"
        if is_text and origin == "file":
            column = paged_column(as_written(column) if table.delimiter else as_text(column))
        columns[name] = column.rename(header)
    return columns


def _set_aside(
    catalog: pd.DataFrame, limits: Mapping[str, np.ndarray], lines: list[str]
) -> tuple[str, int]:
    """Blank impossible EWs, say in `ew_flags` which values are not used, list and count them."""
    reasons = [
        (np.flatnonzero(rows), f"{role_in_words(role)} is a limit") for role, rows in limits.items()
    ]
    remarks = [pd.Series(text, rows, "str") for rows, text in reasons if rows.size]
    recipes = list(recipes_in(catalog).values()) or [Recipe()]
    for line in lines:
        ews = catalog[line].to_numpy()
        if (rows := np.flatnonzero(impossible(ews, line, recipes))).size:
            texts = [f"{line} of {ew:g} Å is impossibly large" for ew in ews[rows]]
            remarks.append(pd.Series(texts, rows, "str"))
            kept = paged(np.where(np.isin(np.arange(len(ews)), rows), np.nan, ews))
            catalog[line] = pd.Series(kept, catalog.index, copy=False)
    if not remarks:
        return "", 0
    flags = np.full(len(catalog), "", dtype=object)
    if "ew_flags" in catalog:
        flags[:] = catalog["ew_flags"].fillna("")
    for remark in remarks:
        flags[remark.index] += ("; " + remark + " and was not used").to_numpy(object)
    text = pd.Series(flags, catalog.index, "str").str.removeprefix("; ")
    catalog["ew_flags"] = text.where(text != "")
    every = pd.concat(remarks).sort_index(kind="stable")
    named = (
        f"row {catalog.index[at]} ({catalog['star'].iloc[at]}: {why})"
        for at, why in zip(every.index, every, strict=True)
    )
    return f"not used: {_listed(named, len(every))}", len(every)
