"""A user's own band passes."""

import re
from typing import Any

import numpy as np

from hband.bands import LIMIT_COLUMNS, Band, Recipe
from hband.catalog.columns import role_of
from hband.errors import HbandError
from hband.io.files import File, PathLike
from hband.io.objects import Tabular, is_table, raw_table
from hband.io.tables.raw import RawTable, as_numbers, as_text, split_unit
from hband.io.tables.read import read_table
from hband.spectra.read.facts import medium_in
from hband.spectra.spectrum import ANGSTROMS_IN, air_to_vacuum, unit_spelled

type BandSource = Recipe | File | PathLike | Tabular


def read_bands(source: Any) -> Recipe:
    """A band table: `name`, then the limits of the blue, feature and red windows in angstrom."""
    if isinstance(source, Recipe):
        return source
    needed = ("name", *LIMIT_COLUMNS)

    def key(header: str) -> str:
        name = re.sub(r"\W+", "_", split_unit(header)[0].lower())
        return re.sub("_(air|vac|vacuum)$", "", name)

    if is_table(source):
        table = raw_table("in memory", source)
    else:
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
    headers = {key(header): header for header in table.frame}
    limits = np.column_stack([_vacuum_angstrom(table, headers[name]) for name in LIMIT_COLUMNS])
    return Recipe(tuple(Band(n, tuple(row)) for n, row in zip(names, limits.tolist(), strict=True)))


def _vacuum_angstrom(table: RawTable, header: str) -> np.ndarray:
    """A column of limits, from the unit and medium that its header declares."""
    declared = re.sub(r"(?i)\b(in|air|vac|vacuum|rest)\b|[,;]", "", table.unit(header)).strip()
    unit = unit_spelled(declared) if declared else "A"
    if unit is None:
        raise HbandError(f"{table.name}: {header} is in {declared}, which is not Å, nm or µm.")
    limits = as_numbers(table.frame[header], table.name) * ANGSTROMS_IN[unit]
    in_air = medium_in(f"{header} {table.unit(header)}") == "air"
    return np.round(air_to_vacuum(limits), 2) if in_air else np.round(limits, 6)
