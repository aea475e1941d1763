"""CDS/MRT and IPAC tables, whose headers give each column's characters. Cells stay text."""

import re
from dataclasses import dataclass
from itertools import pairwise, takewhile

import pandas as pd

from hband.errors import HbandError
from hband.io.tables.delimited import check_blank_cells
from hband.io.tables.raw import RawTable, distinct

# Keywords and comments, up to four lines between bars, then a row without bars.
IPAC_START = re.compile(r"(\\.*\n|[ \r]*\n)*(\|.*\n){1,4}[\r\n]* [^|\n]*(\n|$)")


@dataclass(frozen=True)
class _Column:
    name: str
    span: slice
    unit: str
    null: str


def read_cds(name: str, text: str) -> RawTable:
    from astropy.io import ascii

    lines = text.splitlines()
    reader = ascii.Cds()
    reader.header.get_cols(lines)
    columns = [
        _Column(x.name, slice(x.start, x.end), str(x.unit or ""), getattr(x, "null", ""))
        for x in reader.header.cols
    ]
    return _table(name, lines, len(lines) - len(reader.data.process_lines(lines)), columns, "")


def read_ipac(name: str, text: str) -> RawTable:
    lines = text.splitlines()
    top = next(i for i, line in enumerate(lines) if line.startswith("|"))
    header = list(takewhile(lambda line: line.startswith("|"), lines[top:]))
    start = top + len(header)
    bars = [match.start() for match in re.finditer(r"\|", header[0])]
    for row, line in enumerate(lines[start:], start + 1):
        if line[bars[-1] :].strip() or any(line[at] != " " for at in bars if at < len(line)):
            raise HbandError(f"{name}, row {row}: the cells do not lie between the header's bars.")
    names, _, units, nulls = [*header, "", "", ""][:4]
    columns = [
        _Column(names[span].strip(" -"), span, units[span].strip(), nulls[span].strip())
        for span in (slice(a + 1, b) for a, b in pairwise(bars))
    ]
    comments = "\n".join(line.lstrip("\\") for line in lines[:top])
    return _table(name, lines, start, columns, comments)


def _table(
    name: str, lines: list[str], start: int, columns: list[_Column], comments: str
) -> RawTable:
    rows = {row: line for row, line in enumerate(lines[start:], start + 1) if line.strip()}
    check_blank_cells(name, len(rows) * len(columns), sum(map(len, lines)))
    cells, units = {}, {}
    for header, column in zip(distinct(x.name for x in columns), columns, strict=True):
        text = pd.Series([line[column.span].strip() for line in rows.values()], list(rows), "str")
        cells[header] = text.mask((text == column.null) | text.str.fullmatch("-{2,}"), "")
        units[header] = column.unit
    return RawTable(name, pd.DataFrame(cells), units, comments, delimiter=" ")
