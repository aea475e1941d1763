"""Rows of totals and averages, which spreadsheets put among the stars."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from hband.errors import HbandError
from hband.io.tables.raw import RawTable

_TOTALS = ("total", "totals", "subtotal", "grand total")
_STATISTICS: dict[str, Callable[[np.ndarray], Any]] = {
    **dict.fromkeys(("mean", "average", "avg"), np.mean),
    **dict.fromkeys(("std", "stdev", "sd"), lambda x: [np.std(x), np.std(x, ddof=1)]),
    **dict.fromkeys(("min", "minimum"), np.min),
    **dict.fromkeys(("max", "maximum"), np.max),
    "sum": np.sum,
    "median": np.median,
    "count": np.size,
}
_SPELLINGS = [
    case(word) + end
    for word in (*_TOTALS, *_STATISTICS)
    for case in (str.lower, str.upper, str.title, str.capitalize)
    for end in ("", ":")
]


def summary_rows(
    table: RawTable, names: str, measured: Iterable[str]
) -> tuple[pd.Series, pd.Series]:
    """The names of the rows that sum up the others; and of those that are only named so.

    A star may be called Max, or a stacked spectrum Mean, so the row's numbers must bear it out.
    """
    column = table.frame[names]
    suspect = column.isin(_SPELLINGS).to_numpy() & (not pd.api.types.is_numeric_dtype(column))
    found = column[suspect]
    if found.empty:
        return found, found
    words = found.astype("str").str.lower().str.rstrip(":")
    summary = words.isin(_TOTALS).to_numpy(copy=True)
    columns = []
    for header in measured if not summary.all() else ():
        with suppress(HbandError):
            columns.append(table.numbers(header))
    for i, position in list(enumerate(np.flatnonzero(suspect)))[-len(_STATISTICS) :]:
        if not summary[i]:
            agree = [
                np.isclose(x[position], _STATISTICS[words.iloc[i]](stars), 0.005, 0.051).any()
                for x in columns
                if np.isfinite(x[position]) and (stars := x[~suspect & np.isfinite(x)]).size > 1
            ]
            summary[i] = sum(agree) > len(agree) / 2
    return found[summary], found[~summary]
