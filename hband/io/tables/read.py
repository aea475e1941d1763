"""Any table file, told by its content and not by its name, as a RawTable."""

import codecs
import re
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import replace

import charset_normalizer

from hband.errors import HbandError, Question, quietly, reading
from hband.io import limits
from hband.io.files import File, gather
from hband.io.paging import Content, as_stream
from hband.io.tables import fixed_width, typed, workbook
from hband.io.tables.layout import header_names
from hband.io.tables.raw import DECIMAL_MARKS, RawTable, Wanted
from hband.io.tables.text import read_text
from hband.wording import counted

FITS_START = b"SIMPLE  ="
_FITS_CARD = 80  # bytes
_FITS_COLUMN = re.compile(rb"TTYPE\d+ *= *'([ -&(-~]*)'")  # printable ASCII but the quote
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
    return parse_table(file.name, members[0].content(), wanted, answers)


def parse_table(name: str, data: Content, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    start = data[: len(FITS_START)]
    with reading(name, "a table"), quietly():
        if "sheet" in answers and not start.startswith((FITS_START, _ZIP_START)):
            raise HbandError(f"{name} has no sheet {answers['sheet']}: it is a single table.")
        if start.startswith(FITS_START):
            table = _read_fits(name, data[:], wanted, answers)
        elif start.startswith(_PARQUET_START):
            table = typed.read_parquet(name, data)
        elif start.startswith(_ZIP_START):
            sheets = workbook.open_sheets(name, data[:])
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
    data = file.content()
    start = data[: len(FITS_START)]
    if start.startswith(FITS_START):
        # Parsing every header would take longer than reading a spectrum does.
        cards = (x for x in _FITS_COLUMN.finditer(data) if not x.start() % _FITS_CARD)
        return any(wanted(card[1].decode().rstrip()) for card in cards)
    if start.startswith((_PARQUET_START, _ZIP_START)):
        return True
    if len(data) > _PEEK_BYTES and b"<VOTABLE" not in data[:_PEEK_BYTES]:
        text = bytes(_as_utf8(file.name, data)[:_PEEK_BYTES])
        data = text[: max(text.rfind(b"\n"), text.rfind(b"\r"))]
    try:
        return any(map(wanted, parse_table(file.name, data, wanted, {}).frame.columns))
    except HbandError:
        # A faulty row, or a question, does not change what kind of table it is.
        if any(map(wanted, header_names(_as_utf8(file.name, data), wanted))):
            return True
        raise


def _as_utf8(name: str, data: Content) -> memoryview:
    """Text that is UTF-8 already, the first choice, is not copied."""
    if not _is_utf8(data):
        matches = charset_normalizer.from_bytes(data[:], cp_isolation=_ENCODINGS, threshold=1e3)
        match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
        data = b"\0" if match is None else str(match).encode()
    if any(b"\0" in piece for piece in _pieces(data)):
        raise HbandError(f"{name} is neither text nor FITS, xlsx or Parquet.")
    return memoryview(data)[3 * (data[:3] == codecs.BOM_UTF8) :]


def _is_utf8(data: Content) -> bool:
    try:
        deque(codecs.iterdecode(_pieces(data), "utf-8"), maxlen=0)
    except UnicodeDecodeError:
        return False
    return True


def _pieces(data: Content) -> Iterator[bytes]:
    return (data[at : at + _PEEK_BYTES] for at in range(0, len(data), _PEEK_BYTES))


def _read_textual(name: str, data: Content, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    lines = sum(piece.count(b"\n") for piece in _pieces(data))
    limits.refuse_beyond(limits.TABLE_ROWS, lines - 1, name, "rows")
    text = _as_utf8(name, data)
    head = str(text[:_PEEK_BYTES], "utf-8", "ignore")
    if "<VOTABLE" in head:
        return typed.read_votable(name, data[:])
    if "# %ECSV" in head:
        return typed.read_ecsv(name, str(text, "utf-8"))
    if "Byte-by-byte Description" in head:
        return fixed_width.read_cds(name, str(text, "utf-8"))
    if fixed_width.IPAC_START.match(head):
        return fixed_width.read_ipac(name, str(text, "utf-8"))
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

    hdus = fits.open(as_stream(data))
    tables = {str(i): hdu for i, hdu in enumerate(hdus) if "TFIELDS" in hdu.header}
    sheets = {key: any(map(wanted, hdu.columns.names)) for key, hdu in tables.items()}
    numbers = {hdu.name.lower(): key for key, hdu in reversed(tables.items())}
    if number := numbers.get(answers.get("sheet", "").lower() or "\0"):
        answers = {"sheet": number}
    return typed.read_hdu(name, tables[_choose_sheet(name, sheets, answers)])
