"""ECSV, VOTable, FITS and Parquet, with the units, descriptions and provenance of `attrs`."""

import csv
import io
import json
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hband.io.tables.write_cells import (
    as_ascii,
    check_padding,
    provenance,
    provenance_text,
    text_columns,
    texts_of,
)

if TYPE_CHECKING:
    from astropy.table import Table


def _as_astropy(table: pd.DataFrame, texts: dict[str, np.ndarray], unit_format: str) -> "Table":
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
            except (ValueError, TypeError):  # the format has no spelling for it: keep the user's
                result[name].unit = units.UnrecognizedUnit(as_ascii(text))
    for name, text in table.attrs.get("descriptions", {}).items():
        if name in table:
            result[name].description = text
    result.meta = provenance(table)
    return result


def _header(table: pd.DataFrame) -> "Table":
    texts = dict.fromkeys(text_columns(table), np.array([], "U1"))
    return _as_astropy(table.head(0), texts, "generic")


def write_ecsv(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts, header = texts_of(table), io.StringIO()
    _header(table).write(header, format="ascii.ecsv")
    out.write(header.getvalue().encode())
    rows = table.assign(**texts)
    rows.to_csv(
        out, sep=" ", header=False, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )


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


def write_parquet(table: pd.DataFrame, out: io.BytesIO) -> None:
    """pandas and astropy each look for the metadata under keys of their own."""
    import pyarrow as pa
    import pyarrow.parquet
    from astropy.table.meta import get_yaml_from_table

    # astropy knows neither large strings nor null ones, which it would read as "None".
    texts = {
        k: x for k, x in texts_of(table).items() if pd.api.types.is_string_dtype(table[k].dtype)
    }
    arrow = pa.Table.from_pandas(table.assign(**texts), preserve_index=False)
    about = {
        **arrow.schema.metadata,
        "PANDAS_ATTRS": json.dumps(table.attrs),
        "table_meta_yaml": "\n".join(get_yaml_from_table(_header(table))),
        **{
            f"table::len::{k}": str(x.str.len().to_numpy().max(initial=1)) for k, x in texts.items()
        },
    }
    fields = [x.with_type(pa.string()) if x.name in texts else x for x in arrow.schema]
    pyarrow.parquet.write_table(arrow.cast(pa.schema(fields, about)), out)
