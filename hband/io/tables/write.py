"""Tables out: which format a name asks for, and which writer serves it."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import IO

import pandas as pd

from hband.errors import HbandError, quietly
from hband.io.files import PathLike
from hband.io.tables.write_latex import write_tabular
from hband.io.tables.write_mrt import write_mrt
from hband.io.tables.write_sheets import write_delimited, write_workbook
from hband.io.tables.write_typed import write_ecsv, write_fits, write_parquet, write_votable

SUFFIXES = {
    "CSV": (".csv",),
    "ECSV": (".ecsv",),
    "FITS": (".fits", ".fit"),
    "VOTable": (".vot", ".xml"),
    "TSV": (".tsv", ".txt"),
    "Parquet": (".parquet",),
    "xlsx": (".xlsx",),
    "MRT": (".mrt",),
    "LaTeX": (".tex",),
}
_BLOCK_WRITERS: dict[str, Callable[[pd.DataFrame, IO[bytes]], None]] = {
    "CSV": partial(write_delimited, delimiter=","),
    "TSV": partial(write_delimited, delimiter="\t"),
    "ECSV": write_ecsv,
    "Parquet": write_parquet,
}
# These make the whole file in memory.
_WHOLE_WRITERS: dict[str, Callable[[pd.DataFrame, io.BytesIO], None]] = {
    "FITS": write_fits,
    "VOTable": write_votable,
    "xlsx": write_workbook,
    "MRT": write_mrt,
    "LaTeX": write_tabular,
}


def format_for(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes or not suffix:
            return name
    endings = ", ".join(suffixes[0] for suffixes in SUFFIXES.values())
    raise HbandError(f"A table cannot be written as {suffix}; end its name with {endings}.")


def write_as(table: pd.DataFrame, kind: str, out: IO[bytes]) -> None:
    with quietly():
        if kind in _BLOCK_WRITERS:
            _BLOCK_WRITERS[kind](table, out)
        else:
            _WHOLE_WRITERS[kind](table, whole := io.BytesIO())
            out.write(whole.getbuffer())


def table_bytes(table: pd.DataFrame, kind: str = "CSV") -> bytes:
    write_as(table, kind, out := io.BytesIO())
    return out.getvalue()
