"""The rows of delimited text, each with the number that a spreadsheet would give it."""

import csv
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hband.errors import HbandError
from hband.io import limits, paging
from hband.io.tables.layout import LINE, is_comment, is_row
from hband.wording import counted

PassedOver = dict[int, str]  # row: its text
_TEXT = pd.api.types.pandas_dtype("str")
# Not before a byte-order mark, which pyarrow would drop from the start of a block.
_LINE_END = re.compile(rb"(?:\r\n?+|\n)(?!\xef\xbb\xbf)")


def ragged(name: str, row: int, line: str, found: int, expected: int) -> HbandError:
    return HbandError(
        f"{name}, row {row}: {line.strip()[:50]!r} has {counted(found, 'cell')} "
        f"where the header has {expected}."
    )


def check_blank_cells(name: str, cells: int, characters: int) -> None:
    """A cell that is written takes a character; any more are blanks that the file only implies."""
    limits.refuse_beyond(limits.IMPLIED_CELLS, cells - characters, name, "empty cells")


def _blocks(body: memoryview, delimiter: str) -> Iterator[bytes]:
    """Whole rows, each with its line ending, and without spaces before an opening quote."""
    start, end, mark = 0, len(body), delimiter.encode()
    while end and body[end - 1] in b"\r\n":
        end -= 1
    size, cut = 4 * paging.BLOCK_BYTES, -1
    while cut < end:
        found = _LINE_END.search(body, min(start + size, end), end)
        cut = found.end() if found else end
        block = bytes(body[start:cut]) + b"\n" * (not found)
        if b'"' in block:
            if found and _may_end_in_quotes(block, mark):
                size = 2 * len(block)
                continue
            if mark + b' "' in block:
                spaced = rb'%b +"(?=[^"]*" *(?:%b|\r|$))' % (re.escape(mark), re.escape(mark))
                block = re.sub(spaced, mark + b'"', block, flags=re.M)
        yield block
        start, size = cut, 4 * paging.BLOCK_BYTES


def _may_end_in_quotes(block: bytes, delimiter: bytes) -> bool:
    """Only a quote at the start of a cell opens one. A doubled quote changes nothing."""
    before, quote, _ = block.replace(b'""', b"").rpartition(b'"')
    return bool(quote) and before.rstrip(b" ")[-1:] in (b"", b"\r", b"\n", delimiter)


def _count_lines(block: bytes) -> int:
    return block.count(b"\n") + (block.count(b"\r") - block.count(b"\r\n") if b"\r" in block else 0)


def read_rows(
    name: str, body: memoryview, names: list[str], delimiter: str, first_row: int
) -> tuple[pd.DataFrame, PassedOver]:
    """Every cell of UTF-8 text; and the comments, footnotes and repeated headers among the rows."""
    lines = sum(map(_count_lines, _blocks(body, delimiter)))
    limits.refuse_beyond(limits.TABLE_ROWS, lines, name, "rows")
    check_blank_cells(name, lines * len(names), len(body))
    uneven: list[pyarrow.csv.InvalidRow] = []
    count = 0  # of the rows in earlier blocks

    def on_uneven(row: pyarrow.csv.InvalidRow) -> str:
        uneven.append(row._replace(number=count + row.number))
        return "skip"

    def parsed(block: bytes) -> pa.Table:
        nonlocal count
        skipped = len(uneven)
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            # Unsplit, since a cell whose quote is never closed runs to the end of the block.
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=len(block) + 1
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
        count += len(cells) + len(uneven) - skipped
        return cells

    table = paging.paged_table(map(parsed, _blocks(body, delimiter)))
    if count < lines:
        number = first_row
        for block in _blocks(body, delimiter):
            number = _check_quotes(name, block.decode(), delimiter, len(names), number)
    index: pd.Index = pd.RangeIndex(first_row, first_row + count)
    passed_over = {}
    for position, row in enumerate(uneven):
        number, last = first_row + row.number - 1, row.number - position > len(table)
        footnote = last and row.actual_columns == 1 and len(row.text.split()) > 2
        if footnote or is_comment(row.text):
            passed_over[number] = row.text
        elif is_row(row.text):
            raise ragged(name, number, row.text, row.actual_columns, row.expected_columns)
    if uneven:
        index = index.delete([row.number - 1 for row in uneven])
    frame = pd.DataFrame({x: pd.array(table[x], _TEXT) for x in names}, index, copy=False)
    # Only rows that start blank, or like the header, a rule or a comment, need a closer look.
    first = pc.utf8_trim_whitespace(table[0])
    odd = pc.or_(pc.match_substring_regex(first, "^(#|[-=]*$)"), pc.equal(first, names[0]))
    if pc.any(odd).as_py():
        empty, remarks = _not_data(frame[np.asarray(odd)])
        passed_over |= remarks
        if len(empty) or remarks:
            frame = paging.without_rows(frame, [*empty, *remarks])
    return frame, passed_over


def _not_data(rows: pd.DataFrame) -> tuple[pd.Index, PassedOver]:
    """The rows that hold nothing but dashes; and those that are comments or the header again."""
    rows = rows.apply(lambda column: column.str.strip())
    empty = rows.apply(lambda column: column.str.fullmatch("-*|={2,}")).all(axis=1)
    first = rows.iloc[:, 0]
    remark = (rows == list(rows.columns)).all(axis=1) | first.str.startswith("# ")
    remark |= first.str.startswith("#") & (rows.iloc[:, 1:] == "").all(axis=1)
    return rows.index[empty], dict(zip(rows.index[remark], first[remark], strict=True))


def _check_quotes(name: str, body: str, delimiter: str, width: int, first_row: int) -> int:
    """Refuse a quote that makes one cell of what could be several rows, as a ditto mark does.

    Returns the number of the row after these.
    """

    def like_a_row(line: str) -> bool:
        filled = re.search(r"\d", line) or 2 * delimiter in line
        return line.count(delimiter) >= width - 1 > 0 and bool(filled)

    # Only a quote that is never closed takes in the added line.
    lines = [*LINE.findall(body), "\n"]
    reader = csv.reader(lines, delimiter=delimiter)
    start, row = 0, first_row
    try:
        for cells in reader:
            taken_in = lines[start + 1 : reader.line_num]
            if taken_in and (
                reader.line_num == len(lines)
                or len(cells) != width
                or (lines[start].count(delimiter) >= width - 1 and any(map(like_a_row, taken_in)))
            ):
                break
            start, row = reader.line_num, row + 1
        else:
            return row - 1  # less the added line
    except csv.Error:
        pass  # the cell has grown beyond any real one
    raise HbandError(
        f'{name}, row {row}: a quote (") opens on this line and takes in the rows below; '
        "close it or remove it."
    )
