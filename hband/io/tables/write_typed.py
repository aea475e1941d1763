"""ECSV, VOTable, FITS and Parquet, with the units, descriptions and provenance of `attrs`."""

import csv
import io
import json
from typing import IO, TYPE_CHECKING

import numpy as np
import pandas as pd

from hband.io.tables.write_cells import (
    as_ascii,
    blocks_of,
    check_padding,
    provenance,
    provenance_text,
    text_columns,
    texts_of,
)

if TYPE_CHECKING:
    from astropy.table import Table


def _as_astropy(table: pd.DataFrame, texts: dict[str, np.ndarray], unit_format: str) -> Table:
    """With what `attrs` says. Text comes ready-made, since astropy would pad it to one width."""
    from astropy import units
    from astropy.table import Table

    numbers = Table.from_pandas(table.drop(columns=list(texts)))
    columns = [texts[name] if name in texts else numbers[str(name)] for name in table]
    result = Table(columns, names=[str(name) for name in table], copy=False)
    for name, text in table.attrs.get("units", {}).items():
        if text and name in table:
            try:
                units.Unit(text).to_string(unit_format)
                result[name].unit = text
            except ValueError, TypeError:  # the format has no spelling for it: keep the user's
                result[name].unit = units.UnrecognizedUnit(as_ascii(text))
    for name, text in table.attrs.get("descriptions", {}).items():
        if name in table:
            result[name].description = text
    result.meta = provenance(table)
    return result


def _header(table: pd.DataFrame) -> Table:
    texts = dict.fromkeys(text_columns(table), np.array([], "U1"))
    return _as_astropy(table.head(0), texts, "generic")


def write_ecsv(table: pd.DataFrame, out: IO[bytes]) -> None:
    header = io.StringIO()
    _header(table).write(header, format="ascii.ecsv")
    out.write(header.getvalue().encode())
    for block in blocks_of(table):
        rows = block.assign(**texts_of(block)).to_csv(
            sep=" ", header=False, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
        )
        out.write(rows.encode())


def write_votable(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts = {name: text.to_numpy(object) for name, text in texts_of(table).items()}
    result = _as_astropy(table, texts, "vounit")
    # Of what a VOTable says about itself, astropy's Table.read keeps only the description.
    result.meta = {"description": provenance_text(table)} if result.meta else {}
    result.write(out, format="votable")


def write_fits(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts = {name: text.map(as_ascii) for name, text in texts_of(table).items()}
    widths = {name: max(map(len, text), default=0) for name, text in texts.items()}
    check_padding("FITS", len(table), widths)
    fixed = {name: np.array(x.tolist(), f"S{widths[name] or 1}") for name, x in texts.items()}
    result = _as_astropy(table, fixed, "fits")
    result.rename_columns(result.colnames, [as_ascii(name) for name in result.colnames])
    result.write(out, format="fits")


def write_parquet(table: pd.DataFrame, out: IO[bytes]) -> None:
    """pandas and astropy each look for the metadata under keys of their own."""
    import pyarrow as pa
    import pyarrow.parquet
    from astropy.table.meta import get_yaml_from_table

    # astropy knows neither large strings nor null ones, which it would read as "None".
    texts = [x for x in text_columns(table) if pd.api.types.is_string_dtype(table[x].dtype)]

    def as_arrow(block: pd.DataFrame) -> pa.Table:
        filled = block.assign(**texts_of(block[texts]))
        return pa.Table.from_pandas(filled, preserve_index=False)

    first = as_arrow(table.head(1)).schema
    lengths = {
        x: table[x].astype("str").str.len().fillna(0).to_numpy(int).max(initial=1) for x in texts
    }
    about = {
        **first.metadata,
        "PANDAS_ATTRS": json.dumps(table.attrs),
        "table_meta_yaml": "\n".join(get_yaml_from_table(_header(table))),
        **{f"table::len::{name}": str(length) for name, length in lengths.items()},
    }
    schema = pa.schema([x.with_type(pa.string()) if x.name in texts else x for x in first], about)
    with pyarrow.parquet.ParquetWriter(out, schema) as writer:
        for block in blocks_of(table):
            writer.write_table(as_arrow(block).cast(schema))
