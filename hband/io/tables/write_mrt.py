"""The journals' machine-readable table (MRT): ASCII columns under a byte-by-byte description.

astropy's writer has no limit flags, and leaves the title for the user to fill in.
"""

import io
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hband.io.tables.write_cells import as_ascii, check_padding, provenance_text

_PAGE = 80  # characters
_CDS_UNITS = {"": "---", "Angstrom": "0.1nm", "dex": "[-]"}


@dataclass(frozen=True)
class _Column:
    label: str
    cells: list[str]
    code: str = "A{}"  # Fortran's format, without its width
    unit: str = "---"
    explanation: str = ""

    @property
    def width(self) -> int:
        return max(map(len, self.cells), default=0) or 1


def write_mrt(table: pd.DataFrame, out: io.BytesIO) -> None:
    columns = list(_columns(table))
    widths = [column.width for column in columns]
    check_padding("MRT", len(table), {x.label: x.width for x in columns})
    rule, title = "-" * _PAGE, provenance_text(table)
    lines = [f"Title: {title}", "Authors:", "Table:", "=" * _PAGE]
    lines += ["Byte-by-byte Description of file: table.mrt", rule]
    lines += ["    Bytes Format Units  Label          Explanations", rule]
    start = 1
    for column, width in zip(columns, widths, strict=True):
        span = f"{start:4d}-{start + width - 1:4d}" if width > 1 else f"{start:9d}"
        head = f"{span} {column.code.format(width):6} {column.unit:6} {column.label:14} "
        text = ("? " if "" in column.cells else "") + as_ascii(column.explanation or column.label)
        first, *rest = textwrap.wrap(text, max(_PAGE - len(head), 30), break_on_hyphens=False)
        lines += [head + first, *(" " * 40 + line for line in rest)]
        start += width + 1
    layout = " ".join(
        f"{{:{'<' if x.code[0] == 'A' else '>'}{width}}}"
        for x, width in zip(columns, widths, strict=True)
    )
    rows = (layout.format(*row) for row in zip(*(x.cells for x in columns), strict=True))
    out.writelines(f"{line}\n".encode() for line in (*lines, rule, *rows))


def _columns(table: pd.DataFrame) -> Iterator[_Column]:
    taken: set[str] = set()

    def label(name: str) -> str:
        name = re.sub(r"[^!-~]", "_", as_ascii(name)) or "_"
        while name in taken:
            name += "_2"
        taken.add(name)
        return name

    units, descriptions = (table.attrs.get(key, {}) for key in ("units", "descriptions"))
    # An interval without a lower end makes its upper end a limit.
    limits = {
        f"{name[:-3]}_hi": rows
        for name in table
        if str(name).endswith("_lo") and f"{name[:-3]}_hi" in table
        if (rows := table[name].isin([-np.inf])).any()
    }
    for name, values in table.items():
        if name in limits:
            signs = ["<" if is_limit else "" for is_limit in limits[name]]
            words = f"Limit flag: {str(name)[:-3]} is known only to be below {name}"
            yield _Column(label(f"l_{name}"), signs, explanation=words)
        if str(name).endswith("_lo") and f"{str(name)[:-3]}_hi" in limits:
            values = values.mask(values == -np.inf)
        cells, code = _cells(values)
        unit = _cds_unit(units.get(name, ""))
        yield _Column(label(str(name)), cells, code, unit, descriptions.get(name, ""))


def _cells(values: pd.Series) -> tuple[list[str], str]:
    """Numbers keep every digit."""
    if values.dtype.kind != "f":
        texts = (as_ascii(text) for text in values.astype("str").fillna(""))
        cells = [re.sub(r"[^ -~]", " ", text).strip() for text in texts]
        return cells, "I{}" if values.dtype.kind in "iu" else "A{}"
    numbers = values.to_numpy(float, na_value=np.nan)
    shortest = [repr(x) for x in np.unique(numbers[np.isfinite(numbers)]).tolist()]
    decimals = max((len(text.partition(".")[2]) for text in shortest), default=1)
    letter, decimals = ("E", 16) if any("e" in text for text in shortest) else ("F", decimals)
    cells = ["" if np.isnan(x) else f"{x:.{decimals}{letter}}" for x in numbers.tolist()]
    return cells, f"{letter}{{}}.{decimals if shortest else 0}"


def _cds_unit(text: str) -> str:
    from astropy import units

    try:
        return _CDS_UNITS.get(text) or units.Unit(text).to_string("cds") or "---"
    except ValueError, TypeError:  # the format has no spelling for it: keep the user's
        return "".join(as_ascii(text).split())
