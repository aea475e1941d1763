"""Delimited and aligned text: find the header among titles, comments and unit rows."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from hband.errors import HbandError
from hband.io.tables.raw import NUMBER, RawTable, Wanted, distinct

_DELIMITERS = "\t;|,"
_SPACES = " "
_ROWS_EXAMINED = 100
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_RULE = re.compile(r"[\s|;,+:]*[-=]{2}[-=\s|;,+:]*")
_UNIT = re.compile(
    r"[(\[]?(K|m?(A|AA|Å|Å|angstroms?)|0\.1 ?nm|[nuµμp]m|microns?|dex|Sun)[)\]]?", re.I
)


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    width: int
    header: int | None  # line number; None for bare columns of numbers
    score: tuple[float, ...]


def read_text(name: str, text: str, wanted: Wanted) -> RawTable:
    head = _head(text)
    layouts = [_layout(head, delimiter, wanted) for delimiter in _DELIMITERS + _SPACES]
    layout = max(filter(None, layouts), key=lambda layout: layout.score, default=None)
    if layout is None:
        raise HbandError(f"{name} holds no table: no header row with rows of values under it.")
    if layout.header is None:
        start = next(i for i, line in enumerate(head) if _all_numbers(line, layout.delimiter))
        header, unit_row, above = "", "", head[:start]
    else:
        start, unit_row = _skip_units(head, layout.header + 1, layout.delimiter)
        header, above = head[layout.header], head[: layout.header]
    body, delimiter = text[sum(map(len, head[:start])) :], layout.delimiter
    if delimiter == _SPACES:
        names, units, body = _unalign(name, header, unit_row, body, layout.width)
        delimiter = ","
    else:
        names, units = _split(header, delimiter), _split(unit_row, delimiter)
    names = distinct(
        (names + [""] * layout.width)[
            : layout.width if delimiter == layout.delimiter else len(names)
        ]
    )
    frame = _parse(name, body, names, delimiter)
    declared = {column: unit.strip("()") for column, unit in zip(names, units, strict=False)}
    return RawTable(name, frame, declared, "\n".join(map(str.rstrip, above)))


def _head(text: str) -> list[str]:
    """The lines down to the hundredth that is neither blank nor a comment."""
    lines, rows = [], 0
    for match in islice(_LINE.finditer(text), 5000):
        lines.append(match[0])
        rows += _is_row(match[0])
        if rows == _ROWS_EXAMINED:
            break
    return lines


def _is_row(line: str) -> bool:
    return bool(line.strip(' \t\r\n,;|"')) and not _is_comment(line) and not _RULE.fullmatch(line)


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith("#")


def _cells(line: str, delimiter: str) -> list[str]:
    line = line.strip().replace("\t", " ") if delimiter == _SPACES else line.rstrip("\r\n")
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _split(line: str, delimiter: str) -> list[str]:
    """The cells of a line that may be commented out, as header lines often are."""
    return _cells(line.lstrip(" ").lstrip("#"), delimiter)


def _all_numbers(line: str, delimiter: str) -> bool:
    cells = [cell for cell in _cells(line, delimiter) if cell.lower() not in ("", "nan")]
    return len(cells) > 1 and all(map(NUMBER.fullmatch, cells))


def _layout(head: list[str], delimiter: str, wanted: Wanted) -> _Layout | None:
    rows = {i: _cells(line, delimiter) for i, line in enumerate(head) if _is_row(line)}
    if not rows:
        return None
    # Counted from the end, so that a tie goes to the data and not to a title.
    width, matches = Counter(map(len, reversed(rows.values()))).most_common(1)[0]
    spaced = delimiter == _SPACES
    if width < 2 and not spaced:
        return None
    bare = next((i for i in rows if _all_numbers(head[i], delimiter)), None)
    best = None if bare is None else _Layout(delimiter, width, None, (0, 0, 0.5, not spaced))
    for i, line in enumerate(head[:bare]):
        cells = _split(line, delimiter)
        names = [cell for cell in cells if cell]
        known = sum(map(wanted, names))
        if not names or _RULE.fullmatch(line) or sum(map(_is_number, names)) > known / 2:
            continue
        fits = len(names) <= width <= len(cells) or (len(cells) == width - 1 and known > 1)
        if spaced:
            fits = fits and not re.search("[,;|]", line)
        # Aligned text may have spaces inside names and cells, so its widths need not agree.
        loose = known > 1 and not _is_comment(line) and not (spaced and re.search("[,;|]", line))
        if not (fits or loose) or (_is_comment(line) and not known):
            continue
        score = (known, fits, len(names) / width > 0.5, not spaced, matches, not _is_comment(line))
        if best is None or score > best.score:
            best = _Layout(delimiter, width if fits else len(cells), i, score)
    return best


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def _skip_units(head: list[str], start: int, delimiter: str) -> tuple[int, str]:
    """Where the data start, past any row of units and rule of dashes; and that row."""
    units = ""
    for i in range(start, min(start + 3, len(head))):
        cells = _split(head[i], delimiter)
        ruled = i + 1 < len(head) and i == start and _RULE.fullmatch(head[i + 1])
        if any(map(_is_number, cells)):
            return i, units
        if not _RULE.fullmatch(head[i]):
            if not (ruled or any(map(_UNIT.fullmatch, cells))):
                return i, units
            units = head[i]
    return min(start + 3, len(head)), units


def _unalign(
    name: str, header: str, units: str, body: str, width: int
) -> tuple[list[str], list[str], str]:
    """Names, units and a CSV body from columns that spaces separate or line up."""
    lines = [line for line in body.splitlines() if _is_row(line)]
    header, units = (re.sub("^( *)#", r"\1 ", line.rstrip()) for line in (header, units))
    # A unit in brackets belongs to the name before it.
    words = re.findall(r'"[^"]*"|\S+(?: \([^()]*\)| \[(?!\w+/H\])[^\]]*\])?', header)
    names = [word.strip('"') for word in words] or [""] * width
    unit_cells = _cells(units, _SPACES)
    rows: Iterator[list[str]]
    if all(len(_cells(line, _SPACES)) == len(names) for line in lines) and (
        len(unit_cells) in (0, len(names))
    ):
        rows = (_cells(line, _SPACES) for line in lines)
    else:
        spans = _column_spans(header, [units, *lines])
        rows = ([line[a:b].strip() for a, b in spans] for line in [header, units, *lines])
        aligned, unit_cells = next(rows), next(rows)
        if (
            len(aligned) < 2
            or any(re.search(r"\S\s\s+\S", cell) for cell in aligned)
            or (len(aligned) < len(names) / 2)
        ):
            row = next((i for i, x in enumerate(lines) if len(_cells(x, _SPACES)) != len(names)), 0)
            raise _ragged(name, lines[row], len(_cells(lines[row], _SPACES)), len(names))
        names = aligned
    out = io.StringIO()
    csv.writer(out).writerows(rows)
    return names, unit_cells, out.getvalue()


def _column_spans(header: str, lines: list[str]) -> list[tuple[int, int | None]]:
    """Character ranges of aligned columns: runs of ink, one column to each that has a name."""
    ink = np.zeros(max(map(len, [header, *lines])) + 1, dtype=bool)
    for line in [header, *lines]:
        ink[: len(line)] |= np.frombuffer(line.encode("utf-32-le"), dtype=np.uint32) != ord(" ")
    edges = np.flatnonzero(np.diff(ink, prepend=False)).reshape(-1, 2)
    starts = [0, *[int(a) for a, b in edges if header[a:b].strip()][1:]]
    return list(zip(starts, [*starts[1:], None], strict=True))


def _ragged(name: str, line: str, found: int, expected: int) -> HbandError:
    return HbandError(
        f"{name}: the row {line.strip()[:50]!r} has {found} cells where the header has {expected}."
    )


def _parse(name: str, body: str, names: list[str], delimiter: str) -> pd.DataFrame:
    ragged: list[HbandError] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if _is_row(row.text):
            ragged.append(_ragged(name, row.text, row.actual_columns, row.expected_columns))
        return "skip"

    if f'{delimiter} "' in body:
        body = re.sub(
            f'{re.escape(delimiter)} +"(?=[^"]*" *(?:{re.escape(delimiter)}|\r|$))',
            f'{delimiter}"',
            body,
            flags=re.M,
        )
    table = pyarrow.csv.read_csv(
        pa.BufferReader((body or "\n").encode()),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    if ragged:
        raise ragged[0]
    frame = table.to_pandas()
    first = frame.iloc[:, 0].str.strip()
    # Only rows that start blank, or like the header or a comment, need a closer look.
    odd = frame[(first == "") | (first == names[0].strip()) | first.str.match("#|--|-$")]
    odd = odd.apply(lambda column: column.str.strip())
    filler = odd.isin(["-" * n for n in range(99)]).all(axis=1)
    filler |= (odd == [n.strip() for n in names]).all(axis=1)
    filler |= odd.iloc[:, 0].str.match("#") & (odd.iloc[:, 1:] == "").all(axis=1)
    filler |= odd.iloc[:, 0].str.match("# ")
    frame = frame.drop(odd.index[filler]).reset_index(drop=True) if filler.any() else frame
    unnamed = [n for i, n in enumerate(names, 1) if n == f"column {i}"]
    return frame.drop(columns=[n for n in unnamed if (frame[n].str.strip() == "").all()])
