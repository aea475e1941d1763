"""The stars to look up: their EWs, errors and known values, a block at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hband.bands import Recipe
from hband.catalog.columns import KNOWN
from hband.catalog.ew_errors import EwErrors, numbers_or_blank
from hband.catalog.known import parse_value as parse_value
from hband.catalog.known import with_known as with_known
from hband.catalog.lines import recipes_in
from hband.catalog.memory import has_units, typed_row
from hband.catalog.read import read_frame
from hband.catalog.select import LABELS
from hband.catalog.values import impossible
from hband.errors import HbandError

# Of a known value that comes without an error: K, dex, dex.
UNSTATED_ERROR = {"teff": 100.0, "feh": 0.1, "logg": 0.2}
# The column in which a table of measured spectra carries more of each than its EWs.
SPECTRUM = "whole_spectrum"
EXPOSURE = "measured_exposure"  # likewise, for what combining a star's spectra needs
Remarks = list[tuple[np.ndarray, str]]  # which rows, and what to say of them


@dataclass(frozen=True)
class Stars:
    """What is known of a block of stars."""

    ews: np.ndarray  # (stars, lines), NaN where missing
    covariance: np.ndarray  # (stars, lines, lines)
    known: np.ndarray  # (stars, 3): Teff, [Fe/H] and log g that the user states, or NaN
    known_error: np.ndarray


def as_stars(
    stars: Any,
    lines: Sequence[str],
    answers: Mapping[str, str],
    declared: Recipe | None = None,
    needed: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A table, or one star's EWs by line, as a catalog. `lines` are those of the fit."""
    typed = isinstance(stars, Mapping)
    if typed:
        if "ew_unit" in answers and has_units(stars):
            raise HbandError("These EWs carry their units, so they take no ew_unit.")
        stars = typed_row(stars, lines)
    return read_frame(
        stars, needed, lines, answers, declared, "typed" if typed else "frame"
    ).catalog


def roles_to_look_up(lines: Sequence[str], by_metallicity: bool) -> list[str]:
    """The columns that a look-up needs. Only a fit by metallicity needs the catalog's [Fe/H]."""
    return [*lines, *KNOWN, "known_logg", *(["feh"] if by_metallicity else [])]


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
