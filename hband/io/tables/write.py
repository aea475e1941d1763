"""Tables out: which format a name asks for, and which writer serves it."""

import io
from collections.abc import Callable
from functools import partial
from pathlib import Path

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
_WRITERS: dict[str, Callable[[pd.DataFrame, io.BytesIO], None]] = {
    "CSV": partial(write_delimited, delimiter=","),
    "TSV": partial(write_delimited, delimiter="\t"),
    "ECSV": write_ecsv,
    "FITS": write_fits,
    "VOTable": write_votable,
    "Parquet": write_parquet,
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


def table_bytes(table: pd.DataFrame, kind: str = "CSV") -> bytes:
    out = io.BytesIO()
    with quietly():
        _WRITERS[kind](table, out)
    return out.getvalue()
