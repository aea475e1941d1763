"""Tables out, in formats that keep a user's text as text."""

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hband.errors import HbandError, quietly
from hband.io import limits
from hband.io.files import PathLike
from hband.io.output import write_atomically
from hband.io.tables.raw import FORMULA_START

if TYPE_CHECKING:
    from astropy.table import Table

SUFFIXES = {
    "CSV": (".csv",),
    "ECSV": (".ecsv",),
    "FITS": (".fits", ".fit"),
    "VOTable": (".vot", ".xml"),
    "TSV": (".tsv", ".txt"),
    "Parquet": (".parquet",),
    "xlsx": (".xlsx",),
    "LaTeX": (".tex",),
}
# Signs alone, or a signed number or angle such as -03 01 39.0: nothing that a spreadsheet can run.
_HARMLESS = r"""[-+]+|[-+][.,]?\d[\d.,: °′″'"hdms]*([eE][-+]?\d+)?"""
_XLSX_DIGITS = 15
_XLSX_CHARACTERS = 32_767
# FITS pads every row to its column's longest text. Beyond this width, the padding is limited.
_FITS_WIDTH = 1000
_FITS_PADDING = 100_000_000
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"},
    **{"Å": r"\AA{}", "±": r"$\pm$", "Δ": r"$\Delta$", "σ": r"$\sigma$", "ν": r"$\nu$"},
    **{"≤": r"$\le$", "−": "$-$", "–": "--", "*": "{*}", "\n": " "},
}


def format_for(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    for name, suffixes in SUFFIXES.items():
        if suffix in suffixes or not suffix:
            return name
    endings = ", ".join(suffixes[0] for suffixes in SUFFIXES.values())
    raise HbandError(f"A table cannot be written as {suffix}; end its name with {endings}.")


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write atomically, in the format that the file name's ending asks for."""
    write_atomically(path, table_bytes(table, format_for(path)))


def table_bytes(table: pd.DataFrame, kind: str = "CSV") -> bytes:
    out = io.BytesIO()
    if kind in ("CSV", "TSV"):
        _write_delimited(_defused(table), out, "," if kind == "CSV" else "\t")
    elif kind == "xlsx":
        _write_workbook(table, out)
    elif kind == "Parquet":
        table.to_parquet(out, index=False)
    elif kind == "LaTeX":
        return _latex(table).encode()
    else:
        with quietly():
            {"ECSV": _write_ecsv, "FITS": _write_fits, "VOTable": _write_votable}[kind](table, out)
    return out.getvalue()


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]


def _defused(table: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe before text that a spreadsheet would run; reading takes it off again."""
    table = table.copy(deep=False)
    for name in _text_columns(table):
        text = table[name].astype("str").where(table[name].notna())
        risky = text.str.match(FORMULA_START) & ~text.str.fullmatch(_HARMLESS)
        table[name] = text.mask(risky, "'" + text) if risky.any() else text
    return table.rename(columns=lambda name: re.sub(f"^(?={FORMULA_START})", "'", str(name)))


def _write_delimited(table: pd.DataFrame, out: io.BytesIO, delimiter: str) -> None:
    if len(table) < 20_000:
        table.to_csv(out, sep=delimiter, index=False, lineterminator="\n")
        return
    # Ten times faster, at the price of quotes around all text.
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(delimiter=delimiter)
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table, preserve_index=False), out, options)


def _write_workbook(table: pd.DataFrame, out: io.BytesIO) -> None:
    if len(table) >= 1 << 20:
        raise HbandError("An xlsx sheet holds about a million rows; write CSV or Parquet instead.")
    table = table.replace(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", regex=True)
    for name in _text_columns(table):
        if table[name].astype("str").str.len().max() > _XLSX_CHARACTERS:
            raise HbandError(
                f"The column {name} has a text of more than {_XLSX_CHARACTERS:,} characters, "
                "which no xlsx cell holds; write CSV or Parquet instead."
            )
    for name in (name for name in table if table[name].dtype.kind in "iu"):
        if (table[name].abs() >= 10**_XLSX_DIGITS).any():
            table[name] = table[name].astype("str")  # a spreadsheet would round it
    with pd.ExcelWriter(out, engine="openpyxl") as writer:
        table.to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if cell.data_type in "fe":
                    cell.data_type = "s"
                elif isinstance(cell.value, float):
                    # openpyxl would write 16 digits of the 17 that a float may need.
                    cell.value, cell.data_type = repr(cell.value), "n"


def _texts(table: pd.DataFrame) -> dict[str, pd.Series]:
    return {name: table[name].astype("str").fillna("") for name in _text_columns(table)}


def _as_astropy(table: pd.DataFrame, texts: dict[str, np.ndarray], unit_format: str) -> "Table":
    """With the units of `attrs`. Text comes ready-made, since astropy would pad it to one width."""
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
                result[name].unit = units.UnrecognizedUnit(_ascii(text))
    return result


def _write_ecsv(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts, header = _texts(table), io.StringIO()
    empty = _as_astropy(table.head(0), dict.fromkeys(texts, np.array([], "U1")), "generic")
    empty.write(header, format="ascii.ecsv")
    out.write(header.getvalue().encode())
    rows = table.assign(**texts)
    rows.to_csv(
        out, sep=" ", header=False, index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
    )


def _write_votable(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts = {name: text.to_numpy(object) for name, text in _texts(table).items()}
    _as_astropy(table, texts, "vounit").write(out, format="votable")


def _write_fits(table: pd.DataFrame, out: io.BytesIO) -> None:
    texts = {name: text.map(_ascii) for name, text in _texts(table).items()}
    widths = {name: max(map(len, text), default=0) for name, text in texts.items()}
    padded = len(table) * sum(widths.values())
    long = len(table) * sum(width for width in widths.values() if width > _FITS_WIDTH)
    if long > _FITS_PADDING or padded > limits.UNPACKED_BYTES:
        name = max(widths, key=widths.__getitem__)
        raise HbandError(
            f"FITS pads every row to the longest text, {widths[name]:,} characters in the column "
            f"{name}, which would take {padded / 1e6:,.0f} MB; write Parquet, CSV or ECSV instead."
        )
    fixed = {name: np.array(x.tolist(), f"S{widths[name] or 1}") for name, x in texts.items()}
    result = _as_astropy(table, fixed, "fits")
    result.rename_columns(result.colnames, [_ascii(name) for name in result.colnames])
    result.write(out, format="fits")


def _ascii(text: str) -> str:
    """FITS holds ASCII only."""
    return text.replace("Å", "A").replace("±", "+-").encode("ascii", "backslashreplace").decode()


def _latex(table: pd.DataFrame) -> str:
    def row(cells: tuple[object, ...]) -> str:
        texts = ("" if pd.isna(c) else f"{c:.12g}" if isinstance(c, float) else c for c in cells)
        escaped = (str(text).translate(str.maketrans(_LATEX)) for text in texts)
        return " & ".join(escaped) + r" \\"

    text = _text_columns(table)
    alignment = "".join("l" if name in text else "r" for name in table)
    body = map(row, table.itertuples(index=False, name=None))
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", row(tuple(table)), r"\hline", *body]
    return "\n".join([*lines, r"\hline", r"\end{tabular}", ""])
