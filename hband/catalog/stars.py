"""The stars to look up: their EWs, errors and known values, a block at a time."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hband.bands import BANDS, Recipe
from hband.catalog.columns import KNOWN, ON_REQUEST, role_of
from hband.catalog.ew_errors import EwErrors, numbers_or_blank
from hband.catalog.lines import recipes_in
from hband.catalog.read import read_frame
from hband.catalog.select import LABELS
from hband.catalog.values import check_plausible, impossible
from hband.errors import HbandError

# Of a known value that comes without an error: K, dex, dex.
UNSTATED_ERROR = {"teff": 100.0, "feh": 0.1, "logg": 0.2}
# The column in which a table of measured spectra carries more of each than its EWs.
SPECTRUM = "whole_spectrum"
EXPOSURE = "measured_exposure"  # likewise, for what combining a star's spectra needs
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
Known = float | tuple[float, float] | None
Remarks = list[tuple[np.ndarray, str]]  # which rows, and what to say of them


@dataclass(frozen=True)
class Stars:
    """What is known of a block of stars."""

    ews: np.ndarray  # (stars, lines), NaN where missing
    covariance: np.ndarray  # (stars, lines, lines)
    known: np.ndarray  # (stars, 3): Teff, [Fe/H] and log g that the user states, or NaN
    known_error: np.ndarray


def parse_value(text: str, name: str) -> tuple[float, float]:
    """`3.1`, `3.1+-0.1` or `3.1 ± 0.1`. The error is NaN if there is none."""
    match = re.fullmatch(
        rf"\s*({_NUMBER})\s*(?:(?:\+/?-|±)\s*({_NUMBER}))?\s*", text.replace("−", "-")
    )
    if not match:
        raise HbandError(
            f"{name}: {text[:30]!r} is not a number, or a number and its error like 3.1+-0.1."
        )
    value, error = (float((part or "nan").replace(",", ".")) for part in match.groups())
    return value, error


def _pair(given: Any) -> tuple[float, float]:
    return (given[0], given[1]) if isinstance(given, tuple | list) else (given, np.nan)


def as_stars(
    stars: pd.DataFrame | Mapping[str, Any],
    lines: Sequence[str],
    answers: Mapping[str, str],
    declared: Recipe | None = None,
    needed: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A table, or one star's EWs by line, as a catalog. `lines` are those of the fit."""
    typed = isinstance(stars, Mapping)
    if isinstance(stars, Mapping):
        pairs = {name: _pair(given) for name, given in stars.items()}
        roles = {name: role_of(name, (*BANDS, *lines)) for name in pairs}
        if unknown := [name for name, role in roles.items() if not role or role[0] in ON_REQUEST]:
            raise HbandError(f"There is no line {unknown[0]}; the fit has {', '.join(lines)}.")
        row = {name: value for name, (value, _) in pairs.items()}
        errors = {f"{name}_err": error for name, (_, error) in pairs.items() if np.isfinite(error)}
        stars = pd.DataFrame([{"star": "star", **row, **errors}])
    return read_frame(
        stars, needed, lines, answers, declared, "typed" if typed else "frame"
    ).catalog


def roles_to_look_up(lines: Sequence[str], by_metallicity: bool) -> list[str]:
    """The columns that a look-up needs. Only a fit by metallicity needs the catalog's [Fe/H]."""
    return [*lines, *KNOWN, "known_logg", *(["feh"] if by_metallicity else [])]


def with_known(table: pd.DataFrame, **stated: Known) -> pd.DataFrame:
    """The table with `known_teff` and `known_feh` columns for the values that are stated."""
    for name, given in stated.items():
        if given is not None:
            names = (f"known_{name}", f"known_{name}_err")
            columns = dict(zip(names, map(float, _pair(given)), strict=True))
            values = {key: np.array([value]) for key, value in columns.items()}
            check_plausible("The stated value", values, {key: key for key in columns})
            table = table.assign(**columns)
    return table


class Rows:
    """A table's EWs and stated values, checked against the recipe of the fit that takes them."""

    def __init__(self, table: pd.DataFrame, lines: Sequence[str], recipe: Recipe) -> None:
        self.lines, self._recipe = list(lines), recipe
        names = [*lines, *LABELS, *(f"known_{x}{end}" for x in LABELS for end in ("", "_err"))]
        self._columns = {name: numbers_or_blank(table, name) for name in names}
        self._errors = EwErrors(table, lines, recipe)
        self._refusals: Remarks = []
        present = [line for line in lines if line in table]
        self._spectra = table[SPECTRUM].to_numpy() if SPECTRUM in table else np.empty(0, object)
        whole = pd.notna(self._spectra).any()
        if not present and not whole:
            raise HbandError(f"The fit needs one of {', '.join(lines)}, which the input lacks.")
        self.absent = [line for line in lines if line not in present]
        for text, own in recipes_in(table).items():
            if difference := own.difference(recipe, present):
                reason = f"EWs measured otherwise than the fit's: {difference}"
                self._refusals.append(((table["ew_recipe"] == text).to_numpy(), reason))
        if (
            not whole
            and self._refusals
            and np.any([rows for rows, _ in self._refusals], axis=0).all()
        ):
            raise HbandError(f"These are {self._refusals[0][1]}.")

    def spectra(self, block: slice) -> list[Any]:
        """Each row's whole spectrum, or None; no entries for a table without any."""
        return [None if pd.isna(x) else x for x in self._spectra[block]]

    def take(self, block: slice, names: list[str]) -> np.ndarray:
        return np.column_stack([self._columns[name][block] for name in names])

    def stars(self, block: slice) -> tuple[Stars, Remarks, Remarks]:
        """With flags and notes on the input. A refused star has no EWs."""
        ews = self.take(block, self.lines)
        flags = [(rows[block], reason) for rows, reason in self._refusals]
        for rows, _ in flags:
            ews[rows] = np.nan
        for line, column in zip(self.lines, ews.T, strict=True):
            rows = impossible(column, line, [self._recipe])
            column[rows] = np.nan
            flags.append((rows, f"{line} is impossibly large and was not used"))
        known, error = (
            self.take(block, [f"known_{x}{end}" for x in UNSTATED_ERROR]) for end in ("", "_err")
        )
        unstated = (np.isnan(self._errors.sd(block)) & np.isfinite(ews)).any(axis=1)
        error = np.where(np.isnan(error), list(UNSTATED_ERROR.values()), error)
        stars = Stars(ews, self._errors.covariance(block), known, error)
        return stars, flags, [(unstated, "EWs without errors taken as exact")]

    def assumed_errors(self, block: slice) -> Remarks:
        """Notes on the known values that came without an error."""
        notes = []
        for name, usual in UNSTATED_ERROR.items():
            value, error = self.take(block, [f"known_{name}", f"known_{name}_err"]).T
            text = f"error of the known {LABELS[name]} taken as {usual:g}"
            notes.append((np.isfinite(value) & np.isnan(error), text))
        return notes
