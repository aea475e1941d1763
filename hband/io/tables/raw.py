"""A table as its file had it, and the conversion of its cells."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hband.errors import HbandError, Question
from hband.io.paging import paged

# Whether a header is one the caller is looking for; it finds the header row among titles.
Wanted = Callable[[str], bool]

NUMBER = re.compile(r"[-+−]?(\d[\d.,]*|[.,]\d+)([eEdD][-+−]?\d+)?")
BLANK = (
    r"(?i)|[-–—−.…?*_]+|[-+]?nan|n/?a|n\.[ad]\.|null|none|masked|missing|indef|\\nodata|<na>"
    r"|#(n/a|div/0!|value!|num!)"
)
DECIMAL_MARKS = {"point": ".", "comma": ","}
# What `write` puts before text that a spreadsheet would run as a formula.
FORMULA_START = r"'*[=+\-@\t\r]"
_UNIT_IN_NAME = re.compile(r"(.*?[^\s_])[\s_]*(?:\(([^()]*)\)|\[(?!\w+/H\])(.*)\])\s*", re.I)
# How `distinct`, and pandas, mark the repeat of a name.
_REPEAT = re.compile(r" #\d+$|\.[1-9]$")
_LONGEST_NAME = 200


@dataclass(frozen=True)
class RawTable:
    """Cells and header names untouched. The frame's index numbers rows as the user sees them."""

    name: str
    frame: pd.DataFrame
    units: dict[str, str] = field(default_factory=dict)
    comments: str = ""  # the text that stood above the header
    dropped: tuple[str, ...] = ()  # columns of arrays
    passed_over: dict[int, str] = field(default_factory=dict)  # row: a title, units or a comment
    delimiter: str = ""  # empty if the format gives its columns types
    short_header: bool = False
    decimal_mark: str = ""  # if the user has stated it

    def unit(self, column: str) -> str:
        """The unit declared for a column, by the format or in brackets after its name."""
        return self.units.get(column) or split_unit(column)[1]

    def numbers(
        self, column: str, beside: Iterable[str] | None = None, *, thousands: bool = False
    ) -> np.ndarray:
        """`as_numbers`, with the columns `beside` it to show what 2,147 means."""
        try:
            return as_numbers(self.frame[column], self.name, self.decimal_mark, thousands=thousands)
        except Question:
            others = (self.frame[name] for name in (self.frame if beside is None else beside))
            marks = {mark for other in others for mark in _marks_shown(other)}
            # Spreadsheets part cells with semicolons where the comma is the decimal mark.
            if not marks and self.delimiter == ";" and not thousands:
                marks = {"comma"}
            if len(marks) != 1:
                raise
            return as_numbers(self.frame[column], self.name, marks.pop(), thousands=thousands)


def split_unit(header: str) -> tuple[str, str]:
    """`T_eff (K)` as name and unit. The brackets of `[Fe/H]` are part of its name."""
    header = _REPEAT.sub("", header)
    match = len(header) < _LONGEST_NAME and _UNIT_IN_NAME.fullmatch(header)
    return (match[1], (match[2] or match[3] or "").strip()) if match else (header, "")


def distinct(names: Iterable[str]) -> list[str]:
    """Header names that can be told apart: the second `err` is `err #2`."""
    counts: dict[str, int] = {}
    for position, cell in enumerate(names, 1):
        name = first = cell.strip() or f"column {position}"
        while name in counts:
            counts[first] += 1
            name = f"{first} #{counts[first]}"
        counts[name] = 1
    return list(counts)


def as_text(column: pd.Series) -> pd.Series:
    """Cells as trimmed text; whole numbers keep every digit and blanks become missing."""
    if pd.api.types.is_float_dtype(column) and (column.dropna().abs() < 2**53).all():
        column = column.convert_dtypes()
    text = column.astype("str").where(column.notna()).str.strip()
    if text.str.startswith("'").any():
        text = text.str.replace(f"^'({FORMULA_START})", r"\1", regex=True)
    return text.where(text != "")


def as_numbers(
    column: pd.Series, table: str, decimal_mark: str = "", *, thousands: bool = False
) -> np.ndarray:
    """Cells as floats, with NaN for the ways people write "no value".

    A column of numbers like 2,147 is a question. So is one like 2.147, if `thousands` are expected.
    """
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(dtype=float, na_value=np.nan)
    text = column if column.dtype == "str" else column.astype("str").where(column.notna())
    if not thousands:
        with suppress(ValueError):
            return _cast(text)
    text = _plain_spelling(text)
    if thousands or text.str.contains(",", regex=False).any():
        text = _with_decimal_point(text, decimal_mark or _decimal_mark(text, table, thousands))
    try:
        return _cast(text)
    except ValueError:
        wrong = text.notna() & ~text.str.fullmatch(
            r"(?i)-?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[-+]?[0-9]+)?|inf(inity)?)"
        )
        raise HbandError(f"{_first_cell(column, wrong, table)} is not a number.") from None


def _first_cell(column: pd.Series, among: pd.Series, table: str) -> str:
    at = int(np.argmax(among))
    return f"{table}, row {column.index[at]}, column {column.name}: {str(column.iloc[at])[:40]!r}"


def _cast(text: pd.Series) -> np.ndarray:
    cells = pa.array(text.array)
    if pc.any(empty := pc.equal(pc.binary_length(cells), 0)).as_py():
        cells = pc.if_else(empty, None, cells)
    return paged(np.array(cells.cast(pa.float64()), dtype=float))


def _plain_spelling(text: pd.Series) -> pd.Series:
    text = text.str.strip()
    text = text.mask(text.str.fullmatch(BLANK))
    text = text.str.replace("^['+]+", "", regex=True).str.replace("[−–]", "-", regex=True)
    text = text.str.replace("(\\d)[ '’\u00a0\u202f\u2009](\\d{3})", r"\1\2", regex=True)
    return text.str.replace(r"(\d)[dD]([-+]?\d)", r"\1e\2", regex=True)


def _marks_shown(column: pd.Series) -> set[str]:
    """The decimal marks of those cells that can be read in only one way."""
    if pd.api.types.is_numeric_dtype(column):
        return set()
    text = column.astype("str").str.strip().str.lstrip("+-−")
    text = text[~text.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}")]
    return {
        name
        for name, mark, other in (("point", r"\.", ","), ("comma", ",", r"\."))
        if text.str.fullmatch(
            rf"\d*({other}\d{{3}})*{mark}\d+([eE].*)?|\d+({other}\d{{3}}){{2,}}"
        ).any()
    }


def _decimal_mark(text: pd.Series, table: str, thousands: bool) -> str:
    unclear = text.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}" + thousands * r"|-?[1-9]\.\d{3}")
    if len(marks := _marks_shown(text)) == 1:
        return marks.pop()
    if unclear.any():
        cause = (
            f"{_first_cell(text, unclear, table)} could be a decimal or a number of thousands; "
            "which is the decimal mark?"
        )
        raise Question(cause, "decimal_mark", list(DECIMAL_MARKS))
    return "point"


def _with_decimal_point(text: pd.Series, mark: str) -> pd.Series:
    decimal, grouping = ".," if mark == "point" else ",."
    grouped = text.str.fullmatch(rf"-?[1-9]\d{{0,2}}([{grouping}]\d{{3}})+([{decimal}]\d*)?")
    return text.mask(grouped, text.str.replace(grouping, "")).str.replace(",", ".")


def as_written(column: pd.Series) -> pd.Series:
    """A column of text that hband does not use: numbers only if each is written back the same."""
    text = as_text(column)
    filled = text.dropna()
    if filled.empty:
        return text
    if filled.str.fullmatch("0|-?[1-9][0-9]{0,14}").all():
        return pd.Series(_cast(text), index=column.index).astype("Int64")
    # Python writes the fewest digits that fix the number, with an exponent below 0.0001.
    decimal = r"-?(0\.0|0\.0{0,3}[1-9]([0-9]*[1-9])?|[1-9][0-9]{0,14}\.(0|[0-9]*[1-9]))"
    small = r"-?[1-9](\.[0-9]*[1-9])?e-(0[5-9]|[1-9][0-9])"
    if not filled.str.fullmatch(f"{decimal}|{small}").all():
        return text
    long = filled[filled.str.len() > 16]
    if any(repr(float(cell)) != cell for cell in long.tolist()):
        return text
    return pd.Series(_cast(text), index=column.index)
