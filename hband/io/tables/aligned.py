"""Columns that spaces separate or line up, rewritten as delimited text."""

import re

import numpy as np

from hband.io.tables.delimited import check_blank_cells, ragged
from hband.io.tables.layout import SPACES, cells_of, is_comment, is_row
from hband.io.tables.raw import Wanted

# A unit in brackets belongs to the name before it.
_NAME = re.compile(r'"[^"]*"|\S+(?: \([^()]*\)| \[(?!\w+/H\])[^\]]*\])?')
_GAP = re.compile(r"\S\s\s+\S")


def as_tabbed(
    name: str, header: str, units: str, body: str, width: int, first_row: int, wanted: Wanted
) -> tuple[list[str], list[str], str, int]:
    """Names, units, the rows with tabs between their cells, and the cells in a row."""
    lines = body.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    header, units = (re.sub("^( *)#", r"\1 ", line.rstrip()) for line in (header, units))
    names = [word.strip('"') for word in _NAME.findall(header)] or [""] * width
    unit_cells = cells_of(units, SPACES)
    quoted = '"' in body
    rows = [cells_of(line, SPACES) for line in lines] if quoted else list(map(str.split, lines))
    comments = [i for i, line in enumerate(lines) if is_comment(line)] if "#" in body else []
    uneven = [i for i, cells in enumerate(rows) if len(cells) != len(names) and is_row(lines[i])]
    width = len(names)
    if uneven or len(unit_cells) not in (0, width):
        data = [i for i, line in enumerate(lines) if is_row(line)]
        spans = _column_spans(header, [units, *(lines[i] for i in data)])
        check_blank_cells(name, len(spans) * len(lines), len(body))
        aligned = [header[a:b].strip() for a, b in spans]
        one_more = all(len(rows[i]) == width + 1 for i in data)
        # Row numbers without a name of their own would be run into the first column.
        numbered = one_more and all(rows[i][0].isdigit() for i in data)
        if not quoted and not numbered and _are_names(aligned, width, wanted):
            names, width = aligned, len(aligned)
            unit_cells = [units[a:b].strip() for a, b in spans]
            for i in data:
                rows[i] = [lines[i][a:b].strip().replace("\t", " ") for a, b in spans]
        elif one_more:
            width += 1
        else:
            i = uneven[0] if uneven else -1
            line = lines[i] if uneven else units
            raise ragged(name, first_row + i, line, len(cells_of(line, SPACES)), width)
    for i in comments:
        rows[i] = [" ".join(lines[i].split())]
    if quoted:
        rows = [['"' + cell.replace('"', '""') + '"' for cell in cells] for cells in rows]
    return names, unit_cells, "\n".join(map("\t".join, rows)), width


def _are_names(cells: list[str], words: int, wanted: Wanted) -> bool:
    """Whether each cell is one column's name, and not several run together."""
    return len(cells) >= max(2, words / 2) and not any(
        _GAP.search(cell) or (not wanted(cell) and sum(map(wanted, cell.split())) > 1)
        for cell in cells
    )


def _column_spans(header: str, lines: list[str]) -> list[tuple[int, int | None]]:
    """Character ranges of aligned columns: parted where every line has a space, one to a name."""
    filled = np.zeros(max(map(len, [header, *lines])) + 1, dtype=bool)
    for line in [header, *lines]:
        filled[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), dtype=np.uint32) != ord(" ")
    edges = np.flatnonzero(np.diff(filled, prepend=False)).reshape(-1, 2)
    starts = [0, *[int(a) for a, b in edges if header[a:b].strip()][1:]]
    return list(zip(starts, [*starts[1:], None], strict=True))
