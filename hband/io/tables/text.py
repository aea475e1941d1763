"""Delimited and aligned text as a RawTable."""

from collections.abc import Mapping

import pandas as pd

from hband.errors import HbandError, Question
from hband.io import limits
from hband.io.tables.aligned import as_tabbed
from hband.io.tables.delimited import ragged, read_rows
from hband.io.tables.layout import (
    SPACES,
    all_numbers,
    find_layout,
    head_of,
    is_row,
    names_of,
    unit_row,
)
from hband.io.tables.raw import RawTable, Wanted, distinct

UNNAMED_COLUMNS = ("first", "last")


def read_text(
    name: str, text: memoryview, wanted: Wanted, answers: Mapping[str, str], delimiter: str = ""
) -> RawTable:
    """`text` is UTF-8. `delimiter` is found from it unless it is given."""
    head = head_of(text)
    layout = find_layout(head, wanted, delimiter)
    if layout is None:
        raise HbandError(f"{name} holds no table: no header row with rows of values under it.")
    delimiter, width = layout.delimiter, layout.width
    limits.refuse_beyond(limits.TABLE_COLUMNS, width, name, "columns")
    header, unit_line = "", None
    if layout.header is None:
        top = start = next(i for i, line in enumerate(head) if all_numbers(line, delimiter))
    else:
        top, header = layout.header, head[layout.header]
        unit_line = unit_row(head, top, delimiter)
        start = (unit_line or top) + 1
    passed_over = {i + 1: line for i, line in enumerate(head[:top]) if is_row(line)}
    unit_text = head[unit_line] if unit_line else ""
    passed_over |= {unit_line + 1: unit_text} if unit_line else {}
    body = text[len("".join(head[:start]).encode()) :]
    # R quotes its names and row names, and gives the column of row names no header.
    from_r = header.startswith('"') and header.rstrip().endswith('"') and body[:1] == b'"'
    if delimiter == SPACES:
        names, units, tabbed, width = as_tabbed(
            name, header, unit_text, str(body, "utf-8"), width, start + 1, wanted
        )
        body, delimiter = memoryview(tabbed.encode()), "\t"
    else:
        names = names_of(header, delimiter) if header else [""] * width
        units = names_of(unit_text, delimiter)
    columns = distinct((names + [""] * width)[:width])
    frame, remarks = read_rows(name, body, columns, delimiter, start + 1)
    short = len(names) < width and (
        from_r or not all(_blank(frame[x]) for x in columns[len(names) :])
    )
    if short:
        if width > len(names) + 1:
            raise ragged(name, frame.index[0], " ".join(frame.iloc[0]), width, len(names))
        if _unnamed_column(name, top + 1, answers, from_r) == "first":
            frame.columns = columns = distinct(["", *names])
            units = units if len(units) == width else ["", *units]
    if unnamed := [x for i, x in enumerate(columns, 1) if x == f"column {i}" and _blank(frame[x])]:
        frame = frame.drop(columns=unnamed)
    return RawTable(
        name,
        frame,
        {column: unit.strip("()") for column, unit in zip(columns, units, strict=False)},
        "\n".join(map(str.rstrip, head[:top])),
        passed_over=passed_over | remarks,
        delimiter=layout.delimiter,
        short_header=short,
    )


def _blank(column: pd.Series) -> bool:
    return not any(map(str.strip, column.array[:1])) and bool((column.str.strip() == "").all())


def _unnamed_column(name: str, row: int, answers: Mapping[str, str], from_r: bool) -> str:
    which = answers.get("unnamed_column", "first" if from_r else None)
    if which not in UNNAMED_COLUMNS:
        cause = (
            f"{name}, row {row}: the header has one cell fewer than the rows; "
            "is it the first or the last column that has no name?"
        )
        raise Question(cause, "unnamed_column", UNNAMED_COLUMNS)
    return which
