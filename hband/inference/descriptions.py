"""What a table of results says of itself in `attrs`: units, descriptions and what made it."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from hband import __version__
from hband.catalog.lines import lines_defined
from hband.inference.fitted import Fitted

Meanings = dict[str, tuple[str, str]]  # column: its unit and description

_PARAMETERS = {
    "teff": ("K", "Teff"),
    "feh": ("dex", "[Fe/H]"),
    "logg": ("dex", "log g (cgs)"),
}
_ENDINGS = {
    "": "Posterior mean of {}",
    "_lo": "Lower end of the 95% highest-density interval of {}",
    "_hi": "Upper end of the 95% highest-density interval of {}",
    "_err": "Error (one sd) of {}",
}
_ESTIMATED: Meanings = {
    "star": ("", "Name of the star"),
    **{
        name + ending: (unit, text.format(words))
        for name, (unit, words) in _PARAMETERS.items()
        for ending, text in _ENDINGS.items()
    },
    "flags": ("", "Reasons for doubt; empty when all is well"),
    "notes": ("", "Routine remarks"),
    "teff_feh_corr": ("", "Correlation of the errors of Teff and [Fe/H]"),
    "p_giant": ("", "Probability of being a cool giant"),
    "method": ("", "What gave the result: spectrum, ews or relation"),
}
_MEASURED: Meanings = {
    "file": ("", "File of the spectrum"),
    "star": _ESTIMATED["star"],
    "source": ("", "Library or instrument"),
    "rv": ("km/s", "Radial velocity that was removed"),
    "rv_err": ("km/s", "Error (one sd) of the radial velocity"),
    "ew_snr": ("", "Signal-to-noise ratio at the resolving power of the EWs"),
    "ew_recipe": ("", "Resolving power and any own bands of the EWs"),
    "ew_flags": ("", "Reasons to doubt the EWs; empty when all is well"),
    "notes": _ESTIMATED["notes"],
}
_GROUP = {"group": ("", "Name of the group")}
_OWN: dict[str, Meanings] = {
    "measure": _MEASURED,
    "estimate": _ESTIMATED,
    "members": _ESTIMATED | _GROUP | {"p_member": ("", "Probability of belonging to the group")},
    "groups": {
        **_GROUP,
        **{
            f"feh{ending}": ("dex", text.format("the group's [Fe/H]"))
            for ending, text in _ENDINGS.items()
        },
        "n": ("", "Stars with an answer, members or not"),
        "feh_err_random": ("dex", "Error (one sd) that more stars reduce"),
        "feh_err_shared": ("dex", "Error (one sd) that all stars share"),
        "feh_spread": ("dex", "Intrinsic spread (one sd) of the members' [Fe/H]"),
        "flags": _ESTIMATED["flags"],
    },
}


def described(table: pd.DataFrame, kind: str, fit: Fitted[Any] | None = None) -> pd.DataFrame:
    """`table` as a result of this `kind`, in place of whatever its input claimed to be."""
    # In any other table, a column that was not used has not been checked or converted.
    measured = {"ew_recipe", "ew_snr", "rv_err"} <= set(table)
    lines = lines_defined(table) if measured else fit.settings.lines if fit else ()
    stated = {name: x for name, x in table.attrs.get("units", {}).items() if x}
    inputs = _of_ews(lines) | (_MEASURED if measured else {}) | _of_labels(kind)
    # A look-up does not ask whether an input's Teff of 3.6 is a logarithm, so its unit is unknown.
    if "teff_input" in table and (pd.to_numeric(table["teff_input"], errors="coerce") < 100).any():
        inputs |= {name: ("", inputs[name][1]) for name in ("teff_input", "teff_input_err")}
    meanings = {name: (stated.get(name, unit), text) for name, (unit, text) in inputs.items()}
    meanings |= _OWN[kind]
    units = stated | {name: unit for name, (unit, _) in meanings.items()}
    table = table.copy(deep=False)
    table.attrs.pop("calibration", None)
    table.attrs |= {
        "result": kind,
        "units": {name: units[name] for name in table if units.get(name)},
        "descriptions": {name: meanings[name][1] for name in table if name in meanings},
        "hband_version": __version__,
        **({"calibration": fit.digest} if fit else {}),
    }
    return table


def _of_ews(lines: Iterable[str]) -> Meanings:
    meanings = {}
    for line in lines:
        meanings[line] = ("Angstrom", f"Equivalent width of {line}")
        meanings[f"{line}_err"] = ("Angstrom", f"Error (one sd) of {line}")
        meanings[f"{line}_bad"] = ("", f"Share of bad or missing pixels in the windows of {line}")
    return meanings


def _of_labels(kind: str) -> Meanings:
    meanings = {}
    for name, (unit, words) in _PARAMETERS.items():
        given = name if kind == "measure" else f"{name}_input"
        for column, text in ((given, f"input's {words}"), (f"known_{name}", f"known {words}")):
            meanings[column] = (unit, f"The {text}")
            meanings[f"{column}_err"] = (unit, f"Error of the {text}")
    return meanings
