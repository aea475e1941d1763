"""A table as its file had it, and the conversion of its cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from hband.errors import HbandError

# Whether a header is one the caller is looking for; it finds the header row among titles.
Wanted = Callable[[str], bool]

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eEdD][-+−]?\d+)?")
_BLANK = r"(?i)|[-–—−.…?*_]+|[-+]?nan|n/?a|n\.a\.|null|none|masked|indef|#n/a|\\nodata|<na>"
_UNIT_IN_NAME = re.compile(r"(.*?\S)[\s_]*(?:\(([^()]*)\)|\[(?!\w+/H\])(.*)\])\s*", re.I)
# What `write` puts before text that a spreadsheet would run as a formula.
FORMULA_START = r"'*[=+\-@\t\r]"


@dataclass(frozen=True)
class RawTable:
    """Pixels and header names untouched. `comments` is the text that stood above the header."""

    name: str
    frame: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    comments: str = ""
    dropped: tuple[str, ...] = ()

    def unit(self, column: str) -> str:
        """The unit declared for a column, by the format or in brackets after its name."""
        return self.units.get(column) or split_unit(column)[1]


def split_unit(header: str) -> tuple[str, str]:
    """`T_eff (K)` as name and unit. The brackets of `[Fe/H]` are part of its name."""
    match = _UNIT_IN_NAME.fullmatch(header)
    return (match[1], (match[2] or match[3] or "").strip()) if match else (header, "")


def distinct(names: list[str]) -> list[str]:
    """Header names made unique with trailing spaces, so that a repeat is still recognised."""
    result: list[str] = []
    for position, name in enumerate(names, 1):
        name = name.strip() or f"column {position}"
        while name in result:
            name += " "
        result.append(name)
    return result


def as_text(column: pd.Series) -> pd.Series:
    """Pixels as trimmed text; whole numbers keep every digit and blanks become missing."""
    if pd.api.types.is_float_dtype(column) and (column.dropna().abs() < 2**53).all():
        column = column.convert_dtypes()
    text = column.astype("str").where(column.notna()).str.strip()
    return text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True).where(text != "")


def as_numbers(column: pd.Series, table: str) -> np.ndarray:
    """Pixels as floats, with NaN for the ways people write "no value"."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    text = column.astype("str").where(column.notna())
    try:
        return _cast(text.where(text != ""))
    except ValueError:
        text = _standard_spelling(text)
    try:
        return _cast(text)
    except ValueError:
        row = int(np.argmax(pd.to_numeric(text, errors="coerce").isna() & text.notna()))
        raise HbandError(
            f"{table}, row {row + 1}, column {column.name}: "
            f"{str(column.iloc[row])[:40]!r} is not a number."
        ) from None


def _cast(text: pd.Series) -> np.ndarray:
    return text.astype("float64[pyarrow]").to_numpy(dtype=float, na_value=np.nan)


def _standard_spelling(text: pd.Series) -> pd.Series:
    text = text.str.strip()
    text = text.mask(text.str.fullmatch(_BLANK))
    text = text.str.replace("^['+]+", "", regex=True).str.replace("[−–]", "-", regex=True)
    text = text.str.replace("(\\d)[ '’\u00a0\u202f\u2009](\\d{3})", r"\1\2", regex=True)
    text = text.str.replace(r"(\d)[dD]([-+]?\d)", r"\1e\2", regex=True)
    # A comma beside a later point groups thousands; any other comma is the decimal mark.
    if text.str.contains(r",\d{3}\.").any():
        return text.str.replace(r",(\d{3})", r"\1", regex=True)
    if text.str.contains(r"\.\d{3},").any():
        text = text.str.replace(r"\.(\d{3})", r"\1", regex=True)
    return text.str.replace(",", ".")


def as_written(column: pd.Series) -> pd.Series:
    """A column that hband does not use: numbers if none would change, otherwise text."""
    if not pd.api.types.is_string_dtype(column):
        return column
    text = as_text(column)
    filled = text.dropna()
    if filled.empty or not filled.str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]\d+)?").all():
        return text
    whole = not filled.str.contains("[.eE]").any()
    return pd.Series(_cast(text), index=column.index).astype("Int64" if whole else float)
