"""Tables, EWs and spectra that come from Python and not from a file."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from hband.bands import BANDS
from hband.catalog.columns import ON_REQUEST, TEXT_ROLES, role_of
from hband.errors import HbandError
from hband.io.files import File
from hband.io.objects import in_unit, is_a, is_table, number_in, unit_of
from hband.io.tables.raw import RawTable
from hband.spectra.read.memory import as_fits, from_specutils, has_pixels, is_specutils
from hband.spectra.spectrum import Spectrum

UNITS = {"teff": "K", "feh": "dex", "logg": "dex(cm/s2)", "rv": "km/s", "resolving_power": ""}


def unit_for(role: str, lines: Collection[str]) -> str | None:
    """The unit in which hband keeps a quantity, as astropy spells it."""
    name = role.removeprefix("known_").removesuffix("_err")
    if name == "logg" and role.endswith("_err"):
        return "dex"
    return "Angstrom" if name in lines or name in BANDS else UNITS.get(name)


def converted(
    table: RawTable, lines: Sequence[str], answers: Mapping[str, str]
) -> tuple[RawTable, dict[str, HbandError]]:
    """The table in hband's units, and the refusal for each column of another dimension."""
    chosen = {x: key.removeprefix("column:") for key, x in answers.items() if "column:" in key}
    roles = {x: chosen.get(x) or (role_of(x, (*BANDS, *lines)) or [""])[0] for x in table.units}
    logarithm = any(roles[x] == "teff" and "dex" in unit for x, unit in table.units.items())
    frame, units, refusals = table.frame.copy(deep=False), dict(table.units), {}
    for header, own in table.units.items():
        role = roles[header]
        if not own or header not in frame or (unit := unit_for(role, lines)) is None:
            continue
        # These are converted as a file's are. astropy takes A and mA for currents.
        if unit == "Angstrom" and ("ew_unit" in answers or own in ("A", "mA")):
            continue
        if role.startswith("teff") and ("teff_unit" in answers or logarithm):
            continue
        from astropy.units import Quantity, Unit

        try:
            name = f"{table.name}: {header}"
            values = Quantity(in_unit(frame[header], "", name), Unit(own, parse_strict="silent"))
            frame[header], units[header] = in_unit(values, unit, name), unit
        except HbandError as error:
            refusals[header] = error
    return replace(table, frame=frame, units=units), refusals


def typed_row(ews: Mapping[str, Any], lines: Sequence[str], star: str = "star") -> pd.DataFrame:
    """One star's EWs by line, each a value or (value, error), as a catalog."""
    row: dict[str, Any] = {"star": star}
    errors = {}
    for name, given in ews.items():
        role = role_of(name, (*BANDS, *lines))
        if not role or role[0] in ON_REQUEST:
            raise HbandError(f"There is no line {name}; the fit has {', '.join(lines)}.")
        if role[0] in TEXT_ROLES or isinstance(given, str):
            row[name] = given
            continue
        paired = isinstance(given, tuple | list) and len(given) == 2
        parts = [in_unit(x, unit_for(role[0], lines) or "", name) for x in given] if paired else []
        if any(map(np.ndim, parts or [in_unit(given, unit_for(role[0], lines) or "", name)])):
            raise HbandError(
                f"{name}: a dict holds one star, with a value or (value, error) for each line. "
                "Give several stars as a table or a list of dicts."
            )
        row[name] = number_in(parts[0] if paired else given, unit_for(role[0], lines) or "", name)
        if paired and np.isfinite(parts[1]):
            errors[f"{name}_err"] = float(parts[1])
    return pd.DataFrame([row | errors])


def has_units(ews: Mapping[str, Any]) -> bool:
    parts = (x if isinstance(x, tuple | list) else [x] for x in ews.values())
    return any(unit_of(x) for part in parts for x in part)


def is_catalog(given: Any, lines: Sequence[str]) -> bool:
    """Whether this is a table in memory, and one of stars rather than pixels."""
    if not is_table(given):
        return False
    headers = list(map(str, given.keys()))
    known = (*BANDS, *lines)
    with_ews = any((role_of(header, known) or [""])[0] in known for header in headers)
    return with_ews or not has_pixels(headers)


def opened(sources: Any, lines: Sequence[str], *, catalogs: bool) -> list[Any]:
    """One input or nested lists of them, as a list of paths, files, spectra and catalogs."""
    found: list[Any] = []
    for number, given in enumerate(_rows_together(_flat(sources)), 1):
        if is_specutils(given):
            found += from_specutils(f"spectrum {number}", given)
        elif isinstance(given, Mapping) and catalogs:
            found.append(row := typed_row(given, lines, f"star {number}"))
            row.attrs["settled"] = ["ew_unit", "ew_sign"]
        elif isinstance(given, Mapping):
            raise HbandError("Expected spectra, tables or paths, not a dict.")
        elif is_table(given) and not (catalogs and is_catalog(given, lines)):
            found.append(as_fits(f"table {number}", given))
        else:
            found.append(given)
    return found


def _flat(given: Any) -> list[Any]:
    if isinstance(given, Spectrum | File | str | os.PathLike | Mapping):
        return [given]
    if is_table(given) or is_specutils(given):
        return [given]
    if isinstance(given, np.ndarray) and given.dtype.names:
        from astropy.table import Table

        return [Table(given)]
    if not isinstance(given, Iterable) or (
        isinstance(given, np.ndarray) and given.dtype.kind in "fiu"
    ):
        raise HbandError(
            f"Expected spectra, tables or paths, not {type(given).__name__}. "
            "Arrays go in hband.Spectrum(wavelength, flux)."
        )
    return [item for part in given for item in _flat(part)]


def _rows_together(items: list[Any]) -> list[Any]:
    """Neighbouring rows of one astropy table are read as one, which keeps their numbering."""
    result = []
    for key, run in groupby(items, lambda x: is_a(x, "astropy.table", "Row") and id(x.table)):
        rows = list(run)
        result += [rows[0].table[[row.index for row in rows]]] if key else rows
    return result
