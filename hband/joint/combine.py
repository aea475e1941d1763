"""A table's rows with one `star` as one row. Exposures share the star's scatter, so they are
combined before the look-up and not after it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtri

from hband.bands import Recipe
from hband.catalog.ew_errors import EwErrors, numbers_or_blank
from hband.catalog.select import LABELS
from hband.catalog.stack import with_room_for_blanks
from hband.catalog.stars import EXPOSURE, SPECTRUM, Rows
from hband.inference.fitted import Fitted
from hband.inference.progress import Progress
from hband.inference.results import joined
from hband.io import limits
from hband.joint.exposures import DISAGREEMENT, Combined, combine_spectra
from hband.joint.faults import Remarks
from hband.joint.features import is_usable
from hband.joint.fit import JointFit
from hband.spectra.batch import measured_columns
from hband.spectra.measurement import Measurement, MeasureSettings, measure_spectrum
from hband.spectra.spectrum import Spectrum
from hband.wording import counted

MOST_EXPOSURES = 1000  # of one star
# By how much good exposures' EWs may differ beyond their errors: angstrom, and share of the EW.
_LEEWAY = (0.1, 0.05)
_EXACT = 1e-3  # angstrom: stands for an error of 0
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Exposure:
    """All that is needed to measure a spectrum again, at a better velocity."""

    spectrum: Spectrum  # with `rv` only if that was stated
    recipe: Recipe

    @classmethod
    def of(cls, measured: Measurement) -> Exposure:
        rv = None if measured.velocity.error else measured.velocity.value
        return cls(replace(measured.spectrum, rv=rv), measured.recipe)

    def measured(self, rv: float | None = None) -> Measurement:
        spectrum = self.spectrum if rv is None else replace(self.spectrum, rv=rv)
        return measure_spectrum(spectrum, MeasureSettings(recipe=self.recipe))


def star_numbers(table: pd.DataFrame, within: pd.Series | None = None) -> np.ndarray:
    """Equal for the rows of one star, counted in order. A row without a name is its own star."""
    names = table["star"].astype("str").fillna("")
    unnamed = names.str.fullmatch(r"(row \d+)?").to_numpy()
    codes = pd.factorize(names if within is None else within + "\n" + names)[0]
    return np.asarray(pd.factorize(np.where(unnamed, -1 - np.arange(len(table)), codes))[0])


def repeats(table: pd.DataFrame, within: pd.Series | None = None) -> int:
    """How many stars have more than one row."""
    if table["star"].is_unique:
        return 0
    return int((np.bincount(star_numbers(table, within)) > 1).sum())


def combined(
    table: pd.DataFrame,
    fit: Fitted[Any],
    guide: JointFit,
    progress: Progress,
    within: pd.Series | None = None,
) -> pd.DataFrame:
    """One row a star, for `fit`. `guide` is a whole-spectrum calibration, for the velocities."""
    numbers = star_numbers(table, within)
    counts = np.bincount(numbers)
    limits.refuse_beyond(MOST_EXPOSURES, int(counts.max(initial=0)), "One star", "exposures")
    attrs, table = table.attrs, with_room_for_blanks(table.reset_index(drop=True))
    table.attrs = {}
    plain = table.drop(columns=[SPECTRUM, EXPOSURE], errors="ignore")
    stars = plain.groupby(numbers)
    differs = stars.nunique() > 1
    result = stars.first().mask(differs)
    changes: dict[int, dict[str, Any]] = {}
    repeated = np.flatnonzero(counts > 1).tolist()
    for done, star in enumerate(repeated, 1):
        conflicts = [
            f"the exposures give different known {label}, so none was used"
            for name, label in LABELS.items()
            if f"known_{name}" in differs and differs.at[star, f"known_{name}"]
        ]
        changes[star] = _one_star(table.iloc[stars.indices[star]], fit, guide, conflicts)
        progress(done / len(repeated))
    if SPECTRUM in table:
        result[SPECTRUM] = table[SPECTRUM].to_numpy()[np.unique(numbers, return_index=True)[1]]
    for name, values in pd.DataFrame.from_dict(changes, orient="index").items():
        kept = result[name][counts == 1] if name in result else values[:0]
        result[name] = pd.concat([kept, values]) if len(kept) else values
    result = result.rename(columns={"exposures": "exposures_input"}).assign(exposures=counts)
    result.attrs = attrs
    return result


def _one_star(
    rows: pd.DataFrame, fit: Fitted[Any], guide: JointFit, flags: list[str]
) -> dict[str, Any]:
    """The columns in which the star's row is more than what its exposures agree on."""
    files = _texts(rows, "file")
    names = np.array([f"exposure {i}" + f" ({x})" * bool(x) for i, x in enumerate(files, 1)])
    rows, found, used = _with_refined_velocities(rows, guide)
    values, ew_flags, measured, disagrees = _combined_ews(rows, fit)
    values["file"] = "; ".join(dict.fromkeys(filter(None, files)))
    values["ew_flags"] = "; ".join([*flags, *_doubts(names, measured, disagrees), *ew_flags])
    each = [text.split("; ") for text in compress(_texts(rows, "notes"), measured)] or [[]]
    of_all = [note for note in each[0] if note and all(note in own for own in each)]
    values["notes"] = "; ".join([f"{counted(measured.sum(), 'exposure')} combined", *of_all])
    if SPECTRUM in rows:
        values[SPECTRUM] = None
        # Beside rows that have only EWs, the EWs are what all exposures have in common.
        if found and not (measured & ~used & rows[EXPOSURE].isna()).any():
            apart = np.zeros(len(rows), bool)
            apart[used] = found.disagrees
            own_flags, notes = found.features.faults.remarks()
            remarks = Remarks(
                [*flags, *_doubts(names, used, apart), *own_flags],
                [f"{counted(used.sum(), 'exposure')} combined", *notes],
            )
            values[SPECTRUM] = replace(found.features, faults=remarks)
    return {name: x for name, x in values.items() if name in rows or name == "ew_flags"}


def _texts(rows: pd.DataFrame, name: str) -> list[str]:
    return list(rows[name].astype("str").fillna("")) if name in rows else [""] * len(rows)


def _doubts(names: np.ndarray, used: np.ndarray, disagrees: np.ndarray) -> list[str]:
    def listed(some: Sequence[str]) -> str:
        return ", ".join(some[:_NAMES_SHOWN]) + ", ..." * (len(some) > _NAMES_SHOWN)

    kinds = (("the exposures disagree", disagrees), ("left out", ~used))
    return [f"{what}: {listed(list(names[which]))}" for what, which in kinds if which.any()]


def _with_refined_velocities(
    rows: pd.DataFrame, guide: JointFit
) -> tuple[pd.DataFrame, Combined | None, np.ndarray]:
    """The rows with their EWs measured again, the combined spectra, and which rows those are."""
    exposures = list(rows[EXPOSURE]) if EXPOSURE in rows else []
    spectra = {i: x.measured() for i, x in enumerate(exposures) if isinstance(x, Exposure)}
    spectra = {i: x for i, x in spectra.items() if is_usable(x)}
    used = np.isin(np.arange(len(rows)), list(spectra))
    if not spectra:
        return rows, None, used
    assert guide.basis and guide.for_spectra
    found = combine_spectra(list(spectra.values()), guide.basis, guide.for_spectra)
    records = rows.to_dict("records")
    for index, velocity in zip(spectra, found.velocities, strict=True):
        if exposures[index].spectrum.rv is None:
            records[index].update(measured_columns(exposures[index].measured(velocity)))
    return pd.DataFrame(records), found, used


def _combined_ews(
    rows: pd.DataFrame, fit: Fitted[Any]
) -> tuple[dict[str, Any], list[str], np.ndarray, np.ndarray]:
    """The star's columns and flags; which exposures had EWs; and which of them disagree."""
    recipe, everything = fit.problem.recipe, slice(None)
    lines = [line for line in recipe.lines if line in rows]
    ews = np.column_stack([numbers_or_blank(rows, line) for line in lines])
    # With a placeholder, Rows flags exposures that were measured otherwise, and refuses none.
    checked, doubts, _ = Rows(rows.assign(**{SPECTRUM: True}), fit.settings.lines, recipe).stars(
        everything
    )
    for line, column in zip(fit.settings.lines, checked.ews.T, strict=True):
        if line in lines:
            ews[:, lines.index(line)] = column
    measured = np.isfinite(checked.ews).any(axis=1)
    ews[~measured] = np.nan
    errors, has = EwErrors(rows, lines, recipe), np.isfinite(ews)
    sd = np.where(has, errors.sd(everything), np.nan)
    # An EW without an error weighs as the least certain of its line's others.
    worst = np.fmax.reduce(sd, axis=0)
    added = np.where(np.isnan(sd), np.nan_to_num(worst) ** 2, 0) + _EXACT**2
    covariance = errors.covariance(everything) + added[:, None] * np.eye(len(lines))
    precision, seen = _inverse(covariance, has), has.any(axis=0)
    spread = _inverse(precision.sum(axis=0)[None], seen[None])[0]
    mean = spread @ np.einsum("nij,nj->i", precision, np.nan_to_num(ews))
    residual = np.nan_to_num(ews - mean)
    lenient = _inverse(covariance + np.diag((_LEEWAY[0] + _LEEWAY[1] * np.abs(mean)) ** 2), has)
    distance = np.einsum("ni,nij,nj->n", residual, lenient, residual)
    disagrees = distance > chdtri(np.maximum(has.sum(axis=1), 1), DISAGREEMENT / len(rows))

    error = np.where(np.isnan(worst), np.nan, np.sqrt(spread.diagonal()))
    values: dict[str, Any] = dict(zip(lines, np.where(seen, mean, np.nan).round(4), strict=True))
    values |= dict(zip([f"{line}_err" for line in lines], error.round(4), strict=True))
    snr = np.sqrt(np.nansum(numbers_or_blank(rows, "ew_snr")[measured] ** 2))
    values["ew_snr"] = round(snr, 1) or np.nan
    values["ew_recipe"] = _texts(rows, "ew_recipe")[measured.argmax()]
    texts = (*_texts(rows, "ew_flags"), *joined(doubts, len(rows)))
    flags = dict.fromkeys(flag for text in texts for flag in text.split("; ") if flag)
    return values, list(flags), measured, disagrees


def _inverse(matrices: np.ndarray, has: np.ndarray) -> np.ndarray:
    """Of each matrix's rows and columns that `has` marks; the others are 0."""
    both = has[:, :, None] & has[:, None]
    return np.asarray(np.linalg.inv(np.where(both, matrices, np.eye(has.shape[1]))) * both)
