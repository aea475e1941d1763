"""Teff and [Fe/H] that the user knows from elsewhere: one for all stars, or one for each."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from hband.catalog.ew_errors import numbers_or_blank
from hband.catalog.memory import UNITS
from hband.catalog.values import PLAUSIBLE, check_plausible
from hband.errors import HbandError
from hband.io.objects import in_unit

_NUMBER = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d+)?"
# K. An error as large as a cool giant's temperature is more likely a second star's.
_LARGEST_TEFF_ERROR = 2000
type Known = ArrayLike | tuple[ArrayLike, ArrayLike] | None


class Stated(NamedTuple):
    """A value and its error, which cannot be taken for two stars' values."""

    value: float
    error: float


def parse_value(text: str, name: str) -> Stated:
    """`3.1`, `3.1+-0.1` or `3.1 ± 0.1`. The error is NaN if there is none."""
    match = re.fullmatch(
        rf"\s*({_NUMBER})\s*(?:(?:\+/?-|±)\s*({_NUMBER}))?\s*", text.replace("−", "-")
    )
    if not match:
        raise HbandError(
            f"{name}: {text[:30]!r} is not a number, or a number and its error like 3.1+-0.1."
        )
    return Stated(*(float((part or "nan").replace(",", ".")) for part in match.groups()))


def with_known(table: pd.DataFrame, index: pd.Index | None = None, **stated: Known) -> pd.DataFrame:
    """The table with `known_teff` and `known_feh` columns for the values that are stated.

    `index` is that of the user's DataFrame, if the table has its rows. A star whose stated value
    is NaN keeps any that the table has.
    """
    for name, given in stated.items():
        if given is not None:
            names = (f"known_{name}", f"known_{name}_err")
            parts = [_for_each(x, name, table, index) for x in _split(given, name, len(table))]
            columns = dict(zip(names, parts, strict=True))
            check_plausible("The stated value", columns, {key: key for key in names})
            unknown = np.isnan(parts[0])
            table = table.assign(
                **{k: np.where(unknown, numbers_or_blank(table, k), x) for k, x in columns.items()}
            )
    return table


def _split(given: Any, name: str, stars: int) -> tuple[Any, Any]:
    """The value or values, and the error or errors."""
    if isinstance(given, str):
        return parse_value(given, name)
    if isinstance(given, Stated):
        return given
    if not isinstance(given, tuple | list):
        return given, np.nan
    if given and all(isinstance(x, tuple) and len(x) == 2 for x in given):
        if isinstance(given, tuple) and len(given) == stars == 2:
            raise _refusal(name, "could be each star's (value, error), or (values, errors)")
        return [x[0] for x in given], [x[1] for x in given]
    if len(given) != 2 or (isinstance(given, list) and stars != 1):
        return given, np.nan
    first, second = (in_unit(x, UNITS[name], name) for x in given)
    if stars > 1 and not first.ndim and not second.ndim:
        low, high = PLAUSIBLE[name]
        if stars == 2 and second < 0:
            return given, np.nan
        if stars == 2 and (low <= second <= high or np.isnan(second)):
            raise _refusal(name, "could be a value and its error, or a value for each of two stars")
        if name == "teff" and second >= _LARGEST_TEFF_ERROR:
            raise _refusal(name, f"has 2 temperatures for {stars:,} stars")
    return given[0], given[1]


def _for_each(given: Any, name: str, table: pd.DataFrame, index: pd.Index | None) -> np.ndarray:
    if isinstance(given, pd.Series):
        given = _aligned(given, name, table, index)
    values = in_unit(given, UNITS[name], name)
    if values.ndim > 1:
        raise _refusal(name, "has rows and columns")
    if values.ndim and values.size != len(table):
        raise _refusal(name, f"has length {values.size:,}, and the result has {len(table):,}")
    return np.broadcast_to(values, len(table))


def _aligned(given: pd.Series, name: str, table: pd.DataFrame, index: pd.Index | None) -> pd.Series:
    """By the DataFrame's index, or else by the stars' names."""
    if given.index.equals(pd.RangeIndex(len(given)) if index is None else index):
        return given
    if given.index.is_unique:
        if index is not None and index.isin(given.index).all():
            return given.reindex(index)
        names, keys = table["star"].astype("str"), given.index.astype("str")
        if keys.isin(names).all() or names.isin(keys).all():
            return given.set_axis(keys).reindex(names)
    raise HbandError(
        f"The index of the Series {name} is neither the stars' names nor their DataFrame's index. "
        "To take its values in order, give its .to_numpy()."
    )


def _refusal(name: str, cause: str) -> HbandError:
    a, b, error = (4300, 4700, 80) if name == "teff" else (-0.5, 0.2, 0.1)
    return HbandError(
        f'{name} {cause}. For all stars write {name}="{a}+-{error}"; for each row of the result, '
        f"{name}=[{a}, {b}], or with errors {name}=([{a}, {b}], [{error}, {error}])."
    )
