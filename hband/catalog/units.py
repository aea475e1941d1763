"""Bring EWs to angstrom, absorption positive, and Teff to kelvin; ask where a table is unclear."""

import re
from collections.abc import Mapping

import numpy as np

from hband.bands import STRONGEST
from hband.errors import HbandError, Question

EW_UNITS = {"A": 1.0, "mA": 1e-3, "nm": 10.0}
EW_SIGNS = ("positive", "negative")
TEFF_UNITS = ("K", "log", "kK")
_SPELLINGS = {
    "A": r"a|aa|å|angstroms?|ångströms?|0\.1 ?nm|1e-10 ?m|10-10m",
    "mA": r"m(a|aa|å|angstroms?)|milli-?angstroms?|0\.1 ?pm|1e-13 ?m|10-13m",
    "nm": "nm",
}
_PLAUSIBLE = {"teff": (1000, 100_000), "feh": (-8, 3), "logg": (-3, 9.5)}
Columns = dict[str, np.ndarray]


def convert_ews(
    table: str, values: Columns, declared: dict[str, str], answers: Mapping[str, str]
) -> list[str]:
    """Convert in place. `declared` maps each line and error column to its stated unit."""
    notes = []
    units = {
        role: answers.get("ew_unit") or _ew_unit(table, role, x) for role, x in declared.items()
    }
    stated = {unit for unit in units.values() if unit}
    lines = [role for role in units if not role.endswith("_err")]
    if unstated := [line for line in lines if not units[line]]:
        _check_scale(table, {line: values[line] for line in unstated})
    for role, unit in units.items():
        unit = unit or units.get(role.removesuffix("_err")) or "A"
        if unit not in EW_UNITS:
            raise HbandError(f"The EW unit is one of {', '.join(EW_UNITS)}, not {unit}.")
        if unit != "A":
            values[role] = np.round(values[role] * EW_UNITS[unit], 12)
    if converted := sorted(stated - {"A"}):
        notes.append(f"EWs converted from {' and '.join(converted)} to Å")

    sign = answers.get("ew_sign")
    if sign is None and lines:
        clear = np.concatenate([values[line][np.abs(values[line]) > 0.3] for line in lines])
        if clear.size and np.mean(clear < 0) > 0.8 and (clear.size > 2 or clear.min() < -1.5):
            cause = f"{table}: nearly all EWs are negative; which sign does absorption have?"
            raise Question(cause, "ew_sign", EW_SIGNS)
    if sign == "negative":
        values.update({line: -values[line] for line in lines})
        notes.append("sign of the EWs reversed")
    return notes


def _ew_unit(table: str, role: str, declared: str) -> str:
    for unit, spelling in _SPELLINGS.items():
        if re.fullmatch(spelling, declared.strip("[] ").lower()):
            return unit
    if re.fullmatch(r"mag|[uµμp]m|microns?|km ?/ ?s", declared.lower()):
        cause = f"{table}: {role} is given in {declared}, which is not A, mA or nm."
        raise Question(cause, "ew_unit", list(EW_UNITS))
    return ""


def _check_scale(table: str, ews: Columns) -> None:
    sizes = {line: np.abs(x[np.isfinite(x)]) for line, x in ews.items() if np.isfinite(x).any()}
    if not sizes:
        return
    line, typical = max(((k, np.median(x)) for k, x in sizes.items()), key=lambda pair: pair[1])
    if typical > 40:
        cause = f"{table}: {line} is typically {typical:.0f}, too large for angstrom."
        raise Question(cause, "ew_unit", list(EW_UNITS))
    # In nm, no line of any giant reaches much more than a tenth of its largest EW in angstrom.
    shares = [np.percentile(x, 99) / STRONGEST[k] for k, x in sizes.items() if k in STRONGEST]
    if shares and max(shares) < 0.125 and sum(map(len, sizes.values())) >= 8:
        cause = f"{table}: every EW is small enough to be in nm, not angstrom."
        raise Question(cause, "ew_unit", list(EW_UNITS))


def convert_teff(
    table: str, values: Columns, header: str, unit: str, answers: Mapping[str, str]
) -> list[str]:
    teff = values["teff"]
    is_log = header.lower().startswith("log") or re.search(r"log|dex|\[K\]", unit)
    scale = answers.get("teff_unit") or ("log" if is_log else "kK" if unit == "kK" else None)
    if scale is None and np.isfinite(teff).any() and 0 < np.nanmedian(teff) < 100:
        raise Question(
            f"{table}: {header} is typically {np.nanmedian(teff):.2f}; "
            "is that log Teff, or thousands of kelvin (as 4,500 or 4.500 would be)?",
            "teff_unit",
            TEFF_UNITS[1:],
        )
    if scale in (None, "K"):
        return []
    if scale not in TEFF_UNITS:
        raise HbandError(f"The Teff unit is one of {', '.join(TEFF_UNITS)}, not {scale}.")
    kelvin = 10 ** np.minimum(teff, 99) if scale == "log" else 1000 * teff
    values["teff"] = np.round(kelvin, 6)
    # An error that is already tens of kelvin was not given in the scale of its column.
    if "teff_err" in values and not np.any(values["teff_err"] > 2):
        values["teff_err"] = values["teff_err"] * (np.log(10) * kelvin if scale == "log" else 1000)
    return [f"Teff converted from {scale} to K"]


def check_plausible(table: str, values: Columns, headers: Mapping[str, str]) -> None:
    for role, column in values.items():
        lo, hi = _PLAUSIBLE.get(role.removeprefix("known_"), (-np.inf, np.inf))
        bad = column < 0 if role.endswith("_err") else (column < lo) | (column > hi)
        if bad.any():
            row = int(np.argmax(bad))
            raise HbandError(
                f"{table}, row {row + 1}, column {headers[role]}: {column[row]:g} is not a "
                "possible value; leave the cell blank if it is unknown."
            )
