"""The table that `estimate` gives, filled a block of stars at a time."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hband.catalog.stars import UNSTATED_ERROR, Remarks, Rows
from hband.inference.fitted import Fitted
from hband.inference.progress import Progress
from hband.io import limits

RESULTS = ["teff", "teff_lo", "teff_hi", "feh", "feh_lo", "feh_hi"]
F = TypeVar("F", bound=Fitted[Any])
Block = tuple[np.ndarray, Remarks, Remarks]  # (stars, RESULTS), flags, notes


def results_table(
    table: pd.DataFrame,
    fit: F,
    solve: Callable[[F, Rows, slice], Block],
    size: int,
    progress: Progress,
) -> pd.DataFrame:
    """The results of `solve` on blocks of `size` stars, then the table's own columns."""
    limits.refuse_beyond(limits.TABLE_ROWS, len(table), "The table", "rows")
    rows = Rows(table, fit.settings.lines, fit.problem.recipe)
    values = np.full((len(table), len(RESULTS)), np.nan)
    flags, notes = np.full(len(table), "", dtype=object), np.full(len(table), "", dtype=object)

    def work(start: int) -> int:
        block = slice(start, start + size)
        values[block], flagged, noted = solve(fit, rows, block)
        count = len(values[block])
        flagged.append((np.full(count, not fit.converged), fit.diagnostics.warning))
        flags[block], notes[block] = joined(flagged, count), joined(noted, count)
        return start + count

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


def joined(remarks: Remarks, count: int) -> np.ndarray:
    """Each row's remarks as one text, built once for each distinct set of them."""
    remarks = [remark for remark in remarks if remark[0].any()]
    codes = np.zeros(count, dtype=np.int64)
    for mask, _ in remarks:
        codes = pd.factorize(2 * codes + mask)[0]
    rows = np.unique(codes, return_index=True)[1]
    texts = ["; ".join(text for mask, text in remarks if mask[row]) for row in rows]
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
    result = pd.concat([result, table.drop(columns="star").rename(columns=renames)], axis=1)
    units = {renames.get(name, name): unit for name, unit in table.attrs.get("units", {}).items()}
    result.attrs = {**table.attrs, "units": units}
    return result
