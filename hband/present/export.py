"""A table as the file that a command, a page or Python hands over."""

import io
from collections.abc import Sequence
from typing import IO

import pandas as pd

from hband.errors import HbandError
from hband.io.files import PathLike
from hband.io.output import replacing
from hband.io.tables.write import format_for, write_as
from hband.present.paper_table import paper_table

Columns = Sequence[str] | str | None


def write_table(table: pd.DataFrame, path: PathLike, columns: Columns = None) -> None:
    """Write a table with its units, descriptions and provenance, whole or not at all.

    Args:
        table: A result of `estimate`, `cluster` or `measure`, or any DataFrame. Its index is
            not written.
        path: Its ending gives the format: .csv, .tsv, .ecsv, .fits, .vot, .parquet, .xlsx, .mrt
            (the journals' machine-readable table) or .tex (for a result, a table fit to print).
        columns: The names of those to write, in order. The default is all, or for a result in
            LaTeX the main ones. In LaTeX a value brings its error, and flags are footnotes.

    Example:
        >>> stars = hband.estimate("sample_data/spectra")
        >>> hband.write_table(stars, "stars.tex", columns=["star", "teff", "feh"])
    """
    if not isinstance(table, pd.DataFrame):
        raise HbandError(f"A table to write is a DataFrame, not {type(table).__name__}.")
    kind = format_for(path)
    with replacing(path) as out:
        export(table, kind, columns, out)


def exported(table: pd.DataFrame, kind: str, columns: Columns = None) -> bytes:
    export(table, kind, columns, out := io.BytesIO())
    return out.getvalue()


def export(table: pd.DataFrame, kind: str, columns: Columns, out: IO[bytes]) -> None:
    chosen = checked_columns(table, columns)
    if kind == "LaTeX" and is_result(table):
        out.write(paper_table(table, chosen).encode())
    else:
        # Choosing them all at once would copy them.
        part = pd.concat([table[[x]] for x in chosen], axis=1) if chosen else table
        write_as(part, kind, out)


def is_result(table: pd.DataFrame) -> bool:
    return "result" in table.attrs


def checked_columns(table: pd.DataFrame, columns: Columns) -> list[str] | None:
    if columns is None:
        return None
    names = [x.strip() for x in columns.split(",")] if isinstance(columns, str) else list(columns)
    if not names or "" in names:
        raise HbandError("Name each column to write, as in star,teff,feh.")
    for name in names:
        if name not in table:
            raise HbandError(f"There is no column {name}; there are {', '.join(map(str, table))}.")
        if names.count(name) > 1:
            raise HbandError(f"The column {name} is chosen twice.")
    return names
