"""CSV, TSV and xlsx, in which a spreadsheet takes a user's text for text."""

import io
import re

import pandas as pd

from hband.errors import HbandError
from hband.io.tables.raw import FORMULA_START
from hband.io.tables.write_cells import text_columns

# Signs alone, or a signed number or angle such as -03 01 39.0: nothing that a spreadsheet can run.
_HARMLESS = r"""[-+]+|[-+][.,]?\d[\d.,: °′″'"hdms]*([eE][-+]?\d+)?"""
_XLSX_DIGITS = 15
_XLSX_CHARACTERS = 32_767


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe before text that a spreadsheet would run; reading takes it off again."""
    table = table.copy(deep=False)
    for name in text_columns(table):
        text = table[name].astype("str").where(table[name].notna())
        risky = text.str.match(FORMULA_START) & ~text.str.fullmatch(_HARMLESS)
        table[name] = text.mask(risky, "'" + text) if risky.any() else text
    return table.rename(columns=lambda name: re.sub(f"^(?={FORMULA_START})", "'", str(name)))


def write_delimited(table: pd.DataFrame, out: io.BytesIO, delimiter: str) -> None:
    table = _defused(table)
    if len(table) < 20_000:
        table.to_csv(out, sep=delimiter, index=False, lineterminator="\n")
        return
    # Ten times faster, at the price of quotes around all text.
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table, preserve_index=False), out, options)


def write_workbook(table: pd.DataFrame, out: io.BytesIO) -> None:
    if len(table) >= 1 << 20:
        raise HbandError("An xlsx sheet holds about a million rows; write CSV or Parquet instead.")
    table = table.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", regex=True)
    for name in text_columns(table):
        if table[name].astype("str").str.len().max() > _XLSX_CHARACTERS:
            raise HbandError(
                f"The column {name} has a text of more than {_XLSX_CHARACTERS:,} characters, "
                "which no xlsx cell holds; write CSV or Parquet instead."
            )
    for name in (name for name in table if table[name].dtype.kind in "iu"):
        if (table[name].abs() >= 10**_XLSX_DIGITS).any():
            table[name] = table[name].astype("str")  # a spreadsheet would round it
    with pd.ExcelWriter(out, engine="openpyxl") as writer:
        table.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in "fe":
                    cell.data_type = "s"
                elif isinstance(cell.value, float):
                    # openpyxl would write 16 digits of the 17 that a float may need.
                    cell.value, cell.data_type = repr(cell.value), "n"
