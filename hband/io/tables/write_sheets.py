"""CSV, TSV and xlsx, in which a spreadsheet takes a user's text for text."""

import io
import re
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO

import pandas as pd

from hband.errors import HbandError
from hband.io.tables.raw import FORMULA_START
from hband.io.tables.write_cells import blocks_of, text_columns

# Signs alone, or a signed number or angle such as -03 01 39.0: nothing that a spreadsheet can run.
_HARMLESS = r"""[-+]+|[-+][.,]?\d[\d.,: °′″'"hdms]*([eE][-+]?\d+)?"""
_FEW_ROWS = 20_000
_THREADS = 2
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


def write_delimited(table: pd.DataFrame, out: IO[bytes], delimiter: str) -> None:
    if len(table) < _FEW_ROWS:
        out.write(_defused(table).to_csv(sep=delimiter, index=False, lineterminator="\n").encode())
        return
    # Ten times faster, at the price of quotes around all text.
    import pyarrow.csv

    def spelled(block: pd.DataFrame, header: bool) -> memoryview:
        text = io.BytesIO()
        cells = pyarrow.Table.from_pandas(_defused(block), preserve_index=False, nthreads=1)
        options = pyarrow.csv.WriteOptions(include_header=header, delimiter=delimiter)
        pyarrow.csv.write_csv(cells, text, options)
        return text.getbuffer()

    pending: deque[Future[memoryview]] = deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for position, block in enumerate(blocks_of(table)):
            pending.append(pool.submit(spelled, block, not position))
            if len(pending) > _THREADS:
                out.write(pending.popleft().result())
        for future in pending:
            out.write(future.result())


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
