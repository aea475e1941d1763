"""Find the delimiter and the header of a text table, among titles, comments and unit rows."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from hband.io.tables.raw import BLANK, NUMBER, Wanted

SPACES = " "
LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_DELIMITERS = "\t;|,"
_ROWS_EXAMINED = 100
_ONLY_NUMBERS = re.compile(r"\s*[-+]?\d[-+\d.eE\s,;|]*")
_OPEN_QUOTE = re.compile(r'(^|[\t;|,])"[^"]*$')
_RULE = re.compile(r"[\s|;,+:]*[-=]{2}[-=\s|;,+:]*")
_UNIT = re.compile(
    r"[(\[].*[)\]]|k?K|m?(A|AA|Å|Å|angstroms?)|0\.1 ?nm|[nuµμp]m|microns?|dex|Sun|mag|deg|km/s"
    r"|[mu]?Jy|(erg|W)[ /].*",
    re.I,
)


@dataclass(frozen=True)
class Layout:
    delimiter: str
    width: int  # cells in a row
    header: int | None  # counted from 0; None for bare columns of numbers
    score: tuple[float, ...]  # wanted names, whether the header fits the rows, then lesser signs


def head_of(text: memoryview) -> list[str]:
    """The first lines of UTF-8, enough to show the layout. A quoted cell may run over several."""
    lines: list[str] = []
    rows = numeric = 0
    for match in islice(re.finditer(LINE.pattern.encode(), text), 5000):
        line = match[0].decode()
        if lines and '"' in line and _runs_on(lines[-1]):
            lines[-1] += line
            continue
        lines.append(line)
        rows += is_row(line)
        numeric += bool(_ONLY_NUMBERS.fullmatch(line))
        if rows == _ROWS_EXAMINED or numeric == 10:
            break
    return lines


def _runs_on(line: str) -> bool:
    return line.count('"') % 2 == 1 and not is_comment(line) and bool(_OPEN_QUOTE.search(line))


def is_row(line: str) -> bool:
    return bool(line.strip(' \t\r\n,;|"')) and not is_comment(line) and not _RULE.fullmatch(line)


def is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith("#")


def cells_of(line: str, delimiter: str) -> list[str]:
    if '"' not in line:
        cells = line.split(None if delimiter == SPACES else delimiter)
    else:
        line = line.strip().replace("\t", " ") if delimiter == SPACES else line.rstrip("\r\n")
        line = re.sub(r"[\r\n]+", " ", line)[: csv.field_size_limit()]
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def names_of(line: str, delimiter: str) -> list[str]:
    """The cells of a line that may be commented out, as header lines often are."""
    return cells_of(line.lstrip(" ").lstrip("#"), delimiter)


def all_numbers(line: str, delimiter: str) -> bool:
    cells = [cell for cell in cells_of(line, delimiter) if cell.lower() not in ("", "nan")]
    return len(cells) > 1 and all(map(NUMBER.fullmatch, cells))


def find_layout(head: list[str], wanted: Wanted, delimiter: str = "") -> Layout | None:
    """The likeliest layout. Spaces part columns only where no other delimiter does."""
    rows = {i: line for i, line in enumerate(head) if is_row(line)}
    if delimiter:
        return _layout(head, rows, delimiter, wanted)
    text = "".join(rows.values())
    layouts = [x for d in _DELIMITERS if d in text and (x := _layout(head, rows, d, wanted))]
    layouts = [layout for layout in layouts if layout.width > 1]
    best = max(layouts, key=lambda layout: layout.score, default=None)
    if best and best.header is not None and best.score[0] and best.delimiter in head[best.header]:
        table = [head[best.header].lstrip("# "), *(rows[i] for i in rows if i > best.header)]
        if not (best.delimiter == "\t" and _tabs_only_align(table)):
            return best
        layouts = []
    layouts += filter(None, [_layout(head, rows, SPACES, wanted)])
    return max(layouts, key=lambda layout: layout.score, default=None)


def _tabs_only_align(lines: list[str]) -> bool:
    """Whether rows have differing numbers of tabs, but always as many one-word cells."""
    rows = [cells_of(line, "\t") for line in lines]
    return (
        len(set(map(len, rows))) > 1
        and len({sum(map(bool, cells)) for cells in rows}) == 1
        and not any(" " in cell for cells in rows for cell in cells)
    )


def _layout(head: list[str], rows: dict[int, str], delimiter: str, wanted: Wanted) -> Layout | None:
    if not rows:
        return None
    # Counted from the end, so that a tie goes to the data and not to a title.
    widths = Counter(len(cells_of(line, delimiter)) for line in reversed(rows.values()))
    width, matches = widths.most_common(1)[0]
    spaced = delimiter == SPACES
    bare = next((i for i in rows if all_numbers(head[i], delimiter)), None)
    best = None if bare is None else Layout(delimiter, width, None, (0, 0, 0.5, not spaced))
    for i, line in enumerate(head[:bare]):
        cells = names_of(line, delimiter)
        names = [cell for cell in cells if cell]
        known = sum(map(wanted, names))
        if not names or _RULE.fullmatch(line) or sum(map(_is_number, names)) > known / 2:
            continue
        if spaced and re.search("[,;|]", line):
            continue
        fits = len(names) <= width <= len(cells)
        if is_comment(line):
            possible = (fits and known) or (len(cells) == width - 1 and known > 1)
        else:
            # Aligned text may have spaces inside names and cells, so its widths need not agree.
            short = known and not spaced and (1 < len(cells) < width or line.startswith('"'))
            possible = fits or known > 1 or short
        score = (known, fits, len(names) / width > 0.5, not spaced, matches, not is_comment(line))
        if possible and (best is None or score > best.score):
            columns = width if fits or len(cells) < width or width == 1 else len(cells)
            best = Layout(delimiter, columns, i, score)
    return best


def _is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def unit_row(head: list[str], header: int, delimiter: str) -> int | None:
    """The line of units under the header, if there is one.

    It has no number, and either a rule under it or a unit above a column of numbers. A star of
    class K without measurements has neither.
    """
    below = [i for i in range(header + 1, len(head)) if is_row(head[i]) or is_comment(head[i])]
    if not below or below[0] > header + 3:
        return None
    i = below[0]
    cells = names_of(head[i], delimiter)
    if any(map(_is_number, cells)):
        return None
    if i == header + 1 and i + 1 < len(head) and _RULE.fullmatch(head[i + 1]):
        return i
    units = [position for position, cell in enumerate(cells) if _UNIT.fullmatch(cell)]
    if delimiter == SPACES:
        # Blank cells leave no trace between spaces, so positions say nothing.
        others = [x for x in cells if not _UNIT.fullmatch(x) and not re.fullmatch(BLANK, x)]
        return i if units and (units[0] == 0 or len(others) < len(units)) else None
    rows = [cells_of(head[j], delimiter) for j in below[1:] if is_row(head[j])]
    for position in units:
        under = [x for row in rows for x in row[position:][:1] if not re.fullmatch(BLANK, x)]
        if under and sum(map(_is_number, under)) > len(under) / 2:
            return i
    return None


def header_names(text: memoryview, wanted: Wanted) -> list[str]:
    head = head_of(text)
    layout = find_layout(head, wanted)
    if layout is None or layout.header is None:
        return []
    return names_of(head[layout.header], layout.delimiter)
