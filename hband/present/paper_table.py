"""A result as a LaTeX table fit to print."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from string import ascii_lowercase

import numpy as np
import pandas as pd

from hband.catalog.lines import lines_in
from hband.io.tables.write_cells import provenance_text
from hband.io.tables.write_latex import escaped, row
from hband.present.rounding import rounded

_STARS = ["teff", "feh", "logg", "p_giant"]
_KINDS = {  # caption, and the columns by default
    "estimate": ("Stellar parameters", ["star", *_STARS]),
    "members": ("Stellar parameters and membership", ["star", "group", *_STARS[:2], "p_member"]),
    "groups": (
        "Metallicities",
        ["group", "n", "feh", "feh_err_random", "feh_err_shared", "feh_spread"],
    ),
    "measure": ("Equivalent widths", ["star"]),
}
_TITLES = {
    "star": "Star",
    "group": "Group",
    "n": "$N$",
    "teff": r"$T_\mathrm{eff}$",
    "feh": "{[}Fe/H{]}",
    "logg": r"$\log g$",
    "rv": "$v_r$",
    "p_giant": r"$P_\mathrm{giant}$",
    "p_member": r"$P_\mathrm{member}$",
    "feh_err_random": r"$\sigma_\mathrm{random}$",
    "feh_err_shared": r"$\sigma_\mathrm{shared}$",
    "feh_spread": "Spread",
}
_SELF_EVIDENT = ("star", "group", "teff", "feh", "logg")
_LOPSIDED = 1.25  # the longer side of an interval over the shorter
_PAGE_WIDTH, _LONG_TEXT = 72, 30  # characters
_PAGE_ROWS = 30
_NOTHING = r"$\cdots$"


@dataclass(frozen=True)
class _Column:
    title: str
    unit: str
    cells: list[str]
    width: int  # characters, roughly
    alignment: str = "c"
    errors: str = ""  # "interval" or "sd"
    note: str = ""


def paper_table(table: pd.DataFrame, names: list[str] | None = None) -> str:
    caption, usual = _KINDS[table.attrs["result"]]
    if names is None:
        wanted = usual + (lines_in(table) if table.attrs["result"] == "measure" else [])
        names = [x for x in wanted if x in table and table[x].notna().any()] or list(table)[:1]
    flags = "ew_flags" if table.attrs["result"] == "measure" else "flags"
    marks, footnotes = _footnotes(table[flags] if flags in table else pd.Series("", table.index))
    first, *others = (_column(table, name) for name in [x for x in names if x != flags] or names)
    cells = [cell + mark for cell, mark in zip(first.cells, marks, strict=True)]
    first = replace(first, cells=cells)
    long = len(table) + len(footnotes) > _PAGE_ROWS
    lines = [r"% Needs \usepackage{longtable}, a page of one column, and two runs."] if long else []
    for index, part in enumerate(_parts(first, others)):
        notes = [_note(part, provenance_text(table)), *footnotes]
        title = caption + (", further columns" if index else "")
        lines += (_across_pages if long else _on_one_page)(part, title, notes)
    return "\n".join([*lines, ""])


def _column(table: pd.DataFrame, name: str) -> _Column:
    values, title = table[name], _TITLES.get(name) or escaped(name)
    unit = table.attrs.get("units", {}).get(name, "").replace("Angstrom", "Å")
    unit = f"({escaped(unit)})" if unit else ""
    meaning = "" if name in _SELF_EVIDENT else table.attrs.get("descriptions", {}).get(name, "")
    note = f"{title}: {escaped(meaning[0].lower() + meaning[1:])}." if meaning else ""
    least = 7 if name in _TITLES else len(str(name))
    if values.dtype.kind != "f":
        texts = values.astype("str").fillna("").tolist()
        width, cells = max([least, *map(len, texts)]), list(map(escaped, texts))
        if width <= _LONG_TEXT:
            return _Column(
                title, unit, cells, width, "r" if values.dtype.kind in "iu" else "l", note=note
            )
        # Let a long word, such as a file's name, break where it has punctuation.
        cells = [re.sub(r"(\\_|/)", r"\1\\allowbreak{}", cell) for cell in cells]
        return _Column(title, unit, cells, _LONG_TEXT, "p{15em}", note=note)

    def numbers(*endings: str) -> list[list[float]]:
        columns = table[[f"{name}{x}" for x in endings]].apply(pd.to_numeric, errors="coerce")
        return list(columns.to_numpy(float, na_value=np.nan).tolist())

    if f"{name}_lo" in table and f"{name}_hi" in table and name in _SELF_EVIDENT:
        cells = [_with_interval(*x) for x in numbers("", "_lo", "_hi")]
        return _Column(title, unit, cells, 11, errors="interval")
    if f"{name}_err" in table and name in table.attrs.get("descriptions", {}):
        return _Column(title, unit, [_with_sd(*x) for x in numbers("", "_err")], 13, errors="sd")
    style = ".2f" if name in ("p_giant", "p_member") else ".3f" if name in _TITLES else ".12g"
    cells = [_plain(x, style) for (x,) in numbers("")]
    width = max([least, *(len(cell) - 2 for cell in cells)])
    return _Column(title, unit, cells, width, note=note)


def _plain(value: float, style: str = ".12g") -> str:
    if not math.isfinite(value):
        return _NOTHING if math.isnan(value) else r"$-\infty$" if value < 0 else r"$\infty$"
    digits, _, power = f"{value:{style}}".partition("e")
    return rf"${digits}\times10^{{{int(power)}}}$" if power else f"${digits}$"


def _with_sd(value: float, error: float) -> str:
    if not (math.isfinite(value) and 0 < error < math.inf):
        return _plain(value)
    return rf"${rounded(value, error)} \pm {rounded(error, error)}$"


def _with_interval(value: float, lo: float, hi: float) -> str:
    if lo == -math.inf:
        return f"$< {hi:.2f}$"
    below, above = value - lo, hi - value
    if not math.isfinite(below + above):
        return _plain(value)
    if max(below, above) <= _LOPSIDED * min(below, above):
        return _with_sd(value, (hi - lo) / 2)
    # The mean of a very skewed posterior can lie outside its interval.
    scale = min(below, above) if min(below, above) > 0 else hi - lo
    up, down = (("+" if x >= 0 else "-") + rounded(abs(x), scale) for x in (above, -below))
    return f"${rounded(value, scale)}^{{{up}}}_{{{down}}}$"


def _footnotes(flags: pd.Series) -> tuple[list[str], list[str]]:
    """Each row's superscript, and the footnotes in the order of their first use."""
    numbers: dict[str, int] = {}
    marks = []
    for text in flags.fillna(""):
        own = {numbers.setdefault(flag, len(numbers)) for flag in str(text).split("; ") if flag}
        marks.append(rf"\textsuperscript{{{','.join(map(_letters, sorted(own)))}}}" if own else "")
    return marks, [rf"\textsuperscript{{{_letters(n)}}}\,{escaped(x)}." for x, n in numbers.items()]


def _letters(number: int) -> str:
    """a to z, then aa, ab and so on."""
    before, last = divmod(number, len(ascii_lowercase))
    return (_letters(before - 1) if before else "") + ascii_lowercase[last]


def _note(columns: list[_Column], provenance: str) -> str:
    intervals, sds = (
        ", ".join(x.title for x in columns if x.errors == y) for y in ("interval", "sd")
    )
    has_limit = any(x.errors and cell.startswith("$<") for x in columns for cell in x.cells)
    sentences = [
        intervals
        and rf"{intervals}: posterior mean and 95\% highest-density interval, given as $\pm$ half "
        "its width, or by the distance to each end where it is lopsided.",
        "$<$ marks an upper limit, the upper end of that interval." if has_limit else "",
        sds and rf"{sds}: $\pm$ is one standard deviation.",
        *(column.note for column in columns),
        provenance and f"Made with {escaped(provenance)}.",
    ]
    return " ".join([r"\textit{Note.}", *filter(None, sentences)])


def _parts(first: _Column, others: list[_Column]) -> Iterator[list[_Column]]:
    """As many columns at a time as fit across a page, each time after the first."""
    part = [first]
    for column in others:
        if len(part) > 1 and sum(x.width + 2 for x in (*part, column)) > _PAGE_WIDTH:
            yield part
            part = [first]
        part.append(column)
    yield part


def _layout(columns: list[_Column]) -> tuple[str, list[str], list[str]]:
    """The alignment, the heading and the rows."""
    units = [row(x.unit for x in columns)] if any(x.unit for x in columns) else []
    head = [r"\hline\hline", row(x.title for x in columns), *units, r"\hline"]
    rows = [row(cells) for cells in zip(*(x.cells for x in columns), strict=True)]
    return "".join(x.alignment for x in columns), head, rows


def _on_one_page(columns: list[_Column], caption: str, notes: list[str]) -> list[str]:
    alignment, head, rows = _layout(columns)
    return [
        r"\begin{table*}",
        rf"\caption{{{caption}}}",
        r"\centering\small\renewcommand{\arraystretch}{1.25}\smallskip",
        rf"\begin{{tabular}}{{{alignment}}}",
        *head,
        *rows,
        r"\hline",
        r"\end{tabular}\par\smallskip",
        r"\raggedright\footnotesize",
        *(note + r"\par" for note in notes),
        r"\end{table*}",
    ]


def _page_wide(note: str) -> str:
    """For a row of the table, so that no float comes between the table and its notes."""
    return rf"\makebox[0pt]{{\parbox[t]{{\textwidth}}{{\raggedright\footnotesize {note}\strut}}}}"


def _across_pages(columns: list[_Column], caption: str, notes: list[str]) -> list[str]:
    alignment, head, rows = _layout(columns)
    return [
        r"\begingroup\small\renewcommand{\arraystretch}{1.25}",
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{caption}}} \\",
        *head,
        r"\endfirsthead",
        r"\caption[]{continued} \\",
        *head,
        r"\endhead",
        r"\hline\endfoot\endlastfoot",
        *rows,
        r"\hline\noalign{\smallskip}",
        *(row([rf"\multicolumn{{{len(columns)}}}{{c}}{{{_page_wide(x)}}}"]) for x in notes),
        r"\end{longtable}",
        r"\endgroup",
    ]
