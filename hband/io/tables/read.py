"""Any table file, told by its content and not by its name, as a RawTable."""

import io
from collections.abc import Mapping
from dataclasses import replace

import charset_normalizer

from hband.errors import HbandError, Question, quietly, reading
from hband.io import limits
from hband.io.files import File, gather
from hband.io.tables import fixed_width, typed, workbook
from hband.io.tables.layout import header_names
from hband.io.tables.raw import DECIMAL_MARKS, RawTable, Wanted
from hband.io.tables.text import read_text
from hband.wording import counted

FITS_START = b"SIMPLE  ="
_ZIP_START, _PARQUET_START = b"PK\x03\x04", b"PAR1"
# In order of preference: short UTF-8 can look more like Windows-1252 than itself.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PEEK_BYTES = 1 << 18


def read_table(file: File, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    members = gather([file])
    if len(members) > 1:
        raise HbandError(
            f"{file.name} holds {counted(len(members), 'file')} where one table is expected."
        )
    return parse_table(file.name, members[0].read(), wanted, answers)


def parse_table(name: str, data: bytes, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    with reading(name, "a table"), quietly():
        if "sheet" in answers and not data.startswith((FITS_START, _ZIP_START)):
            raise HbandError(f"{name} has no sheet {answers['sheet']}: it is a single table.")
        if data.startswith(FITS_START):
            table = _read_fits(name, data, wanted, answers)
        elif data.startswith(_PARQUET_START):
            table = typed.read_parquet(name, data)
        elif data.startswith(_ZIP_START):
            sheets = workbook.open_sheets(name, data)
            known = {x: workbook.has_wanted_cell(name, sheets[x], wanted) for x in sheets}
            sheet = sheets[_choose_sheet(name, known, answers)]
            table = workbook.read_sheet(name, sheet, wanted, answers)
        else:
            table = _read_textual(name, data, wanted, answers)
    if table.frame.empty:
        raise HbandError(f"{name} has a header but no rows.")
    return with_decimal_mark(table, answers)


def with_decimal_mark(table: RawTable, answers: Mapping[str, str]) -> RawTable:
    mark = answers.get("decimal_mark", "")
    if mark and mark not in DECIMAL_MARKS:
        raise HbandError(f"The decimal mark is point or comma, not {mark}.")
    return replace(table, decimal_mark=mark)


def has_wanted_column(file: File, wanted: Wanted) -> bool:
    """Whether the file is a table with such a column, without reading its rows."""
    data = file.read()
    if data.startswith(FITS_START):
        from astropy.io import fits

        with reading(file.name, "FITS"), quietly():
            headers = [hdu.header for hdu in fits.open(io.BytesIO(data))]
            return any(
                wanted(str(name)) for header in headers for name in header["TTYPE*"].values()
            )
    if data.startswith((_PARQUET_START, _ZIP_START)):
        return True
    if len(data) > _PEEK_BYTES and b"<VOTABLE" not in data[:_PEEK_BYTES]:
        text = _decode(file.name, data)[:_PEEK_BYTES]
        data = text[: max(text.rfind("\n"), text.rfind("\r"))].encode()
    try:
        return any(map(wanted, parse_table(file.name, data, wanted, {}).frame.columns))
    except HbandError:
        # A faulty row, or a question, does not change what kind of table it is.
        if any(map(wanted, header_names(_decode(file.name, data), wanted))):
            return True
        raise


def _decode(name: str, data: bytes) -> str:
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e3)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise HbandError(f"{name} is neither text nor FITS, xlsx or Parquet.")
    return str(match)


def _read_textual(name: str, data: bytes, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    limits.refuse_beyond(limits.TABLE_ROWS, data.count(b"\n") - 1, name, "rows")
    text = _decode(name, data)
    head = text[:_PEEK_BYTES]
    if "<VOTABLE" in head:
        return typed.read_votable(name, data)
    if "# %ECSV" in head:
        return typed.read_ecsv(name, text)
    if "Byte-by-byte Description" in head:
        return fixed_width.read_cds(name, text)
    if fixed_width.IPAC_START.match(head):
        return fixed_width.read_ipac(name, text)
    return read_text(name, text, wanted, answers)


def _choose_sheet(name: str, sheets: dict[str, bool], answers: Mapping[str, str]) -> str:
    """The sheet or extension meant, given which of them have wanted columns."""
    choices = [sheet for sheet, fits in sheets.items() if fits] or list(sheets)[:1]
    if not choices:
        raise HbandError(f"{name} holds no table.")
    if sheet := answers.get("sheet"):
        if sheet not in sheets:
            raise HbandError(f"{name} has no sheet {sheet}; it has {', '.join(sheets)}.")
        return sheet
    if len(choices) > 1:
        raise Question(f"{name} holds several tables: {', '.join(choices)}.", "sheet", choices)
    return choices[0]


def _read_fits(name: str, data: bytes, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    from astropy.io import fits

    hdus = fits.open(io.BytesIO(data))
    tables = {str(i): hdu for i, hdu in enumerate(hdus) if "TFIELDS" in hdu.header}
    sheets = {key: any(map(wanted, hdu.columns.names)) for key, hdu in tables.items()}
    numbers = {hdu.name.lower(): key for key, hdu in reversed(tables.items())}
    if number := numbers.get(answers.get("sheet", "").lower() or "\0"):
        answers = {"sheet": number}
    return typed.read_hdu(name, tables[_choose_sheet(name, sheets, answers)])
