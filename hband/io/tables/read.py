"""Any table file, told by its content and not by its name, as a RawTable."""

import io
from collections.abc import Mapping
from typing import TYPE_CHECKING

import charset_normalizer
import pandas as pd

from hband.errors import HbandError, Question, quietly, reading
from hband.io import limits
from hband.io.files import File, check_unpacked, gather, open_zip
from hband.io.tables.raw import RawTable, Wanted, distinct
from hband.io.tables.text import read_text

if TYPE_CHECKING:
    from astropy.table import Table

FITS_START = b"SIMPLE  ="
# In order of preference: short UTF-8 can look more like Windows-1252 than itself.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_PEEK_BYTES = 1 << 18


def read_table(file: File, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    members = gather([file])
    if len(members) > 1:
        raise HbandError(f"{file.name} holds {len(members)} files where one table is expected.")
    return parse_table(file.name, members[0].read(), wanted, answers)


def parse_table(name: str, data: bytes, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    with reading(name, "a table"), quietly():
        if "sheet" in answers and not data.startswith((FITS_START, b"PK\x03\x04")):
            raise HbandError(f"{name} has no sheet {answers['sheet']}: it is a single table.")
        if data.startswith(FITS_START):
            table = _read_fits(name, data, wanted, answers)
        elif data.startswith(b"PAR1"):
            table = _read_parquet(name, data)
        elif data.startswith(b"PK\x03\x04"):
            table = _read_workbook(name, data, wanted, answers)
        else:
            table = _read_textual(name, data, wanted)
    if table.frame.empty:
        raise HbandError(f"{name} has a header but no rows.")
    return table


def has_wanted_column(file: File, wanted: Wanted) -> bool:
    """Whether the file is a table with such a column, without reading a long one to its end."""
    data = file.read()
    if data.startswith(FITS_START):
        from astropy.io import fits

        with reading(file.name, "FITS"), quietly():
            headers = [hdu.header for hdu in fits.open(io.BytesIO(data))]
            return any(
                wanted(str(name)) for header in headers for name in header["TTYPE*"].values()
            )
    if data.startswith((b"PAR1", b"PK\x03\x04")):
        return True
    if len(data) > _PEEK_BYTES and b"<VOTABLE" not in data[:_PEEK_BYTES]:
        text = _decode(file.name, data)[:_PEEK_BYTES]
        data = text[: max(text.rfind("\n"), text.rfind("\r"))].encode()
    return any(map(wanted, parse_table(file.name, data, wanted, {}).frame.columns))


def _check_rows(name: str, rows: int) -> None:
    limits.refuse_beyond(limits.TABLE_ROWS, rows, name, "rows")


def _decode(name: str, data: bytes) -> str:
    matches = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=1e3)
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None or "\0" in str(match):
        raise HbandError(f"{name} is neither text nor FITS, xlsx or Parquet.")
    return str(match)


def _read_textual(name: str, data: bytes, wanted: Wanted) -> RawTable:
    _check_rows(name, data.count(b"\n") - 1)
    text = _decode(name, data)
    head = text[:_PEEK_BYTES]
    if "<VOTABLE" in head:
        from astropy.io import votable

        table = votable.parse_single_table(io.BytesIO(data), verify="ignore")
        return _from_astropy(name, table.to_table(use_names_over_ids=True))
    for sign, kind in (("# %ECSV", "ecsv"), ("Byte-by-byte Description", "cds")):
        if sign in head:
            from astropy.io import ascii

            return _from_astropy(name, ascii.read(text.splitlines(), format=kind, guess=False))
    return read_text(name, text, wanted)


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
    from astropy.table import Table

    hdus = fits.open(io.BytesIO(data))
    tables = {str(i): hdu for i, hdu in enumerate(hdus) if "TFIELDS" in hdu.header}
    sheets = {key: any(map(wanted, hdu.columns.names)) for key, hdu in tables.items()}
    numbers = {hdu.name.lower(): key for key, hdu in reversed(tables.items())}
    if number := numbers.get(answers.get("sheet", "").lower() or "\0"):
        answers = {"sheet": number}
    hdu = tables[_choose_sheet(name, sheets, answers)]
    _check_rows(name, hdu.header["NAXIS2"])
    table = _from_astropy(name, Table.read(hdu, unit_parse_strict="silent"))
    # As written, because astropy takes the unit A for ampere.
    table.units.update({column.name: column.unit or "" for column in hdu.columns})
    return table


def _from_astropy(name: str, table: "Table") -> RawTable:
    arrays = tuple(column for column in table.colnames if table[column].ndim > 1)
    table.remove_columns(arrays)
    table.convert_bytestring_to_unicode()
    units = {column: str(table[column].unit or "") for column in table.colnames}
    return RawTable(name, table.to_pandas(index=False), units, dropped=arrays)


def _read_parquet(name: str, data: bytes) -> RawTable:
    import pyarrow.parquet

    source = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    about = source.metadata
    _check_rows(name, about.num_rows)
    stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_unpacked(name, max(stored, 4 * about.num_rows * about.num_columns))
    # Nullable integers, or a blank among 19-digit identifiers would round them all.
    whole = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    frame = source.read().to_pandas(types_mapper=whole.get)
    frame = frame.reset_index(drop=frame.index.names == [None])
    return RawTable(name, frame.set_axis(distinct([str(c) for c in frame.columns]), axis=1))


def _read_workbook(name: str, data: bytes, wanted: Wanted, answers: Mapping[str, str]) -> RawTable:
    open_zip(name, data)
    sheets = pd.read_excel(
        io.BytesIO(data), None, header=None, dtype=object, na_filter=False, engine="openpyxl"
    )
    known = {
        title: any(wanted(str(cell)) for cell in sheet.head(50).to_numpy().flat)
        for title, sheet in sheets.items()
    }
    sheet = sheets[_choose_sheet(name, known, answers)]
    return read_text(name, sheet.to_csv(sep="\t", header=False, index=False), wanted)
