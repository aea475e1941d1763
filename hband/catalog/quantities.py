"""A table's numeric columns as checked values, in kelvin, dex and angstrom."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from hband.catalog import units
from hband.catalog.columns import TEXT_ROLES
from hband.catalog.recognise import Columns
from hband.catalog.values import LIMIT_SIGN, check_plausible, limits_in, without_marks
from hband.errors import HbandError
from hband.io.paging import paged
from hband.io.tables.raw import RawTable


class Quantities:
    """Only a role that is `used` can refuse the table. Others that cannot be read are left out."""

    def __init__(
        self,
        table: RawTable,
        columns: Columns,
        lines: tuple[str, ...],
        answers: Mapping[str, str],
        used: Collection[str],
        *,
        typed: bool,
    ) -> None:
        self._table, self._answers, self._used, self._typed = table, answers, used, typed
        self._headers = {x: h for x, h in columns.headers.items() if x not in TEXT_ROLES}
        self.values: dict[str, np.ndarray] = {}
        self.ew_units: dict[str, str] = {}  # of each column of EWs or errors; empty if unstated
        measured = {x: h for x, h in self._headers.items() if x in used and not x.endswith("_err")}
        self.limits = limits_in(table.frame, measured, lines)  # role: which rows
        sources = {role: [header] for role, header in self._headers.items()} | columns.sides
        for role, headers in sources.items():
            with self._refusing_if_used(role):
                self._read(role, headers, is_ew=role.removesuffix("_err") in lines)
        for role, rows in self.limits.items():
            self.limits[role] = rows & np.isfinite(self.values[role])
            self.values[role] = paged(np.where(rows, np.nan, self.values[role]))
        self.notes = units.convert_ews(self.values, self.ew_units, answers.get("ew_sign"))
        if "teff" in self.values:
            header = self._headers["teff"]
            with self._refusing_if_used("teff"):
                unit = table.unit(header)
                self.notes += units.convert_teff(table.name, self.values, header, unit, answers)
        checked = {role: self.values[role] for role in self._headers if role in used}
        check_plausible(table.name, checked, self._headers, None if typed else table.frame.index)

    @contextmanager
    def _refusing_if_used(self, role: str) -> Iterator[None]:
        with suppress(*(() if role in self._used else (HbandError,))):
            yield

    def _read(self, role: str, headers: list[str], *, is_ew: bool) -> None:
        table, unit = self._table, ""
        declared = table.unit(headers[0]) or _unit_suffix(headers[0])
        if is_ew:
            unit = units.ew_unit(table.name, role, declared, self._answers)
            unit = unit or self.ew_units.get(role.removesuffix("_err"), "")
        if role == "rv" and not re.fullmatch(r"|km.*", declared):
            raise HbandError(f"{table.name}: {headers[0]} is in {declared}, not km/s.")
        if role.endswith("_err") or role in ("ew_snr", "resolving_power"):
            kind = "error"
        elif is_ew:
            kind = "typed" if self._typed else "mA" if unit == "mA" else "A"
        else:
            kind = "rv" if role == "rv" else "parameter"
        sides = [without_marks(self._numbers(role, x, unit == "mA"), kind) for x in headers]
        values = sides[0]
        if role not in self._headers:
            values = pd.DataFrame(np.abs(sides).T).mean(axis=1).to_numpy()
        elif role in ("teff", "known_teff") and role in self._used and not self._typed:
            values = np.where(values == 0, np.nan, values)
        self.values[role] = paged(values) if values.flags.owndata else values  # a view is free
        if is_ew:
            self.ew_units[role] = unit

    def _numbers(self, role: str, header: str, thousands: bool) -> np.ndarray:
        table = self._table
        if role == "teff" and self._answers.get("teff_unit") == "kK":
            table = replace(table, decimal_mark="comma")
        try:
            return table.numbers(header, self._headers.values(), thousands=thousands)
        except HbandError:
            cells = table.frame[header].astype("str")
            limits = cells.str.match(LIMIT_SIGN).to_numpy(bool)
            if not limits.any() or role not in self._used or role.endswith("_err"):
                raise
        self.limits[role] = self.limits.get(role, False) | limits
        frame = table.frame.copy(deep=False)
        frame[header] = cells.str.replace(f"^{LIMIT_SIGN}", "", regex=True)
        table = replace(table, frame=frame)
        return table.numbers(header, self._headers.values(), thousands=thousands)


def _unit_suffix(header: str) -> str:
    match = re.search(r"[_ ](m?[AÅ]|nm)$", header)
    return match[1] if match else ""
