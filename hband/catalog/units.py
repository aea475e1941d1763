"""Bring EWs to angstrom, absorption positive, and Teff to kelvin; ask where a table is unclear."""

import re
from collections.abc import Collection, Mapping

import numpy as np

from hband.bands import STRONGEST
from hband.catalog.columns import role_in_words
from hband.errors import HbandError, Question
from hband.io.paging import paged

EW_UNITS = {"A": 1.0, "mA": 1e-3, "nm": 10.0}
EW_SIGNS = ("positive", "negative")
TEFF_UNITS = ("K", "log", "kK")
_SPELLINGS = {
    "A": r"a|aa|å|angstroms?|ångströms?|0\.1 ?nm|1e-10 ?m|10-10m",
    "mA": r"m(a|aa|å|angstroms?)|milli-?angstroms?|0\.1 ?pm|1e-13 ?m|10-13m",
    "nm": "nm",
}
_MOST_EXAMINED = 10_000
Columns = dict[str, np.ndarray]


def ew_unit(table: str, role: str, declared: str, answers: Mapping[str, str]) -> str:
    """The unit of a column of EWs or their errors; empty if nothing states it."""
    if stated := answers.get("ew_unit"):
        if stated not in EW_UNITS:
            raise HbandError(f"The EW unit is one of {', '.join(EW_UNITS)}, not {stated}.")
        return stated
    for unit, spelling in _SPELLINGS.items():
        if re.fullmatch(spelling, declared.strip("[] ").lower()):
            return unit
    if re.fullmatch(r"mag|[uµμp]m|microns?|km ?/ ?s(-1)?", declared.lower()):
        cause = f"{table}: {role_in_words(role)} is given in {declared}, which is not A, mA or nm."
        raise Question(cause, "ew_unit", list(EW_UNITS))
    return ""


def convert_ews(values: Columns, units: Mapping[str, str], sign: str | None) -> list[str]:
    """Convert in place. `units` has each column of EWs or errors."""
    if sign not in (None, *EW_SIGNS):
        raise HbandError(f"The sign of absorption is positive or negative, not {sign}.")
    for role, unit in units.items():
        if unit not in ("", "A"):
            values[role] = paged(np.round(values[role].clip(-1e99, 1e99) * EW_UNITS[unit], 12))
        if sign == "negative" and not role.endswith("_err"):
            values[role] = paged(-values[role])
    converted = " and ".join(sorted(set(units.values()) - {"", "A"}))
    notes = [f"EWs converted from {converted} to Å"] if converted else []
    return notes + ["sign of the EWs reversed"] * (sign == "negative" and bool(units))


def _sample(values: np.ndarray) -> np.ndarray:
    finite = values[np.isfinite(values)]
    return finite[:: 1 + finite.size // _MOST_EXAMINED].copy()  # a view would keep them all


def check_sign(table: str, ews: Columns) -> None:
    values = np.concatenate([np.empty(0), *map(_sample, ews.values())])
    clear = values[np.abs(values) > 0.3]
    if clear.size and np.mean(clear < 0) > 0.8 and (clear.size > 2 or clear.min() < -1.5):
        cause = f"{table}: nearly all EWs are negative; which sign does absorption have?"
        raise Question(cause, "ew_sign", EW_SIGNS)


def check_scale(table: str, ews: Columns, used: Collection[str], *, ours: bool) -> None:
    """Ask about EWs of no stated unit that could be in mÅ or nm.

    Metal-poor stars have EWs as small as others' in nm. So a table that is `ours`, written by hband
    in angstrom, is questioned only if it has many stars and CO164, which is strong in every giant.
    """
    sizes = {line: sample for line, x in ews.items() if (sample := np.abs(_sample(x))).size}
    typical = {line: np.median(x) for line, x in sizes.items() if line in used}
    if not typical:
        return
    line = max(typical, key=typical.__getitem__)
    if typical[line] > 40:
        cause = f"{table}: {line} is typically {typical[line]:.4g}, too large for angstrom."
        raise Question(cause, "ew_unit", list(EW_UNITS))
    if ours and len(sizes.get("CO164", ())) < 8:
        return
    # In nm, no line of any giant reaches much more than a tenth of its largest EW in angstrom.
    small = [np.mean(x < 0.125 * STRONGEST[k]) >= 0.99 for k, x in sizes.items() if k in STRONGEST]
    if small and all(small):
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
            "is that log Teff, or thousands of kelvin (as 4.500 would be)?",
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
