"""The table that `estimate` gives, filled a block of stars at a time."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hband.catalog.stars import EXPOSURE, SPECTRUM, UNSTATED_ERROR, Remarks, Rows
from hband.inference.descriptions import described
from hband.inference.fitted import Fitted
from hband.inference.progress import Progress
from hband.io import limits
from hband.io.paging import paged, paged_column
from hband.io.threads import one_blas_thread

RESULTS = ["teff", "teff_lo", "teff_hi", "feh", "feh_lo", "feh_hi"]
# These follow `flags` and `notes` in the table.
FURTHER = [
    "teff_err",
    "feh_err",
    "teff_feh_corr",
    "logg",
    "logg_lo",
    "logg_hi",
    "logg_err",
    "p_giant",
]
_IN_KELVIN = ("teff", "teff_lo", "teff_hi", "teff_err")


@dataclass(frozen=True)
class Block:
    """The results for a block of stars."""

    values: dict[str, np.ndarray]  # by column
    method: np.ndarray
    flags: Remarks
    notes: Remarks

    @classmethod
    def blank(cls, count: int) -> Block:
        values = {name: paged(np.full(count, np.nan)) for name in (*RESULTS, *FURTHER)}
        return cls(values, np.full(count, "", dtype=object), [], [])


def results_table[F: Fitted[Any]](
    table: pd.DataFrame,
    fit: F,
    solve: Callable[[F, Rows, slice], Block],
    size: int,
    progress: Progress,
    rows: Rows | None = None,
) -> pd.DataFrame:
    """The results of `solve` on blocks of `size` stars, then the table's own columns."""
    limits.refuse_beyond(limits.TABLE_ROWS, len(table), "The table", "rows")
    columns = result_columns(table, fit, solve, size, progress, rows)
    own = table.drop(columns=[SPECTRUM, EXPOSURE], errors="ignore")
    return described(_assemble(own, columns), "estimate", fit)


@one_blas_thread()
def result_columns[F: Fitted[Any]](
    table: pd.DataFrame,
    fit: F,
    solve: Callable[[F, Rows, slice], Block],
    size: int,
    progress: Progress,
    rows: Rows | None = None,
) -> dict[str, np.ndarray]:
    """The results alone, as arrays."""
    rows = rows or Rows(table, fit.settings.lines, fit.problem.recipe)
    whole = Block.blank(len(table))
    flags, notes = np.full(len(table), "", dtype=object), np.full(len(table), "", dtype=object)

    def work(start: int) -> int:
        block = slice(start, start + size)
        part = solve(fit, rows, block)
        for name, values in part.values.items():
            whole.values[name][block] = values.round(1 if name in _IN_KELVIN else 3)
        count, whole.method[block] = part.method.size, part.method
        part.flags.append((np.full(count, not fit.converged), fit.diagnostics.warning))
        flags[block], notes[block] = joined(part.flags, count), joined(part.notes, count)
        return start + count

    starts = range(0, len(table), size)
    if len(starts) == 1:
        work(0)
    else:
        pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            for done in pool.map(work, starts):
                progress(done / len(table))
        finally:
            pool.shutdown(cancel_futures=True)
    if "ew_flags" in table:
        # What is wrong with the EWs does not touch an answer from the whole spectrum.
        earlier = table["ew_flags"].astype("str").to_numpy(object, na_value="")
        for row in np.flatnonzero((earlier != "") & (whole.method != "spectrum")):
            flags[row] = f"{earlier[row]}; {flags[row]}".strip("; ")
    return whole.values | {"flags": flags, "notes": notes, "method": whole.method}


def joined(remarks: Remarks, count: int) -> np.ndarray:
    """Each row's remarks as one text, built once for each distinct set of them."""
    remarks = [remark for remark in remarks if remark[0].any()]
    codes = np.zeros(count, dtype=np.int64)
    for mask, _ in remarks:
        codes = pd.factorize(2 * codes + mask)[0]
    rows = np.unique(codes, return_index=True)[1]
    texts = ["; ".join(text for mask, text in remarks if mask[row]) for row in rows]
    return np.array(texts, dtype=object)[codes]


def _assemble(table: pd.DataFrame, results: dict[str, np.ndarray]) -> pd.DataFrame:
    columns = results | {
        name: paged_column(pd.Series(results[name], dtype="str")).array
        for name in ("flags", "notes", "method")
    }
    order = [*RESULTS, "flags", "notes", *FURTHER, "method"]
    result = pd.DataFrame({name: columns[name] for name in order}, table.index, copy=False)
    result.insert(0, "star", table["star"])
    renames = {}
    for name in table.columns.intersection(result.columns):
        renames[name] = f"{name}_input"
        while renames[name] in table:
            renames[name] += "_input"
    # The input's errors go with its values, or they would pass for the errors of the results.
    renames |= {f"{x}_err": f"{renames[x]}_err" for x in UNSTATED_ERROR if x in renames}
    result = pd.concat([result, table.drop(columns="star").rename(columns=renames)], axis=1)
    units = {renames.get(name, name): unit for name, unit in table.attrs.get("units", {}).items()}
    result.attrs = {**table.attrs, "units": units}
    return result
