"""xlsx sheets. Only the rows and columns that hold something are kept in memory."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np

from hband.errors import HbandError
from hband.io import limits
from hband.io.files import check_unpacked, open_zip
from hband.io.tables.raw import RawTable, Wanted
from hband.io.tables.text import read_text

_ROWS_EXAMINED = 50


def open_sheets(name: str, data: bytes) -> dict[str, Any]:
    import openpyxl

    open_zip(name, data)
    book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    for sheet in book.worksheets:
        # Otherwise every row is padded out to the sheet's farthest cell.
        sheet.reset_dimensions()
    return {sheet.title: sheet for sheet in book.worksheets}


def has_wanted_cell(name: str, sheet: Any, wanted: Wanted) -> bool:
    top = islice(_filled_rows(name, sheet), _ROWS_EXAMINED)
    return any(wanted(str(value)) for _, cells in top for value in cells.values())


def read_sheet(name: str, sheet: Any, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    rows = dict(_filled_rows(name, sheet))
    if not rows:
        raise HbandError(f"{name} holds no table: its sheet {sheet.title} is empty.")
    columns = sorted({column for cells in rows.values() for column in cells})
    limits.refuse_beyond(limits.WORKBOOK_CELLS, len(rows) * len(columns), name, "cells")
    decimal = {i for cells in rows.values() for i, x in cells.items() if isinstance(x, float)}
    text = io.StringIO()
    csv.writer(text, delimiter="\t").writerows(
        [_as_text(cells.get(i, ""), i in decimal) for i in columns] for cells in rows.values()
    )
    table = read_text(name, memoryview(text.getvalue().encode()), wanted, answers, delimiter="\t")
    numbers = np.array([0, *rows])
    return replace(
        table,
        frame=table.frame.set_axis(numbers[table.frame.index]),
        passed_over={int(numbers[row]): line for row, line in table.passed_over.items()},
    )


def _filled_rows(name: str, sheet: Any) -> Iterator[tuple[int, dict[int, Any]]]:
    """Each row's number, and its values by column."""
    spanned = characters = 0
    for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
        spanned += len(row) or 1
        limits.refuse_beyond(limits.WORKBOOK_CELLS, spanned, name, "cells")
        if row and (cells := {i: x for i, x in enumerate(row) if x is not None and x != ""}):
            # A workbook stores a text once, however many cells show it.
            characters += sum(len(x) for x in cells.values() if isinstance(x, str))
            check_unpacked(name, characters * limits.COPIES_OF_TEXT)
            yield number, cells


def _as_text(value: Any, among_decimals: bool) -> str:
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if among_decimals and type(value) is int and abs(value) < 1e15:
        return str(float(value))
    return str(value)
