"""Spectra in text files, and in workbooks and the other formats of a catalog."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hband.io.tables.raw import as_numbers, distinct, split_unit
from hband.io.tables.read import parse_table
from hband.spectra.read import masks
from hband.spectra.read.columns import Convention, Table
from hband.spectra.read.conventions import convention_of
from hband.spectra.read.facts import declared
from hband.spectra.read.names import is_spectral, is_unnamed, role_of
from hband.spectra.read.pieces import Piece, Request
from hband.spectra.read.rows import read_rows
from hband.spectra.spectrum import check_pixels

_COMMENT_MARKS = "#;%!"
_KEYWORD = re.compile(r"^[#;%! \t]*([A-Za-z_][\w ]{0,30}?) *[=:] *'?([^'/\r\n]*)", re.M)
_STARTS_WITH_NUMBER = re.compile(r"\s*([-+]?\.?\d|nan\b)", re.I)
# A unit in brackets belongs to the name before it.
_WORD = re.compile(r"\S+?(?: ?\([^()]*\)| ?\[[^\[\]]*\])?(?=\s|$)(?: \([^()]*\)| \[[^\[\]]*\])?")
_TRUTH = {"true": "1", "t": "1", "yes": "1", "false": "0", "f": "0", "no": "0"}


def read_text(request: Request, data: bytes) -> list[Piece]:
    plain = None if request.answer("sheet") else _plain_numbers(request, data)
    table, comments = plain or _any_table(request, data)
    keywords = {key.upper().replace(" ", "_"): x.strip() for key, x in _KEYWORD.findall(comments)}
    facts = declared(keywords)
    if keywords.get("FRAME", "").lower() == "rest":
        facts = replace(facts, rv=0.0)
    convention = convention_of(table.names)
    if "XUNITS" in keywords and len(table.names) == 4 and all(map(is_unnamed, table.names)):
        # Spextool's text: its FITS header as comments, then wavelength, flux, error and flags.
        columns = dict(zip(("wavelength", "flux", "error"), table.names, strict=False))
        convention = Convention(columns, {table.names[3]: masks.non_zero})
    pieces = read_rows(request, table, convention, facts)
    return [replace(x, unit=x.unit or keywords.get("XUNITS", "")) for x in pieces]


def _plain_numbers(request: Request, data: bytes) -> tuple[Table, str] | None:
    """Comments, at most one header row and a block of numbers, as pipelines write them.

    NumPy reads these ten times faster than the reader of catalogs, which takes anything else.
    """
    if data.startswith((b"PK", b"PAR1", b"# %ECSV")):
        return None
    check_pixels(request.name, max(data.count(b"\n"), data.count(b"\r")) - 1000)
    try:
        lines = data.decode("utf-8-sig").splitlines()
        start = next(i for i, line in enumerate(lines) if _STARTS_WITH_NUMBER.match(line))
        delimiter = "," if "," in lines[start] else None
        values = np.loadtxt(lines[start:], delimiter=delimiter, ndmin=2)
    except ValueError, StopIteration:
        return None
    above = [line.strip() for line in lines[:start] if line.strip()]
    width = values.shape[1]
    bare = [line for line in above if line[0] not in _COMMENT_MARKS]
    names = _header(bare or above, width)
    if width < 2 or len(bare) > 1 or (bare and not names):
        return None
    names = names or [f"column {i + 1}" for i in range(width)]
    table = Table(
        names,
        lambda name: values[:, names.index(name)],
        # As written, because a float cannot hold a Gaia ID.
        lambda name: np.strings.strip(
            np.loadtxt(lines[start:], str, delimiter=delimiter, usecols=names.index(name), ndmin=1)
        ),
        lambda name: split_unit(name)[1],
    )
    return table, "\n".join(above)


def _header(lines: Sequence[str], width: int) -> list[str] | None:
    """The last of these lines that names every column, with two names that a spectrum has."""
    for line in reversed(lines[-50:]):
        line = re.sub(
            r"(?i)^(columns?|format) *: *", "", line[:2000].lstrip(_COMMENT_MARKS + " \t")
        )
        for cells in (re.split(r"[,;|\t]", line), re.split(r"\s\s+", line), _WORD.findall(line)):
            cells = [cell.strip(' "') for cell in cells]
            if len(cells) == width and "=" not in line and sum(map(is_spectral, cells)) > 1:
                return distinct(cells)
    return None


def _any_table(request: Request, data: bytes) -> tuple[Table, str]:
    raw = parse_table(request.name, data, is_spectral, request.answers)
    columns = list(raw.frame)
    names = columns
    if all(map(is_unnamed, columns)):
        names = _header(raw.comments.splitlines(), len(columns)) or columns
    source = dict(zip(names, columns, strict=True))

    def numbers(name: str) -> np.ndarray:
        column = raw.frame[source[name]]
        if role_of(name) == "mask" or name == request.answers.get("column:mask"):
            column = column.astype("str").str.strip().str.lower().replace(_TRUTH)
            return as_numbers(column, request.name)
        return raw.numbers(source[name])

    def labels(name: str) -> np.ndarray:
        return np.asarray(
            raw.frame[source[name]].astype("str").fillna("").str.strip(), dtype=object
        )

    table = Table(names, numbers, labels, lambda x: raw.unit(source[x]) or split_unit(x)[1])
    return table, raw.comments
