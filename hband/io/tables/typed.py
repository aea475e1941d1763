"""Formats whose columns have types: FITS, VOTable, ECSV and Parquet."""

import io
import math
import re
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hband.errors import HbandError
from hband.io import limits, paging
from hband.io.files import check_unpacked
from hband.io.tables.raw import RawTable, distinct

if TYPE_CHECKING:
    from astropy.table import Table

_BYTES_PER_CHARACTER = 4  # in NumPy, which gives every cell of a column the room of its longest


def read_hdu(name: str, hdu: Any) -> RawTable:
    from astropy.io import fits
    from astropy.table import MaskedColumn, Table

    limits.refuse_beyond(limits.TABLE_ROWS, hdu.header["NAXIS2"], name, "rows")
    if isinstance(hdu, fits.TableHDU):
        # astropy's own reading of an ASCII table fails on a null, or takes it for zero.
        written, table = hdu.data.view(np.ndarray), Table()
        for column in hdu.columns:
            nulls = [b"", str(column.null or "").strip().encode()]
            absent = np.isin(np.char.strip(written[column.name]), nulls)
            table[column.name] = MaskedColumn(hdu.data[column.name], mask=absent)
    else:
        table = Table.read(hdu, unit_parse_strict="silent")
    raw = from_astropy(name, table)
    # As written, because astropy takes the unit A for ampere.
    raw.units.update({column.name: column.unit or "" for column in hdu.columns})
    return raw


def read_votable(name: str, data: bytes) -> RawTable:
    from astropy.io import votable

    rows = max([1, data.count(b"<TR"), *map(int, re.findall(rb"""nrows=["'](\d+)""", data))])
    shapes = re.findall(rb"""<FIELD[^>]*arraysize=["']([\dx]+)""", data)
    width = sum(math.prod(map(int, re.findall(rb"\d+", shape))) for shape in shapes)
    limits.refuse_beyond(limits.TABLE_ROWS, rows, name, "rows")
    check_unpacked(name, rows * (width + data.count(b"<FIELD")) * _BYTES_PER_CHARACTER)
    table = votable.parse_single_table(io.BytesIO(data), verify="ignore")
    return from_astropy(name, table.to_table(use_names_over_ids=True))


def read_ecsv(name: str, text: str) -> RawTable:
    from astropy.io import ascii

    lines = text.splitlines()
    lengths = [len(line) for line in lines if not line.startswith("#")][1:]
    check_unpacked(name, len(lengths) * max(lengths, default=0) * _BYTES_PER_CHARACTER)
    return from_astropy(name, ascii.read(lines, format="ecsv", guess=False))


def from_astropy(name: str, table: Table) -> RawTable:
    arrays = tuple(column for column in table.colnames if table[column].ndim > 1)
    table.remove_columns(arrays)
    table.convert_bytestring_to_unicode()
    units = {column: str(getattr(table[column], "unit", "") or "") for column in table.colnames}
    return RawTable(name, _numbered(table.to_pandas(index=False)), units, dropped=arrays)


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def read_parquet(name: str, data: paging.Content) -> RawTable:
    from pyarrow.parquet import ParquetFile

    source = ParquetFile(paging.as_stream(data))
    about, schema = source.metadata, source.schema_arrow
    if len(set(schema.names)) < len(schema.names):
        raise HbandError(f"{name} has two columns of one name.")
    limits.refuse_beyond(limits.TABLE_ROWS, about.num_rows, name, "rows")
    stored = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_unpacked(name, max(stored, 4 * about.num_rows * about.num_columns) - len(data))
    # Parquet stores a text once, however many cells show it: count before spelling them out.
    texts = [x.name for x in schema if x.type in (pa.string(), pa.large_string())]
    source = ParquetFile(paging.as_stream(data), read_dictionary=texts)
    # Nullable integers, or a blank among 19-digit identifiers would round them all.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    parts, spelled = [], 0
    at_once = 1 + paging.BLOCK_BYTES // (1 + about.num_rows)
    indices = (schema.pandas_metadata or {}).get("index_columns", [])
    columns = [x for x in schema.names if x not in indices]
    for start in range(0, len(columns) or 1, at_once):
        table = source.read(columns[start : start + at_once], use_pandas_metadata=not start)
        for chunk in (
            x for text in texts if text in table.schema.names for x in table[text].chunks
        ):
            spelled += pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
        check_unpacked(name, spelled)
        fields = pa.schema(map(schema.field, table.schema.names), schema.metadata)
        part = table.cast(fields).to_pandas(types_mapper=whole.get)
        if not start:
            index, attrs = part.index, part.attrs
        parts += [paging.paged_column(column).set_axis(index) for _, column in part.items()]
    frame = pd.concat(parts, axis=1) if parts else pd.DataFrame(index=index)
    frame.attrs = attrs
    units = frame.attrs.pop("units", {})
    frame = frame.reset_index(drop=frame.index.names == [None])
    return RawTable(name, _numbered(frame).set_axis(distinct(map(str, frame)), axis=1), units)
