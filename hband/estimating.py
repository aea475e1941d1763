"""`hband.estimate`: Teff and [Fe/H], with 95% intervals and flags, for each row of a table."""

import os
import re
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hband.bands import BANDS
from hband.catalog.columns import role_of
from hband.catalog.ew_errors import EwErrors, numbers_or_blank
from hband.catalog.mixed import read_stars
from hband.catalog.read import as_catalog, recipes_in
from hband.catalog.select import LABELS
from hband.catalog.units import check_plausible
from hband.errors import HbandError
from hband.fitting import AnyFit, default_calibration, load_fit
from hband.inference.progress import Progress, silent
from hband.io import limits
from hband.io.files import PathLike, gather
from hband.joint.fit import JointFit
from hband.joint.flags import flags_of, uninformed
from hband.joint.invert import Stars, invert
from hband.relations.fit import Fit
from hband.relations.groups import WEAK_GROUP, group_sizes
from hband.relations.predict import predict
from hband.spectra.spectrum import Spectrum

RESULTS = ["teff", "teff_lo", "teff_hi", "feh", "feh_lo", "feh_hi"]
UNSTATED_ERROR = {"teff": 100.0, "feh": 0.1}
_LARGEST_EW = 1000.0  # angstrom
_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
Known = float | tuple[float, float] | None
Marks = list[tuple[np.ndarray, str]]  # which rows, and what to say of them


def estimate(
    stars: pd.DataFrame | Spectrum | Mapping[str, Any] | PathLike,
    fit: AnyFit | PathLike | None = None,
    *,
    teff: Known = None,
    feh: Known = None,
    progress: Progress = silent,
) -> pd.DataFrame:
    """One row for each row in, in order, with the input's columns after the results.

    `stars` is a catalog, a spectrum, a file or folder of either, or one star's EWs as in
    `{"CO162": (3.1, 0.1), "Fe166": 1.2}`. Without `fit`, the shipped joint calibration is used.
    `teff` or `feh`, as a value or (value, error), is known for every star and narrows the other;
    the columns `known_teff` and `known_feh` say so star by star. A catalog's own `teff` and `feh`
    are not used, except that a fit by metallicity takes a star's group from `feh`.
    """
    model = load_fit(fit) if isinstance(fit, str | os.PathLike) else fit or default_calibration()
    table = as_stars(stars, model, teff=teff, feh=feh)
    limits.refuse_beyond(limits.TABLE_ROWS, len(table), "The table", "rows")
    lines = list(model.settings.lines)
    absent = [line for line in lines if line not in table]
    if absent == lines or (absent and isinstance(model, Fit)):
        some = "" if isinstance(model, Fit) else "one of "
        raise HbandError(f"The fit needs {some}{', '.join(absent)}, which the input lacks.")
    rows = Rows(table, model)
    values = np.full((len(table), len(RESULTS)), np.nan)
    flags, notes = np.full(len(table), "", dtype=object), np.full(len(table), "", dtype=object)
    solve, size = (_look_up, 256) if isinstance(model, JointFit) else (_apply_relation, 20_000)
    warning = model.diagnostics.warning

    def work(start: int) -> int:
        block = slice(start, start + size)
        values[block], *marks = solve(model, rows, block)  # type: ignore[arg-type]
        marks[0].append((np.full(len(values[block]), not model.converged), warning))
        flags[block], notes[block] = (_join(each, len(values[block])) for each in marks)
        return min(start + size, len(table))

    starts = range(0, len(table), size)
    if len(starts) == 1:
        work(0)
    else:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            with threadpool_limits(1):
                for done in pool.map(work, starts):
                    progress(done / len(table))
        finally:
            pool.shutdown(cancel_futures=True)
    return _assemble(table, values, flags, notes)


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


def as_stars(stars: Any, model: AnyFit, **known: Known) -> pd.DataFrame:
    """Anything that `estimate` takes, as a table."""
    return _with_known(_as_table(stars, model), known)


def _as_table(stars: Any, model: AnyFit) -> pd.DataFrame:
    if isinstance(stars, str | Path | Spectrum):
        return read_stars(
            [stars] if isinstance(stars, Spectrum) else gather([stars]), model.problem.recipe
        )
    if isinstance(stars, Mapping):
        pairs = {name: _pair(given) for name, given in stars.items()}
        lines = (*BANDS, *model.settings.lines)
        if unknown := [name for name in pairs if not role_of(name, lines)]:
            raise HbandError(
                f"There is no line {unknown[0]}; the fit has {', '.join(model.settings.lines)}."
            )
        row = {name: value for name, (value, _) in pairs.items()}
        errors = {f"{name}_err": error for name, (_, error) in pairs.items() if np.isfinite(error)}
        stars = pd.DataFrame([{"star": "star", **row, **errors}])
    names = [*model.settings.lines, "known_teff", "known_feh"]
    used = [name for role in names for name in (role, f"{role}_err")]
    return as_catalog(
        stars,
        [name for name in (*used, "feh", "ew_snr") if name in getattr(stars, "columns", ())],
        model.settings.lines,
    )


def _with_known(table: pd.DataFrame, stated: dict[str, Known]) -> pd.DataFrame:
    for name, given in stated.items():
        if given is not None:
            columns = dict(
                zip((f"known_{name}", f"known_{name}_err"), map(float, _pair(given)), strict=True)
            )
            check_plausible(
                "The stated value",
                {k: np.array([x]) for k, x in columns.items()},
                {k: k for k in columns},
            )
            table = table.assign(**columns)
    return table


class Rows:
    """A table's EWs and stated values, handed out a block at a time."""

    def __init__(self, table: pd.DataFrame, model: AnyFit) -> None:
        self.lines = list(model.settings.lines)
        names = [*self.lines, "feh", *(f"known_{x}{end}" for x in LABELS for end in ("", "_err"))]
        self._columns = {name: numbers_or_blank(table, name) for name in names}
        self._errors = EwErrors(table, self.lines, model.problem.recipe)
        self._refusals: Marks = []
        for text, recipe in recipes_in(table).items():
            present = [line for line in self.lines if line in table]
            if difference := recipe.difference(model.problem.recipe, present):
                reason = f"EWs measured otherwise than the fit's: {difference}"
                self._refusals.append(((table["ew_recipe"] == text).to_numpy(), reason))
        if self._refusals and np.any([rows for rows, _ in self._refusals], axis=0).all():
            raise HbandError(f"These are {self._refusals[0][1]}.")

    def take(self, block: slice, names: list[str]) -> np.ndarray:
        return np.column_stack([self._columns[name][block] for name in names])

    def stars(self, block: slice) -> tuple[Stars, Marks, Marks]:
        """With flags and notes on the input. A refused star has no EWs."""
        ews = self.take(block, self.lines)
        flags = [(rows[block], reason) for rows, reason in self._refusals]
        flags.append(((np.abs(ews) > _LARGEST_EW).any(axis=1), "an EW is impossibly large"))
        ews[np.any([rows for rows, _ in flags], axis=0)] = np.nan
        known, error = (
            self.take(block, [f"known_{x}{end}" for x in UNSTATED_ERROR]) for end in ("", "_err")
        )
        unstated = (np.isnan(self._errors.sd(block)) & np.isfinite(ews)).any(axis=1)
        notes = [(unstated, "EWs without errors taken as exact")]
        for index, (name, usual) in enumerate(UNSTATED_ERROR.items()):
            guessed = np.isfinite(known[:, index]) & np.isnan(error[:, index])
            notes.append((guessed, f"error of the known {LABELS[name]} taken as {usual:g}"))
        error = np.where(np.isnan(error), list(UNSTATED_ERROR.values()), error)
        return Stars(ews, self._errors.covariance(block), known, error), flags, notes


def _look_up(fit: JointFit, rows: Rows, block: slice) -> tuple[np.ndarray, Marks, Marks]:
    stars, flags, notes = rows.stars(block)
    count = np.isfinite(stars.ews).sum(axis=1)
    refused = np.any([mask for mask, _ in flags], axis=0)
    result = invert(fit.grid, stars, fit.direct)
    silent = uninformed(fit.grid, stars, result)
    values = np.where((silent | (count == 0)[:, None])[..., None], np.nan, result.summary)
    flags.append(((count == 0) & ~refused, "no EWs"))
    flags += [(mask & (count > 0), text) for mask, text in flags_of(fit, stars, result, silent)]
    notes = [
        (count == n, f"{n} line{'s' * int(n > 1)}") for n in np.unique(count[count > 0])
    ] + notes
    return values.reshape(len(values), -1), flags, notes


def _apply_relation(fit: Fit, rows: Rows, block: slice) -> tuple[np.ndarray, Marks, Marks]:
    stars, flags, notes = rows.stars(block)
    relation, ews = fit.settings, stars.ews
    refused = np.any([mask for mask, _ in flags], axis=0)
    flags += [
        (np.isnan(x) & ~refused, f"no {line}") for line, x in zip(rows.lines, ews.T, strict=True)
    ]
    usable, group = np.isfinite(ews).all(axis=1), np.zeros(len(ews), dtype=int)
    feh = stars.known[:, 1]
    if relation.group_edges:
        feh = np.where(np.isnan(feh), rows.take(block, ["feh"])[:, 0], feh)
        group = np.where(np.isnan(feh), -1, relation.group_of(feh))
        flags.append((usable & (group < 0), "[Fe/H] unknown, so all groups are mixed"))
        for index, (name, size) in enumerate(
            zip(relation.group_names, group_sizes(fit), strict=True)
        ):
            weak = f"the {name} group has only {size} calibrators"
            marks, text = (flags, weak) if size < WEAK_GROUP else (notes, f"{name} group")
            marks.append((usable & (group == index), text))
    if "feh" in fit.stars:
        beyond = (feh < fit.stars["feh"].min() - 0.2) | (feh > fit.stars["feh"].max() + 0.2)
        flags.append((usable & beyond, "[Fe/H] outside the calibrated range"))
    ends = np.array([fit.ew_range(index) for index in (*range(len(fit.coefficients)), None)])[group]
    outside = (ews < ends[:, 0]) | (ews > ends[:, 1])
    flags += [
        (x, f"{line} outside the calibrated range")
        for line, x in zip(rows.lines, outside.T, strict=True)
    ]
    values = np.full((len(ews), 2, 3), np.nan)
    errors = np.linalg.cholesky(stars.covariance[usable] + 1e-14 * np.eye(ews.shape[1]))
    values[usable, int(relation.target == "feh")] = predict(
        fit, ews[usable], errors, group[usable]
    ).T
    return values.reshape(len(ews), -1), flags, notes[:1] + notes[3:]


def _join(marks: Marks, count: int) -> np.ndarray:
    """Each row's remarks as one text, built once for each distinct set of them."""
    marks = [mark for mark in marks if mark[0].any()]
    codes = np.zeros(count, dtype=np.int64)
    for mask, _ in marks:
        codes = pd.factorize(2 * codes + mask)[0]
    rows = np.unique(codes, return_index=True)[1]
    texts = ["; ".join(text for mask, text in marks if mask[row]) for row in rows]
    return np.array(texts, dtype=object)[codes]


def _assemble(
    table: pd.DataFrame, values: np.ndarray, flags: np.ndarray, notes: np.ndarray
) -> pd.DataFrame:
    rounded = np.column_stack([values[:, :3].round(1), values[:, 3:].round(3)])
    result = pd.DataFrame(rounded, table.index, RESULTS)
    result.insert(0, "star", table["star"])
    result["flags"], result["notes"] = (pd.array(text, dtype="str") for text in (flags, notes))
    if "ew_flags" in table:
        earlier = table["ew_flags"].astype("str").fillna("")
        result["flags"] = (earlier + "; " + result["flags"]).str.strip("; ")
    renames = {}
    for name in table.columns.intersection(result.columns):
        renames[name] = f"{name}_input"
        while renames[name] in table:
            renames[name] += "_input"
    # The input's errors go with its values, or they would pass for the errors of the results.
    renames |= {f"{x}_err": f"{renames[x]}_err" for x in UNSTATED_ERROR if x in renames}
    return pd.concat([result, table.drop(columns="star").rename(columns=renames)], axis=1)
